//! Turns each `Copy` and `Fill`, whose sizes are constant, into loads and stores.

use ferry_ir::{Access, BinaryOp, Builder, Condition, Edge, InstData, Op, Type, Value};

use super::legality::MAX_OVERLAPPING_BYTES;
use super::slots::SlotUses;

/// More pieces than this are moved by a loop. An overlapping copy never has more.
const MAX_UNROLLED: u64 = MAX_OVERLAPPING_BYTES as u64;

pub fn expand(builder: &mut Builder) {
    let slots = SlotUses::new(&builder.body);
    for block in builder.body.layout.clone() {
        let data = builder.body.blocks[block].clone();
        builder.body.blocks[block].insts.clear();
        builder.switch_to(block);
        for inst in data.insts {
            match builder.body.insts[inst].op {
                Op::Copy { align, .. } | Op::Fill { align, .. } => {
                    expand_one(builder, &builder.body.insts[inst].clone(), align, &slots);
                    builder.body.blocks[builder.block].cold = data.cold;
                }
                _ => builder.body.blocks[builder.block].insts.push(inst),
            }
        }
        builder.loc = data.loc;
        builder.terminate(data.terminator);
    }
}

fn expand_one(builder: &mut Builder, inst: &InstData, align: u32, slots: &SlotUses) {
    builder.loc = inst.loc;
    let bytes = builder.body.as_bits(inst.args[2]).unwrap_or(0) as u64;
    // Pieces of the size that the program itself uses let the slot be interleaved.
    let natural = inst.args[..2].iter().find_map(|&pointer| slots.element_size(pointer));
    let unit = natural.unwrap_or(align.clamp(1, 8)).min(1 << bytes.trailing_zeros().min(3));
    let ty = Type::int_of_bytes(unit.into()).unwrap_or(Type::I8);
    let access =
        |body: &ferry_ir::Body, pointer| Access::aligned(SlotUses::known_alignment(body, pointer).max(align).min(unit));
    let (to, from) = (access(&builder.body, inst.args[0]), access(&builder.body, inst.args[1]));
    let pattern = matches!(inst.op, Op::Fill { .. }).then(|| repeat_byte(builder, inst.args[1], ty));
    let move_pieces = |builder: &mut Builder, offsets: &[Value]| {
        let read = |&offset: &Value| {
            pattern.unwrap_or_else(|| {
                let address = builder.ptr_add(inst.args[1], offset);
                builder.value(Op::Load(from), &[address], ty)
            })
        };
        let pieces: Vec<Value> = offsets.iter().map(read).collect();
        for (&offset, piece) in offsets.iter().zip(pieces) {
            let address = builder.ptr_add(inst.args[0], offset);
            builder.effect(Op::Store(to), &[address, piece]);
        }
    };
    if bytes / u64::from(unit) <= MAX_UNROLLED {
        let offsets: Vec<Value> =
            (0..bytes).step_by(unit as usize).map(|offset| builder.int(Type::I64, offset.into())).collect();
        return move_pieces(builder, &offsets);
    }
    let (header, after) = (builder.add_block(), builder.add_block());
    let offset = builder.body.add_param(header, Type::I64);
    let zero = builder.int(Type::I64, 0);
    builder.jump(Edge::new(header, &[zero]));
    builder.switch_to(header);
    move_pieces(builder, &[offset]);
    let next = builder.binary_imm(BinaryOp::Add, offset, unit.into());
    let more = builder.compare_imm(Condition::ULt, next, bytes.into());
    builder.branch(more, Edge::new(header, &[next]), after);
    builder.switch_to(after);
}

fn repeat_byte(builder: &mut Builder, byte: Value, ty: Type) -> Value {
    const ONES: i128 = 0x0101_0101_0101_0101;
    match builder.body.as_bits(byte) {
        Some(bits) => builder.int(ty, bits as i128 * ONES),
        None => {
            let wide = builder.resize(byte, ty, false);
            builder.binary_imm(BinaryOp::Mul, wide, ONES)
        }
    }
}
