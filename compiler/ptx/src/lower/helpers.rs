//! Hands to the device library what is too long to expand in place.

use ferry_ir::*;
use smallvec::smallvec;

use crate::edit::{for_each_body, rewrite};
use crate::legalize::atomics::without_atomicity;
use crate::link::call;

pub fn lower(module: &mut Module) {
    for_each_body(module, |module, _, body| {
        rewrite(body, |b, inst, data| {
            let InstData { op, args, results, .. } = data;
            let is_wide = args.iter().chain(results).any(|&value| b.ty(value) == Type::I128);
            match op {
                Op::CallPointer(_) if b.body.callee(inst).is_none() => {
                    // The pointer is a handle, or the host's address of an `indirect` function (OpenMP 5.2, 7.8.3).
                    let target = call(module, b, "__ferry_device_function", &args[..1], &[Type::Ptr])[0];
                    b.body.insts[inst].args[0] = target;
                    None
                }
                Op::AtomicLoad(_) | Op::AtomicStore(_) | Op::AtomicUpdate(..) | Op::CompareExchange(_) if is_wide => {
                    call(module, b, "__ferry_wide_atomic_enter", &[], &[]);
                    let values = without_atomicity(b, data);
                    call(module, b, "__ferry_wide_atomic_exit", &[], &[]);
                    Some(values)
                }
                _ if is_wide => {
                    let result = b.ty(*results.first()?);
                    let name = wide_helper(op, b.ty(*args.first()?), result)?;
                    Some(smallvec![call(module, b, name, args, &[result])[0]])
                }
                _ => None,
            }
        });
    });
}

/// These have libgcc's names.
fn wide_helper(op: &Op, from: Type, to: Type) -> Option<&'static str> {
    Some(match (op, from, to) {
        (Op::Binary(BinaryOp::SDiv, _), ..) => "__divti3",
        (Op::Binary(BinaryOp::UDiv, _), ..) => "__udivti3",
        (Op::Binary(BinaryOp::SRem, _), ..) => "__modti3",
        (Op::Binary(BinaryOp::URem, _), ..) => "__umodti3",
        (Op::Cast(Cast::SignedToFloat), _, Type::F32) => "__floattisf",
        (Op::Cast(Cast::SignedToFloat), _, Type::F64) => "__floattidf",
        (Op::Cast(Cast::UnsignedToFloat), _, Type::F32) => "__floatuntisf",
        (Op::Cast(Cast::UnsignedToFloat), _, Type::F64) => "__floatuntidf",
        (Op::Cast(Cast::FloatToSigned), Type::F32, _) => "__fixsfti",
        (Op::Cast(Cast::FloatToSigned), Type::F64, _) => "__fixdfti",
        (Op::Cast(Cast::FloatToUnsigned), Type::F32, _) => "__fixunssfti",
        (Op::Cast(Cast::FloatToUnsigned), Type::F64, _) => "__fixunsdfti",
        _ => return None,
    })
}
