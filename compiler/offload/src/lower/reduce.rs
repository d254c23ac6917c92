//! Reductions on the host: first across lanes, then across threads by the runtime.

use ferry_abi::threads::REDUCE;
use ferry_ir::parallel::{Levels, Reduce};
use ferry_ir::*;

use super::{Host, uniform_slot};

impl Host<'_> {
    pub(super) fn reduce(
        &mut self,
        ir: &mut Builder,
        function: FuncId,
        reduce: &Reduce,
        arguments: &[Value],
    ) -> Option<Value> {
        let [shared, mut private, count] = *arguments else { return None };
        let lanes = reduce.plain.filter(|_| reduce.levels.contains(Levels::LANE) && self.has_lanes(function));
        if let Some((op, ty)) = lanes {
            let mine = ir.load(ty, private);
            let all = ir.value(Op::LaneReduce(op), &[mine], ty);
            private = uniform_slot(ir, 8);
            ir.store(private, all);
        }
        let flags = self.threaded(function, reduce.levels);
        if !flags.is_empty() {
            let (size, flags) = (ir.int(Type::I64, reduce.element_size.into()), ir.int(Type::I32, flags.bits().into()));
            let combiner = ir.address_of(SymbolId::Function(reduce.combiner));
            self.call(ir, REDUCE, &[shared, private, size, count, combiner, flags]);
        } else if lanes.is_some() {
            let (lane, first, after) = (ir.value(Op::LaneIndex, &[], Type::I32), ir.add_block(), ir.add_block());
            let is_first = ir.compare_imm(Condition::Eq, lane, 0);
            ir.branch(is_first, first, after);
            ir.switch_to(first);
            ir.effect(Op::Call(reduce.combiner), &[shared, private]);
            ir.jump(after);
            ir.switch_to(after);
        } else {
            combine_elements(ir, reduce, shared, private, count);
        }
        None
    }
}

fn combine_elements(ir: &mut Builder, reduce: &Reduce, shared: Value, private: Value, count: Value) {
    if ir.body.as_bits(count) == Some(1) {
        return ir.effect(Op::Call(reduce.combiner), &[shared, private]);
    }
    let [head, inside, after] = [(); 3].map(|()| ir.add_block());
    let (zero, index) = (ir.int(Type::I64, 0), ir.body.add_param(head, Type::I64));
    ir.jump(Edge::new(head, &[zero]));
    ir.switch_to(head);
    let more = ir.compare(Condition::ULt, index, count);
    ir.branch(more, inside, after);
    ir.switch_to(inside);
    let offset = ir.binary_imm(BinaryOp::Mul, index, reduce.element_size.into());
    let pair = [shared, private].map(|base| ir.ptr_add(base, offset));
    ir.effect(Op::Call(reduce.combiner), &pair);
    let next = ir.binary_imm(BinaryOp::Add, index, 1);
    ir.jump(Edge::new(head, &[next]));
    ir.switch_to(after);
}
