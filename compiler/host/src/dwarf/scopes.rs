//! Local variables, in nested blocks. The IR gives each scope as a range of lines; its code is the code of those lines.

use std::cmp::Reverse;

use ferry_ir::Slot;
use ferry_ir::debug::Local;
use gimli::write::{AttributeValue as Value, Expression, Range, UnitEntryId};
use rustc_hash::FxHashMap;

use super::frames::FRAME_POINTER_DEPTH;
use super::unit::Unit;
use crate::code::{Code, FrameOffset};
use crate::elf::Routine;

/// A line, and the start and end of some of its code.
type Stretch = (u32, u32, u32);

impl Unit<'_> {
    pub fn add_locals(&mut self, function: UnitEntryId, locals: &[Local], routine: &Routine) {
        let places: FxHashMap<Slot, FrameOffset> = routine.code.slots.iter().copied().collect();
        let stretches = stretches(&routine.code);
        let (hidden, mut locals): (Vec<&Local>, Vec<&Local>) =
            locals.iter().partition(|local| local.variable.name.starts_with('.'));
        // Parameters keep their order, and a scope comes before those inside it.
        locals.sort_by_key(|local| (!local.parameter).then_some((local.lines.0, Reverse(local.lines.1))));
        let mut open: Vec<((u32, u32), UnitEntryId)> = Vec::new();
        for local in locals {
            let (parent, tag) = if local.parameter {
                (function, gimli::DW_TAG_formal_parameter)
            } else {
                while open.pop_if(|(lines, _)| lines.1 < local.lines.1).is_some() {}
                if open.last().is_none_or(|&(lines, _)| lines != local.lines) {
                    let outer = open.last().map_or(function, |&(_, entry)| entry);
                    open.push((local.lines, self.add_scope(outer, local.lines, &stretches, routine)));
                }
                (open[open.len() - 1].1, gimli::DW_TAG_variable)
            };
            let entry = self.add_variable(parent, tag, &local.variable);
            if let Some(&place) = places.get(&local.slot) {
                self.set(entry, gimli::DW_AT_location, Value::Exprloc(location(place, local.indirect)));
            }
        }
        let lengths = hidden.iter().filter_map(|local| {
            let mut value = location(*places.get(&local.slot)?, local.indirect);
            value.op_deref();
            Some((local.variable.name.as_str(), value))
        });
        self.finish_types(&lengths.collect());
    }

    fn add_scope(&mut self, outer: UnitEntryId, lines: (u32, u32), all: &[Stretch], routine: &Routine) -> UnitEntryId {
        let from = all.partition_point(|&(line, ..)| line < lines.0);
        let inside = all[from..].iter().take_while(|&&(line, ..)| line <= lines.1);
        let mut spans: Vec<(u32, u32)> = inside.map(|&(_, start, end)| (start, end)).collect();
        if spans.len() == all.len() {
            return outer;
        }
        spans.sort_unstable();
        let ranges = spans.chunk_by(|before, after| before.1 == after.0).map(|run| Range::StartLength {
            begin: self.addresses.of_code(routine.position, run[0].0),
            length: (run[run.len() - 1].1 - run[0].0).into(),
        });
        let ranges = ranges.collect();
        let scope = self.add(outer, gimli::DW_TAG_lexical_block);
        self.set_ranges(scope, ranges);
        scope
    }
}

/// In order of lines.
fn stretches(code: &Code) -> Vec<Stretch> {
    let ends = code.lines.iter().skip(1).map(|&(offset, _)| offset).chain([code.bytes.len() as u32]);
    let all = code.lines.iter().zip(ends).map(|(&(start, loc), end)| (loc.line, start, end));
    let mut stretches: Vec<Stretch> = all.filter(|&(_, start, end)| start < end).collect();
    stretches.sort_unstable();
    stretches
}

fn location(place: FrameOffset, indirect: bool) -> Expression {
    let mut expression = Expression::new();
    expression.op_fbreg(place.offset - i64::from(FRAME_POINTER_DEPTH) + i64::from(place.align - 1));
    if place.align > 1 {
        expression.op_consts(-i64::from(place.align));
        expression.op(gimli::DW_OP_and);
    }
    if indirect {
        expression.op_deref();
    }
    expression
}
