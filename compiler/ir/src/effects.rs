//! What an instruction does besides computing its results.

use crate::*;

bitflags::bitflags! {
    /// An instruction with none of these may be moved, merged, repeated or dropped at will.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Effects: u8 {
        const READS = 1;
        const WRITES = 1 << 1;
        /// It must run just as often as the program says, and in order with its like. It may not come back.
        const PINNED = 1 << 2;
        /// It may fault, so it must not run where the program would not have run it.
        const MAY_TRAP = 1 << 3;
        /// Lanes or threads reach it together, so it must not be put under a new condition.
        const CONVERGENT = 1 << 4;
        const OPAQUE = Self::READS.bits() | Self::WRITES.bits() | Self::PINNED.bits() | Self::MAY_TRAP.bits();
    }
}

impl Effects {
    /// Whether the instruction may go if its results are unused.
    #[inline]
    pub fn removable(self) -> bool {
        !self.intersects(Effects::WRITES | Effects::PINNED)
    }

    /// Whether its results depend on its arguments alone. It may still trap.
    #[inline]
    pub fn is_pure(self) -> bool {
        Effects::MAY_TRAP.contains(self)
    }
}

impl Op {
    /// The effects that it may have, whatever its arguments and its callee are.
    #[inline]
    pub fn effects(&self) -> Effects {
        let plain = |effects: Effects, volatile: bool| match volatile {
            true => effects | Effects::MAY_TRAP | Effects::PINNED,
            false => effects | Effects::MAY_TRAP,
        };
        match self {
            Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem, _) => Effects::MAY_TRAP,
            Op::Unary(_) | Op::Binary(..) | Op::Compare(_) | Op::Cast(_) | Op::Fma | Op::MulAdd => Effects::empty(),
            Op::Overflowing { .. } | Op::Select | Op::PtrAdd | Op::ThreadLocalAddress(_) => Effects::empty(),
            Op::FrameAddress | Op::ReturnAddress | Op::OnDevice | Op::LaneIndex | Op::LaneCount => Effects::empty(),
            Op::Load(access) => plain(Effects::READS, access.volatile),
            Op::Store(access) => plain(Effects::WRITES, access.volatile),
            Op::Copy { volatile, .. } => plain(Effects::READS | Effects::WRITES, *volatile),
            Op::Fill { volatile, .. } => plain(Effects::WRITES, *volatile),
            Op::AtomicLoad(_) | Op::AtomicStore(_) | Op::AtomicUpdate(..) | Op::CompareExchange(_) => Effects::OPAQUE,
            Op::Fence(_) | Op::StackRestore | Op::VaStart | Op::VaArg(_) => Effects::OPAQUE,
            Op::Call(_) | Op::CallPointer(_) | Op::Fork(_) => Effects::OPAQUE,
            Op::Alloca { .. } | Op::StackSave | Op::LoopMarker(_) => Effects::PINNED,
            Op::LoopBegin(_) | Op::LoopVariable(_) | Op::LoopNext => Effects::PINNED,
            Op::Asm(asm) => asm.effects(),
            Op::Reduce(_) => Effects::OPAQUE | Effects::CONVERGENT,
            Op::LaneReduce(_) => Effects::PINNED | Effects::CONVERGENT,
        }
    }
}

impl Asm {
    #[inline]
    fn effects(&self) -> Effects {
        let touches_memory = self.outputs.iter().chain(&self.inputs).any(|operand| operand.in_memory)
            || self.clobbers.iter().any(|clobber| clobber == "memory");
        if self.volatile || touches_memory || self.outputs.is_empty() { Effects::OPAQUE } else { Effects::MAY_TRAP }
    }
}

impl Body {
    /// The function that an instruction calls directly.
    #[inline]
    pub fn callee(&self, inst: Inst) -> Option<FuncId> {
        let inst = &self.insts[inst];
        match inst.op {
            Op::Call(callee) => Some(callee),
            Op::CallPointer(_) => match self.as_constant(inst.args[0])? {
                Constant::Symbol(SymbolId::Function(callee)) => Some(callee),
                _ => None,
            },
            _ => None,
        }
    }
}

impl Module {
    /// [`Op::effects`], refined by the callee's attributes and by a constant divisor.
    #[inline]
    pub fn effects(&self, body: &Body, inst: Inst) -> Effects {
        let inst = &body.insts[inst];
        match inst.op {
            Op::Call(callee) => self.functions[callee].call_effects(),
            Op::Binary(op @ (BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem), _) => {
                match (body.as_signed(inst.args[1]), op) {
                    (None | Some(0), _) | (Some(-1), BinaryOp::SDiv | BinaryOp::SRem) => Effects::MAY_TRAP,
                    _ => Effects::empty(),
                }
            }
            ref op => op.effects(),
        }
    }
}

impl Function {
    /// The effects of a call. Aggregates are passed through memory, whatever the attributes say.
    pub fn call_effects(&self) -> Effects {
        let has = |attribute| self.attributes.intersects(attribute);
        if has(Attributes::ONCE_FOR_ALL_LANES) {
            Effects::OPAQUE | Effects::CONVERGENT
        } else if !has(Attributes::CONST | Attributes::PURE)
            || has(Attributes::NO_RETURN | Attributes::RETURNS_TWICE)
            || self.signature.aggregate_result().is_some()
        {
            Effects::OPAQUE
        } else if !has(Attributes::CONST) || self.signature.params.iter().any(|p| matches!(p, Passed::Aggregate(_))) {
            Effects::READS | Effects::MAY_TRAP
        } else {
            Effects::MAY_TRAP
        }
    }
}
