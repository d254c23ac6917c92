//! Calls and returns. The lanes that make a call together share a frame, which lives until the last has left.

use super::registers::Registers;
use super::{Mask, Row, Slot, Warp, lanes};
use crate::check::Site;
use crate::fault::Outcome;
use crate::program::{Action, CALL_STACK_BYTES, Call, Function, Pc, Program, Value};

/// An index into a block's `Frames`.
pub type FrameId = u32;

struct Frame<'a> {
    rows: Vec<Row>,
    /// The caller's frame and its call instruction. A kernel has none.
    caller: Option<(FrameId, Pc)>,
    program: &'a Program,
    function: &'a Function,
    depth: u32,
    lanes: Mask,
    /// Each lane's stack before the call.
    stack_top: [usize; 32],
}

/// The frames of a block's warps. The last one freed is the next one used, while it is still in the cache.
#[derive(Default)]
pub struct Frames<'a> {
    frames: Vec<Frame<'a>>,
    free: Vec<FrameId>,
}

impl<'a> Frames<'a> {
    /// Starts `function` on some lanes of the warp, whose registers become those of the new frame.
    pub fn enter(
        &mut self,
        warp: &mut Warp,
        (program, function): (&'a Program, &'a Function),
        mask: Mask,
        caller: Option<(FrameId, Pc, &Call)>,
    ) -> Outcome<FrameId> {
        let id = self.free.pop().unwrap_or_else(|| {
            self.frames.push(Frame {
                rows: Vec::new(),
                caller: None,
                program,
                function,
                depth: 0,
                lanes: 0,
                stack_top: [0; 32],
            });
            self.frames.len() as FrameId - 1
        });
        let depth = caller.map_or(0, |(frame, ..)| self.depth(frame) + 1);
        let frame = &mut self.frames[id as usize];
        if frame.rows.len() < function.rows {
            frame.rows.resize(function.rows, Row::POISONED);
        }
        (frame.program, frame.caller) = (program, caller.map(|(frame, pc, _)| (frame, pc)));
        (frame.function, frame.depth, frame.lanes, frame.stack_top) = (function, depth, mask, warp.stack.top);

        let outer = warp.registers;
        self.select(warp, id);
        if let Some((_, _, call)) = caller {
            for (&argument, &parameter) in call.arguments.iter().zip(&function.parameters) {
                copy(&outer, argument, &warp.registers, parameter, Mask::MAX);
            }
            for lane in lanes(mask) {
                warp.stack.push(lane, CALL_STACK_BYTES, 1)?;
            }
        }
        if function.local_bytes > 0 {
            allocate_locals(warp, function, mask)?;
        }
        Ok(id)
    }

    /// Returns from the running frame. Gives the caller's frame and call, or nothing if the lanes have exited.
    pub fn leave(&mut self, warp: &mut Warp, id: FrameId, mask: Mask) -> Option<(FrameId, Pc)> {
        let frame = &self.frames[id as usize];
        let caller = frame.caller;
        if let Some((outer, pc)) = caller {
            let Action::Call(call) = self.action(outer, pc) else { unreachable!("a frame without a call") };
            lanes(mask).for_each(|lane| warp.stack.top[lane] = frame.stack_top[lane]);
            let (function, inner) = (frame.function, warp.registers);
            self.select(warp, outer);
            for (&result, &destination) in function.results.iter().zip(&call.results) {
                copy(&inner, result, &warp.registers, destination, mask);
            }
        }
        self.release(id, mask);
        caller
    }

    /// Takes exiting lanes out of a frame and all its callers.
    pub fn unwind(&mut self, id: FrameId, mask: Mask) {
        let mut next = Some(id);
        while let Some(id) = next {
            next = self.frames[id as usize].caller.map(|(frame, _)| frame);
            self.release(id, mask);
        }
    }

    fn release(&mut self, id: FrameId, mask: Mask) {
        let frame = &mut self.frames[id as usize];
        frame.lanes &= !mask;
        if frame.lanes == 0 {
            self.free.push(id);
        }
    }

    /// Gives the warp the registers of a frame.
    #[inline]
    pub fn select(&mut self, warp: &mut Warp, id: FrameId) {
        let frame = &mut self.frames[id as usize];
        // SAFETY: the rows stay put while lanes are in the frame, and the scheduler selects a path's own frame.
        warp.registers = unsafe { Registers::new(frame.rows.as_mut_ptr(), &frame.program.constants) };
    }

    /// A call through a pointer may have left the kernel's module.
    pub fn program(&self, id: FrameId) -> &'a Program {
        self.frames[id as usize].program
    }

    pub fn action(&self, id: FrameId, pc: Pc) -> &'a Action {
        &self.program(id).code[pc as usize].action
    }

    fn depth(&self, id: FrameId) -> u32 {
        self.frames[id as usize].depth
    }

    /// The instruction itself, or, in library code, which has no source lines, the call that led there.
    #[inline]
    pub fn site(&self, id: FrameId, pc: Pc) -> Site {
        let own = (self.program(id), pc);
        let found = std::iter::once(own).chain(self.calls(id)).find(|(program, pc)| program.has_source(*pc));
        let (program, pc) = found.unwrap_or(own);
        (program.id, pc)
    }

    /// The call instructions that led to a frame, innermost first.
    pub fn calls(&self, id: FrameId) -> impl Iterator<Item = (&'a Program, Pc)> {
        let caller = |id: FrameId| self.frames[id as usize].caller;
        std::iter::successors(caller(id), move |&(frame, _)| caller(frame)).map(|(frame, pc)| (self.program(frame), pc))
    }
}

fn allocate_locals(warp: &mut Warp, function: &Function, mask: Mask) -> Outcome {
    for lane in lanes(mask) {
        let start = warp.stack.allocate(lane, function.local_bytes, function.local_align)?;
        warp.registers.row_mut(Slot::LOCALS)[lane] = start as u64;
        for &(parameter, offset) in &function.spilled {
            let source = warp.registers.pointer(parameter.slot).wrapping_add(lane * parameter.bytes);
            // SAFETY: the parameter's copy is one of the variables just allocated.
            unsafe { source.copy_to(warp.stack.pointer(lane, start + offset), parameter.bytes) };
        }
    }
    Ok(())
}

fn copy(from: &Registers, source: Value, to: &Registers, destination: Value, mask: Mask) {
    assert_eq!(source.bytes, destination.bytes, "a call's signature was not checked");
    let (from, to, bytes) = (from.pointer(source.slot), to.pointer(destination.slot), source.bytes);
    // SAFETY: both values have `bytes` for each of 32 lanes.
    unsafe {
        match mask {
            Mask::MAX => from.copy_to(to, 32 * bytes),
            _ => lanes(mask).for_each(|lane| from.add(lane * bytes).copy_to(to.add(lane * bytes), bytes)),
        }
    }
}
