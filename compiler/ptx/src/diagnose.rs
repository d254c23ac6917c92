//! Finds what a GPU cannot do, and tells the user how a region gets there.
//!
//! These are warnings: the program still runs on the host, and only the launch of such a kernel fails. A function that
//! is not defined here may be in another file, so that warning comes when the program is linked.

use std::collections::{BTreeMap, VecDeque};

use ferry_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::link;

/// The most local memory that a CUDA thread can have.
const MAX_FRAME: u64 = 512 * 1024;

/// The functions that cannot run, each with the place and the reason.
pub type Unsupported = BTreeMap<FuncId, (Loc, String)>;

/// Takes their bodies out of the module.
pub fn drop_unsupported(module: &mut Module) -> Unsupported {
    let faults = module.functions.iter().filter_map(|(id, function)| Some((id, fault(module, function)?)));
    let faults: Unsupported = faults.collect();
    for &id in faults.keys() {
        let function = &mut module.functions[id];
        let mut b = Builder::new(&function.signature);
        b.terminate(Terminator::Trap);
        function.definition = b.finish();
    }
    faults
}

fn fault(module: &Module, function: &Function) -> Option<(Loc, String)> {
    let body = function.body()?;
    let type_fault = |value: Value| match body.ty(value) {
        Type::F80 => Some("it uses 'long double'".to_owned()),
        Type::F128 => Some("it uses '_Float128'".to_owned()),
        _ => None,
    };
    for inst in body.live_insts().map(|inst| &body.insts[inst]) {
        let reason = inst.args.iter().chain(&inst.results).find_map(|&value| type_fault(value)).or(match &inst.op {
            Op::ThreadLocalAddress(global) => {
                Some(format!("it uses the thread-local variable '{}'", module.globals[*global].symbol.name))
            }
            Op::Asm(asm) if !is_ptx(asm) => Some("it has inline assembly for the host".to_owned()),
            Op::FrameAddress | Op::ReturnAddress => Some("it asks for a frame or return address".to_owned()),
            _ => None,
        });
        if let Some(reason) = reason {
            return Some((inst.loc, reason));
        }
    }
    let frame: u64 = body.slots.values().map(|slot| slot.size).sum();
    let too_large = || format!("each thread needs {frame} bytes for its variables, and can have {MAX_FRAME}");
    let passed =
        body.layout.iter().flat_map(|&block| body.blocks[block].terminator.uses()).chain(body.params().to_vec());
    let reason = passed.into_iter().find_map(type_fault).or((frame > MAX_FRAME).then(too_large))?;
    Some((function.symbol.loc, reason))
}

/// Whether inline assembly is empty or meant for a GPU, where statements end with `;` and most opcodes have a dot.
fn is_ptx(asm: &Asm) -> bool {
    let text = asm.template.trim();
    let opcode = text.split([' ', '\t', ';']).next().unwrap_or_default();
    let starts_well =
        opcode.starts_with(['{', '@']) || opcode.rfind('.') > Some(0) || ["trap", "exit"].contains(&opcode);
    let is_plain = |operand: &AsmOperand| {
        !operand.in_memory && operand.constraint.chars().all(|letter| "=+&hrlfdni".contains(letter))
    };
    text.is_empty()
        || starts_well
            && text.ends_with([';', '}'])
            && text.is_ascii()
            && !text.contains('`')
            && asm.outputs.iter().chain(&asm.inputs).all(is_plain)
}

/// One warning for each cause, with a shortest chain of uses from a kernel or an exported function.
pub fn warnings(module: &Module, unsupported: &Unsupported) -> Vec<Message> {
    let roots = link::roots(module);
    let mut first_use: FxHashMap<SymbolId, Option<(SymbolId, Loc)>> = roots.iter().map(|&id| (id, None)).collect();
    let mut pending = VecDeque::from(roots);
    while let Some(user) = pending.pop_front() {
        module.for_each_reference(user, |id, loc| {
            first_use.entry(id).or_insert_with(|| {
                pending.push_back(id);
                Some((user, loc))
            });
        });
    }
    let region_of = |id: SymbolId| module.kernels.iter().find(|kernel| id == kernel.fork.body.into());
    let describe = |id: SymbolId| match region_of(id) {
        Some(_) => "the region".to_owned(),
        None => format!("'{}'", module.symbol(id).name.split('.').next().unwrap_or_default()),
    };
    let (mut messages, mut reported) = (Vec::new(), FxHashSet::default());
    for (&function, (loc, reason)) in unsupported {
        let mut id = SymbolId::from(function);
        if !first_use.contains_key(&id) || !reported.insert((loc, reason)) {
            continue;
        }
        let mut chain = vec![(*loc, format!("{} cannot run on a GPU: {reason}", describe(id)))];
        while let Some((user, loc)) = first_use[&id] {
            chain.push((loc, format!("{} uses {} here", describe(user), describe(id))));
            id = user;
        }
        chain.extend(region_of(id).map(|kernel| (kernel.loc, "the region starts here".to_owned())));
        let place = chain.iter().map(|&(loc, _)| loc).find(|loc| loc.line != 0);
        chain[0].0 = place.unwrap_or_default();
        let kinds = std::iter::once(MessageKind::Warning).chain(std::iter::repeat(MessageKind::Note));
        messages.extend(kinds.zip(chain).map(|(kind, (loc, text))| Message { kind, loc, text }));
    }
    messages
}
