//! Attached pointers (OpenACC 3.3, section 2.6.8): a mapped pointer whose device copy points at its target's device
//! copy. Copies of the enclosing data leave such a pointer alone, in both directions.

use std::ops::Range;

use ferry_abi::construct::{Family, Flags, Kind};

use super::{Map, covers};
use crate::host_memory;
use crate::request::Request;
use crate::splay::Id;
use crate::work::Step;

const POINTER_SIZE: u64 = 8;

pub struct Attachment {
    count: u32,
    /// The device copy's value.
    target: u64,
}

impl Map {
    /// Clears the request's `pointer` if there is nothing to attach.
    pub(super) fn attach(&mut self, request: &mut Request) {
        let pointer = std::mem::take(&mut request.pointer);
        let Some(id) = self.holder(pointer) else { return };
        let Some(target) = self.target(request, pointer) else { return };
        request.pointer = pointer;
        if let Some(attachment) = self.attachments.get_mut(&pointer).filter(|attachment| attachment.target == target) {
            attachment.count = attachment.count.saturating_add(1);
            return;
        }
        // The counts of an earlier target stay, or its release would detach the new one.
        let attachment = self.attachments.entry(pointer).or_insert(Attachment { count: 0, target });
        *attachment = Attachment { count: attachment.count.saturating_add(1), target };
        if let Some(mirror) = &self.mirror {
            mirror.lock().attached.insert(pointer);
        }
        self.store(id, pointer, target);
    }

    fn target(&mut self, request: &Request, pointer: u64) -> Option<u64> {
        if request.kind == Kind::Map || (request.start != 0 && request.translated != request.name.base) {
            return Some(request.translated);
        }
        match host_memory::read_word(pointer) {
            0 => Some(0),
            value => self.translate(value),
        }
    }

    pub(super) fn detach(&mut self, request: &Request, family: Family) {
        let pointer = request.pointer;
        let Some(attachment) = self.attachments.get_mut(&pointer) else { return };
        attachment.count = if request.has(Flags::FINALIZE) { 0 } else { attachment.count.saturating_sub(1) };
        if attachment.count > 0 {
            return;
        }
        // OpenMP has no detaching: a pointer stays attached for as long as its target is there.
        let (target, value) = (attachment.target, host_memory::read_word(pointer));
        if family == Family::OpenMp && self.translate(value) == Some(target) {
            return;
        }
        self.forget_attachments(pointer..pointer + 1);
        if let Some(id) = self.holder(pointer) {
            self.store(id, pointer, value);
        }
    }

    pub(super) fn forget_attachments(&mut self, range: Range<u64>) {
        if self.attachments.is_empty() {
            return;
        }
        for (pointer, _) in self.attachments.extract_if(range, |_, _| true) {
            if let Some(mirror) = &self.mirror {
                mirror.lock().attached.remove(&pointer);
            }
        }
    }

    /// Calls `action` on each stretch of `range` that is in the entry and holds no attached pointer.
    #[inline]
    pub(super) fn for_each_run(&mut self, id: Id, range: Range<u64>, mut action: impl FnMut(&mut Map, Range<u64>)) {
        self.note_use(id);
        let whole = self.entries.range(id);
        let (mut start, end) = (range.start.max(whole.start), range.end.min(whole.end));
        while start < end {
            let next = self.attachments.range(start.saturating_sub(POINTER_SIZE - 1)..end).next();
            let pointer = next.map_or(end, |(&pointer, _)| pointer);
            if start < pointer {
                action(self, start..pointer);
            }
            start = pointer + POINTER_SIZE;
        }
    }

    fn holder(&mut self, pointer: u64) -> Option<Id> {
        let range = pointer..pointer + POINTER_SIZE;
        self.entries.find(range.clone()).filter(|&id| covers(&self.entries.range(id), &range))
    }

    fn store(&mut self, id: Id, pointer: u64, value: u64) {
        self.note_use(id);
        let fresh = self.entries[id].created == self.pass;
        self.steps.push(Step::Store { place: self.place(id, pointer), value, fresh });
    }
}
