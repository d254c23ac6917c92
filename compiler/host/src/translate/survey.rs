//! What must be known of a whole function before its first instruction is translated.

use ferry_ir::analysis::Cfg;
use ferry_ir::{
    Attributes, Body, Constant, EntitySet, InstData, Module, Op, SecondaryMap, Signature, Slot, SymbolId, Value,
};

use crate::abi::stack_extent;

pub const STACK_ALIGN: u32 = 16;

#[derive(Default)]
pub struct Survey {
    /// The slots in use, smallest first.
    pub slots: Vec<Slot>,
    pub allocates: bool,
    pub starts_va_list: bool,
    /// What the stack pointer must be a multiple of, for the arguments of its calls.
    pub stack_align: u32,
    /// The most that one call might pass on the stack.
    pub argument_bytes: u64,
    pub calls_setjmp: bool,
    /// Values that may be read after a second return from `setjmp`, when no register or spill slot holds them still.
    pub survivors: Vec<Value>,
}

impl Survey {
    pub fn new(module: &Module, body: &Body, cfg: &Cfg) -> Survey {
        let mut survey = Survey { stack_align: STACK_ALIGN, ..Survey::default() };
        let mut slots = EntitySet::new();
        let mut note_use = |value| {
            if let Some(Constant::Slot(slot)) = body.as_constant(value) {
                slots.insert(slot);
            }
        };
        for block in cfg.order().iter().map(|&block| &body.blocks[block]) {
            for inst in block.insts.iter().map(|&inst| &body.insts[inst]) {
                inst.args.iter().copied().for_each(&mut note_use);
                match &inst.op {
                    Op::Alloca { .. } | Op::StackSave => survey.allocates = true,
                    Op::VaStart => survey.starts_va_list = true,
                    Op::Call(callee) => survey.note_call(&module.functions[*callee].signature),
                    Op::CallPointer(signature) => survey.note_call(signature),
                    _ => {}
                }
                survey.calls_setjmp |= returns_twice(module, body, inst);
            }
            block.terminator.uses().for_each(&mut note_use);
        }
        survey.slots = slots.iter().collect();
        survey.slots.sort_by_key(|&slot| body.slots[slot].size);
        if survey.calls_setjmp {
            survey.survivors = survivors(module, body, cfg);
        }
        survey
    }

    /// Whether the stack pointer moves after the prologue.
    pub fn moves_frame(&self) -> bool {
        self.allocates || self.stack_align > STACK_ALIGN
    }

    fn note_call(&mut self, signature: &Signature) {
        let mut bytes = 0u64;
        for (size, align) in signature.params.iter().map(stack_extent) {
            self.stack_align = self.stack_align.max(align);
            bytes = bytes.saturating_add(size);
        }
        self.argument_bytes = self.argument_bytes.max(bytes);
    }
}

fn returns_twice(module: &Module, body: &Body, inst: &InstData) -> bool {
    let callee = match inst.op {
        Op::Call(callee) => callee,
        Op::CallPointer(_) => match body.as_constant(inst.args[0]) {
            Some(Constant::Symbol(SymbolId::Function(callee))) => callee,
            _ => return false,
        },
        _ => return false,
    };
    module.functions[callee].attributes.contains(Attributes::RETURNS_TWICE)
}

/// The values that are used outside the stretch that defines them. A block's end and `setjmp` each end a stretch.
fn survivors(module: &Module, body: &Body, cfg: &Cfg) -> Vec<Value> {
    let mut defined_in = SecondaryMap::<Value, u32>::new();
    let mut survivors = EntitySet::new();
    let mut stretch = 0;
    for block in cfg.order().iter().map(|&block| &body.blocks[block]) {
        stretch += 1;
        block.params.iter().for_each(|&param| defined_in[param] = stretch);
        for inst in block.insts.iter().map(|&inst| &body.insts[inst]) {
            survivors.extend(inst.args.iter().copied().filter(|&arg| defined_in[arg] != stretch));
            stretch += u32::from(returns_twice(module, body, inst));
            inst.results.iter().for_each(|&result| defined_in[result] = stretch);
        }
        survivors.extend(block.terminator.uses().filter(|&value| defined_in[value] != stretch));
    }
    // A return reads the address of an aggregate result.
    survivors.extend(body.params().first().copied());
    survivors.iter().filter(|&value| body.as_constant(value).is_none()).collect()
}
