//! What a pass may know besides the body that it works on.

use ferry_ir::*;

use crate::{Options, Target};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub module: &'a Module,
    pub target: Target,
    pub level: u8,
    interposable: bool,
    /// Slots that must stay in memory.
    pub kept_slots: Option<&'a EntitySet<Slot>>,
}

impl<'a> Context<'a> {
    pub fn new(module: &'a Module, options: &Options) -> Context<'a> {
        Context {
            module,
            target: options.target,
            level: options.level,
            interposable: options.interposable,
            kept_slots: None,
        }
    }

    /// For work that is right whatever the options are.
    pub fn cautious(module: &'a Module) -> Context<'a> {
        Context { module, target: Target::Any, level: 1, interposable: true, kept_slots: None }
    }

    pub fn effects(&self, body: &Body, inst: Inst) -> Effects {
        self.module.effects(body, inst)
    }

    pub fn may_promote(&self, body: &Body, slot: Slot) -> bool {
        !body.slots[slot].shared_by_lanes && self.kept_slots.is_none_or(|kept| !kept.contains(slot))
    }

    /// Whether the definition in this module is the one that the program will use, or an equivalent.
    pub fn is_final(&self, symbol: SymbolId) -> bool {
        let data = self.module.symbol(symbol);
        self.module.is_defined(symbol)
            && match data.linkage {
                Linkage::Internal | Linkage::InlineOnly => true,
                Linkage::External => !self.interposable || data.visibility != Visibility::Default,
                Linkage::Weak | Linkage::Common => false,
            }
    }

    /// What a variable is sure to hold for the whole run.
    pub fn fixed_contents(&self, id: GlobalId) -> Option<(&'a [u8], &'a [DataPointer])> {
        let global = &self.module.globals[id];
        let Contents::Data { bytes, pointers } = &global.contents else { return None };
        (global.constant && !global.symbol.used && self.is_final(id.into())).then_some((bytes, pointers))
    }

    /// Whether a second copy of an instruction is harmless.
    pub fn may_duplicate(&self, body: &Body, inst: Inst) -> bool {
        match body.insts[inst].op {
            // A fork's body has one user, a marker names one loop, and assembly may define a label.
            Op::Fork(_) | Op::LoopMarker(_) | Op::Asm(_) => false,
            _ => !self.effects(body, inst).contains(Effects::CONVERGENT),
        }
    }
}
