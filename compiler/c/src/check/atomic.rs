//! GCC's `__atomic` and `__sync` functions, which all become a few [`Atomic`] operations.

use ferry_ir::AtomicOp;

use super::builtin::Call;
use crate::parse::Parser;
use crate::tree::*;
use crate::types::Type;

const ACQUIRE: i128 = 2;
const RELEASE: i128 = 3;
const SEQ_CST: i128 = 5;

#[derive(Clone, Copy)]
pub(crate) enum AtomicCall {
    /// Operands are passed, and results given, by value.
    Direct(Atomic),
    /// They go through pointers.
    Generic(Atomic),
    /// A `__sync` function, with the memory order that it implies.
    Legacy(Atomic, i128),
    TestAndSet,
    Clear,
    LockRelease,
    IsLockFree,
}

pub(super) fn find(name: &str) -> Option<AtomicCall> {
    use AtomicCall::*;
    if let Some(name) = name.strip_prefix("__sync_") {
        let unsized_name = ["_1", "_2", "_4", "_8", "_16"].iter().find_map(|size| name.strip_suffix(size));
        return Some(match unsized_name.unwrap_or(name) {
            "synchronize" => Legacy(Atomic::ThreadFence, SEQ_CST),
            "lock_test_and_set" => Legacy(Atomic::Exchange, ACQUIRE),
            "lock_release" => LockRelease,
            "bool_compare_and_swap" => Legacy(Atomic::CompareAndSwap { gives_old: false }, SEQ_CST),
            "val_compare_and_swap" => Legacy(Atomic::CompareAndSwap { gives_old: true }, SEQ_CST),
            name => Legacy(find_update(name, "fetch_and_", "_and_fetch")?, SEQ_CST),
        });
    }
    Some(match name.strip_prefix("__atomic_")? {
        "load_n" => Direct(Atomic::Load),
        "store_n" => Direct(Atomic::Store),
        "exchange_n" => Direct(Atomic::Exchange),
        "compare_exchange_n" => Direct(Atomic::CompareExchange),
        "load" => Generic(Atomic::Load),
        "store" => Generic(Atomic::Store),
        "exchange" => Generic(Atomic::Exchange),
        "compare_exchange" => Generic(Atomic::CompareExchange),
        "thread_fence" => Direct(Atomic::ThreadFence),
        "signal_fence" => Direct(Atomic::SignalFence),
        "test_and_set" => TestAndSet,
        "clear" => Clear,
        "always_lock_free" | "is_lock_free" => IsLockFree,
        name => Direct(find_update(name, "fetch_", "_fetch")?),
    })
}

fn find_update(name: &str, old_prefix: &str, new_suffix: &str) -> Option<Atomic> {
    let op = match name.strip_prefix(old_prefix).or_else(|| name.strip_suffix(new_suffix))? {
        "add" => AtomicOp::Add,
        "sub" => AtomicOp::Sub,
        "and" => AtomicOp::And,
        "or" => AtomicOp::Or,
        "xor" => AtomicOp::Xor,
        "nand" => AtomicOp::Nand,
        _ => return None,
    };
    Some(Atomic::Update { op, gives_new: !name.starts_with(old_prefix) })
}

/// How many arguments come before the memory order.
fn operand_count(atomic: Atomic) -> usize {
    match atomic {
        Atomic::ThreadFence | Atomic::SignalFence => 0,
        Atomic::Load => 1,
        Atomic::Store | Atomic::Exchange | Atomic::Update { .. } => 2,
        Atomic::CompareExchange | Atomic::CompareAndSwap { .. } => 3,
    }
}

impl AtomicCall {
    pub(super) fn arity(self) -> (usize, usize) {
        use AtomicCall::*;
        let exactly = match self {
            Legacy(atomic, _) => return (operand_count(atomic), usize::MAX),
            LockRelease => return (1, usize::MAX),
            Direct(Atomic::CompareExchange) | Generic(Atomic::CompareExchange) => 6,
            Generic(atomic @ (Atomic::Load | Atomic::Exchange)) => operand_count(atomic) + 2,
            Direct(atomic) | Generic(atomic) => operand_count(atomic) + 1,
            TestAndSet | Clear | IsLockFree => 2,
        };
        (exactly, exactly)
    }
}

impl Parser<'_> {
    pub(super) fn atomic_call(&mut self, kind: AtomicCall, call: &Call) -> Result<ExprId, &'static str> {
        let (arguments, span) = (&call.arguments, call.span);
        match kind {
            AtomicCall::Direct(atomic) | AtomicCall::Generic(atomic) => {
                let order = self.memory_order(atomic, call);
                let mut operands = arguments[..operand_count(atomic)].to_vec();
                if matches!(kind, AtomicCall::Direct(_)) {
                    return self.atomic(atomic, operands, order, call);
                }
                let is_passed_by_pointer = atomic != Atomic::Load;
                if let Some(value) = operands.last_mut().filter(|_| is_passed_by_pointer) {
                    *value = self.object_like(arguments[0], *value)?;
                }
                let result = self.atomic(atomic, operands, order, call)?;
                if !matches!(atomic, Atomic::Load | Atomic::Exchange) {
                    return Ok(result);
                }
                let destination = self.object_like(arguments[0], arguments[arguments.len() - 2])?;
                let assignment = self.assign(destination, result);
                Ok(self.convert(assignment, Type::VOID))
            }
            AtomicCall::Legacy(atomic, order) => {
                let order = self.int_constant(order, Type::INT, span);
                self.atomic(atomic, arguments[..operand_count(atomic)].to_vec(), order, call)
            }
            AtomicCall::LockRelease => {
                let (zero, order) =
                    (self.int_constant(0, Type::INT, span), self.int_constant(RELEASE, Type::INT, span));
                self.atomic(Atomic::Store, vec![arguments[0], zero], order, call)
            }
            AtomicCall::TestAndSet | AtomicCall::Clear => {
                let sets = matches!(kind, AtomicCall::TestAndSet);
                self.atomic_object_type(arguments[0])?;
                let byte_pointer = self.unit.types.pointer_to(Type::CHAR);
                let operands =
                    vec![self.convert(arguments[0], byte_pointer), self.int_constant(sets.into(), Type::CHAR, span)];
                let order = self.argument(call, 1, Type::INT);
                let result = self.atomic(if sets { Atomic::Exchange } else { Atomic::Store }, operands, order, call)?;
                Ok(if sets { self.convert(result, Type::BOOL) } else { result })
            }
            AtomicCall::IsLockFree => {
                let size = self.unit.evaluate_int(arguments[0]).ok_or("needs a constant size")?;
                Ok(self.int_constant(matches!(size, 1 | 2 | 4 | 8).into(), Type::BOOL, span))
            }
        }
    }

    /// A strong exchange may stand for a weak one, and `seq_cst` for any pair of orders that the first does not cover.
    fn memory_order(&mut self, atomic: Atomic, call: &Call) -> ExprId {
        let last = self.argument(call, call.arguments.len() - 1, Type::INT);
        if atomic != Atomic::CompareExchange {
            return last;
        }
        let mut order = self.argument(call, 4, Type::INT);
        match (self.unit.as_int(order), self.unit.as_int(last)) {
            (Some(_), Some(0)) => {}
            (Some(success), Some(failure)) if success == failure => {}
            _ => order = self.int_constant(SEQ_CST, Type::INT, call.span),
        }
        self.after_effects_of(&call.arguments[3..], order)
    }

    fn atomic_object_type(&self, pointer: ExprId) -> Result<Type, &'static str> {
        let object = self.types().pointee(self.type_of(pointer)).filter(|&ty| self.types().size(ty).is_some());
        object.map(Type::unqualified).ok_or("needs a pointer to an object of known size")
    }

    /// What `pointer` points to, taken to have the type of the atomic object.
    fn object_like(&mut self, atomic_pointer: ExprId, pointer: ExprId) -> Result<ExprId, &'static str> {
        let (object, other) = (self.atomic_object_type(atomic_pointer)?, self.atomic_object_type(pointer)?);
        if self.types().size(object) != self.types().size(other) && !self.types().is_void(other) {
            return Err("needs pointers to objects of one size");
        }
        let punned =
            self.unit.types.aliased(crate::types::Alias { name: None, of: object, align: None, may_alias: true });
        let ty = self.unit.types.pointer_to(if self.types().compatible_unqualified(object, other) {
            object
        } else {
            punned
        });
        let pointer = self.convert(pointer, ty);
        Ok(self.dereference(pointer, self.span_of(pointer)))
    }

    fn atomic(
        &mut self,
        atomic: Atomic,
        mut operands: Vec<ExprId>,
        order: ExprId,
        call: &Call,
    ) -> Result<ExprId, &'static str> {
        let object = operands.first().map_or(Ok(Type::INT), |&pointer| self.atomic_object_type(pointer))?;
        let types = self.types();
        if !types.is_complete(object) || types.is_array(object) {
            return Err("needs a pointer to a scalar, a structure or a union");
        }
        let operand_type = match atomic {
            Atomic::Update { .. } if types.is_pointer(object) => Type::LONG,
            Atomic::Update { op: AtomicOp::Add | AtomicOp::Sub, .. } if types.is_float(object) => object,
            Atomic::Update { .. } | Atomic::CompareAndSwap { .. }
                if !types.is_integer(object) && !types.is_pointer(object) =>
            {
                return Err("needs a pointer to an integer or to a pointer");
            }
            _ => object,
        };
        for index in 1..operands.len() {
            let operand = self.rvalue(operands[index]);
            operands[index] = if atomic == Atomic::CompareExchange && index == 1 {
                let expected = self.object_like(operands[0], operand)?;
                self.address_of(expected, call.span)
            } else if self.types().is_scalar(operand_type) {
                self.cast(operand, operand_type, self.span_of(operand))
            } else {
                self.convert_for(super::Purpose::Argument(index, Some(call.name)), operand, operand_type)
            };
        }
        operands.push(order);
        let result = match atomic {
            Atomic::Store | Atomic::ThreadFence | Atomic::SignalFence => Type::VOID,
            Atomic::CompareExchange | Atomic::CompareAndSwap { gives_old: false } => Type::BOOL,
            _ => object,
        };
        Ok(self.builtin(Builtin::Atomic(atomic), &operands, result, call.span))
    }
}
