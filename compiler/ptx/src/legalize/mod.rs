//! Expands the operations that PTX lacks into those that it has. What is left maps to an instruction or two each.

mod alignment;
mod arithmetic;
pub mod atomics;
mod memory;
mod wide;

use ferry_ir::*;

use crate::edit::{for_each_body, rewrite};
use crate::spaces::Spaces;

pub fn legalize(module: &mut Module) {
    for_each_body(module, |module, id, body| {
        let is_kernel = module.kernels.iter().any(|kernel| kernel.fork.body == id);
        let spaces = Spaces::infer(module, body, is_kernel);
        rewrite(body, |b, _, inst| {
            atomics::expand(b, inst, &spaces).or_else(|| memory::expand_block_operation(b, inst, &spaces))
        });
        rewrite(body, |b, _, inst| arithmetic::expand(b, inst));
        wide::split(body);
        rewrite(body, |b, _, inst| memory::split_unaligned(b, inst));
        alignment::improve(module, body, is_kernel);
    });
    for function in module.functions.values_mut() {
        function.signature = wide::split_signature(&function.signature);
    }
}
