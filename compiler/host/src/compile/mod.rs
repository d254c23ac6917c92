//! Runs Cranelift on each function, in parallel.

mod isa;

use std::cmp::Reverse;
use std::fmt::Write;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::unwind::UnwindInst;
use cranelift_codegen::{CodegenError, CompiledCode, Context};
use ferry_ir::{Body, Definition, FuncId, Linkage, Loc, Message, Module};
use rayon::prelude::*;

use crate::code::{Code, SavedRegister};
use crate::rewrite::{self, Moves, Rewritten};
use crate::translate::{self, Translation};
use crate::{Options, error};
use isa::Isas;

/// The code of every function that the object defines, in the module's order.
pub fn functions(module: &Module, options: &Options) -> Result<Vec<(FuncId, Code)>, Vec<Message>> {
    let isas = Isas::new(options);
    // The largest start first, so that no thread is left with one at the end.
    let mut queue: Vec<FuncId> = defined(module).collect();
    queue.sort_by_key(|&id| Reverse(module.functions[id].body().map_or(0, |body| body.insts.len())));
    let compile = |context: &mut Context, id: FuncId| match &module.functions[id].definition {
        Definition::Body(body) => Some((id, function(module, options, id, body, &isas, context))),
        Definition::Machine(machine) => Some((id, Ok(Code::from(&**machine)))),
        Definition::Declared | Definition::Alias(_) => None,
    };
    let mut results: Vec<_> = queue.into_iter().par_bridge().map_init(Context::new, compile).flatten_iter().collect();
    results.sort_by_key(|&(id, _)| id);

    let errors: Vec<Message> = results.iter().filter_map(|(_, result)| result.as_ref().err().cloned()).collect();
    results.into_iter().map(|(id, result)| Ok((id, result?))).collect::<Result<_, Message>>().map_err(|_| errors)
}

pub fn listing(module: &Module, options: &Options) -> Result<String, Message> {
    let mut text = String::new();
    for id in defined(module) {
        let Some(body) = module.functions[id].body() else { continue };
        let mut clif = cranelift_codegen::ir::Function::new();
        let translation = translate::function(module, options, id, body, &mut clif)?;
        _ = writeln!(text, "; {}", module.functions[id].symbol.name);
        for (index, reference) in translation.references.iter().enumerate() {
            _ = writeln!(text, "; u0:{index} = {}", reference.describe(module));
        }
        _ = writeln!(text, "{}", clif.display());
    }
    Ok(text)
}

fn defined(module: &Module) -> impl Iterator<Item = FuncId> + '_ {
    module.functions.keys().filter(|&id| module.functions[id].symbol.linkage != Linkage::InlineOnly)
}

fn function(
    module: &Module,
    options: &Options,
    id: FuncId,
    body: &Body,
    isas: &Isas,
    context: &mut Context,
) -> Result<Code, Message> {
    context.clear();
    let translation = translate::function(module, options, id, body, &mut context.func)?;
    let isa = isas.for_function(body);
    let compiled = context.compile(isa, &mut ControlPlane::default()).map_err(|failure| {
        let symbol = &module.functions[id].symbol;
        let text = match failure.inner {
            CodegenError::ImplLimitExceeded | CodegenError::CodeTooLarge => {
                format!("function '{}' or its stack frame is too large", symbol.name)
            }
            other => format!("internal error while compiling '{}': {other:?}", symbol.name),
        };
        error(symbol.loc, text)
    })?;

    let Rewritten { bytes, align, relocations, returns, moves } =
        rewrite::function(module, &translation, compiled, options.optimize);
    let layout = compiled.buffer.frame_layout();
    Ok(Code {
        bytes,
        align,
        relocations,
        lines: lines(compiled, &translation, &moves),
        saved_registers: saved_registers(compiled, &moves),
        returns,
        slots: translation.slots.iter().filter_map(|&(slot, place)| Some((slot, place.resolve(layout?)))).collect(),
        assembly: translation.assembly,
    })
}

fn lines(compiled: &CompiledCode, translation: &Translation, moves: &Moves) -> Vec<(u32, Loc)> {
    let line = |start, index: u32| Some((moves.offset(start)?, *translation.locs.get(index as usize)?));
    compiled.buffer.get_srclocs_sorted().iter().filter_map(|range| line(range.start, range.loc.bits())).collect()
}

fn saved_registers(compiled: &CompiledCode, moves: &Moves) -> Vec<SavedRegister> {
    /// By the number that instructions use.
    const DWARF_NUMBERS: [u16; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
    let mut area = 0;
    let mut saved = Vec::new();
    for (after, step) in &compiled.buffer.unwind_info {
        match *step {
            UnwindInst::DefineNewFrame { offset_downward_to_clobbers, .. } => area = offset_downward_to_clobbers,
            UnwindInst::SaveReg { clobber_offset, reg } => saved.push(SavedRegister {
                after: moves.offset(*after).expect("code follows the prologue"),
                dwarf_number: DWARF_NUMBERS[usize::from(reg.hw_enc())],
                offset: clobber_offset as i32 - area as i32,
            }),
            _ => {}
        }
    }
    saved
}
