//! Applies the device's calling convention ([`ferry_abi::device`]), after which all signatures are of scalars.

use ferry_ir::*;
use smallvec::smallvec;

use crate::edit::{for_each_body, prologue, rewrite};

/// Each variadic argument starts at a multiple of this, or of its own alignment.
const WORD: u32 = 8;

pub fn lower(module: &mut Module) {
    let signatures: PrimaryMap<FuncId, Signature> = module.functions.values().map(|it| it.signature.clone()).collect();
    for_each_body(module, |_, id, body| {
        let extras = signatures[id].variadic.map(|_| body.add_param(body.entry(), Type::Ptr));
        copy_aggregates(body, &signatures[id]);
        rewrite(body, |b, inst, data| match &data.op {
            Op::VaStart => {
                b.store(data.args[0], extras?);
                Some(smallvec![])
            }
            Op::VaArg(passed) => Some(next_argument(b, passed, &data.args)),
            Op::CallPointer(signature) => {
                let callee = b.body.callee(inst).map(|callee| (callee, &signatures[callee]));
                Some(call(b, callee, signature, &data.args))
            }
            _ => None,
        });
    });
    for function in module.functions.values_mut() {
        function.signature = lowered(&function.signature);
        if function.signature.params.iter().any(|param| param.value_type() == Type::Ptr) {
            // An aggregate is now memory that the function reads or writes.
            function.attributes -= Attributes::CONST | Attributes::PURE;
        }
    }
}

fn lowered(signature: &Signature) -> Signature {
    let hidden = usize::from(signature.aggregate_result().is_some());
    let named = signature.variadic.map_or(usize::MAX, |named| named as usize + hidden);
    let params: Vec<Type> =
        signature.argument_types().take(named).chain(signature.variadic.map(|_| Type::Ptr)).collect();
    Signature::of_scalars(&params, &signature.result_types().collect::<Vec<_>>())
}

fn copy_aggregates(body: &mut Body, signature: &Signature) {
    let hidden = usize::from(signature.aggregate_result().is_some());
    for (index, passed) in signature.params.iter().enumerate() {
        let Passed::Aggregate(layout) = passed else { continue };
        let original = body.params()[hidden + index];
        let slot = body.slots.push(SlotData {
            size: layout.size,
            align: layout.align,
            shared_by_lanes: false,
            variable: None,
        });
        let copy = body.constant(Type::Ptr, Constant::Slot(slot));
        body.map_uses(|value| if value == original { copy } else { value });
        body.unaliased.retain(|&param| param != original);
        prologue(body, |b| {
            let size = b.int(Type::I64, layout.size.into());
            b.copy(copy, original, size, layout.align);
        });
    }
}

/// The room that a variadic argument takes, and its alignment.
fn room(passed: &Passed) -> (u64, u32) {
    let (size, align) = match passed {
        Passed::Scalar(ty, _) => (ty.bytes().into(), ty.bytes()),
        Passed::Aggregate(layout) => (layout.size, layout.align),
    };
    (size.next_multiple_of(WORD.into()), align.max(WORD))
}

fn next_argument(b: &mut Builder, passed: &Passed, args: &[Value]) -> Values {
    let (size, align) = room(passed);
    let mut address = b.load(Type::Ptr, args[0]);
    if align > WORD {
        let (bits, zero) = (b.cast(Cast::Bits, address, Type::I64), b.int(Type::I64, 0));
        let negated = b.binary(BinaryOp::Sub, zero, bits);
        let padding = b.binary_imm(BinaryOp::And, negated, (align - 1).into());
        address = b.ptr_add(address, padding);
    }
    let next = b.offset(address, size);
    b.store(args[0], next);
    match passed {
        Passed::Scalar(ty, _) => smallvec![b.load(*ty, address)],
        Passed::Aggregate(layout) => {
            let size = b.int(Type::I64, layout.size.into());
            b.copy(args[1], address, size, layout.align);
            smallvec![]
        }
    }
}

fn call(b: &mut Builder, callee: Option<(FuncId, &Signature)>, signature: &Signature, args: &[Value]) -> Values {
    let mut signature = signature.clone();
    if signature.variadic == Some(Signature::UNPROTOTYPED) {
        let named = callee.and_then(|(_, own)| own.variadic);
        signature.variadic = named.filter(|&named| named as usize <= signature.params.len());
    }
    let mut args: Values = args.into();
    if let Some(named) = signature.variadic {
        let extras = &signature.params[named as usize..];
        let values: Values = args.drain(args.len() - extras.len()..).collect();
        args.push(pack(b, extras, &values));
    }
    let signature = lowered(&signature);
    let results: Vec<Type> = signature.result_types().collect();
    match callee {
        Some((callee, own)) if lowered(own) == signature => b.inst(Op::Call(callee), &args[1..], &results),
        _ => b.inst(Op::CallPointer(Box::new(signature)), &args, &results),
    }
}

fn pack(b: &mut Builder, extras: &[Passed], values: &[Value]) -> Value {
    let (mut offsets, mut end, mut strictest) = (Vec::new(), 0u64, WORD);
    for (size, align) in extras.iter().map(room) {
        let offset = end.next_multiple_of(align.into());
        offsets.push(offset);
        (end, strictest) = (offset + size, strictest.max(align));
    }
    let buffer = b.slot(end.max(WORD.into()), strictest);
    for ((passed, &value), offset) in extras.iter().zip(values).zip(offsets) {
        let address = b.offset(buffer, offset);
        match passed {
            Passed::Scalar(ty, _) if ty.is_int() && ty.bytes() < WORD => {
                let word = b.resize(value, Type::I64, true);
                b.store(address, word);
            }
            Passed::Scalar(..) => b.store(address, value),
            Passed::Aggregate(layout) => {
                let size = b.int(Type::I64, layout.size.into());
                b.copy(address, value, size, layout.align);
            }
        }
    }
    buffer
}
