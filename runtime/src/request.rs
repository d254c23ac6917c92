//! A construct's items as a flat list: lists, rows and strides are spelled out, so that the map knows nothing of them.

use std::ops::Range;

use ferry_abi::construct::{Flags, Item, Kind, NO_WORD, Operand};
use smallvec::SmallVec;

use crate::error::{Result, error};
use crate::host_memory;
use crate::origin::{Name, Text};

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub kind: Kind,
    pub flags: Flags,
    pub word: u16,
    pub align_log2: u8,
    pub start: u64,
    pub size: u64,
    pub pointer: u64,
    pub name: Name,
    /// What `name.base` is on the device, once the request is entered; until then, `name.base`.
    pub translated: u64,
}

pub type Requests = SmallVec<[Request; 8]>;

/// What `ferry_list_push` builds.
#[derive(Default)]
pub struct List {
    pub items: Vec<Item>,
    pub operands: Vec<Operand>,
}

impl Request {
    fn new(item: &Item, operand: &Operand) -> Request {
        let &Item { kind, flags, word, align_log2, element_size, .. } = item;
        let base = operand.base;
        let (start, size, pointer) = match kind {
            // A section of a null pointer names nothing, and programs pass them for optional arrays.
            Kind::Map if base == 0 => (0, 0, operand.pointer),
            Kind::Map => (operand.start, operand.size, operand.pointer),
            Kind::Private => (operand.start, operand.size, 0),
            Kind::UseDevice => (operand.start, 0, 0),
            Kind::Attach => (0, 0, operand.pointer),
            _ => (base, 0, 0),
        };
        let name = Name { text: Text::new(item.name), element_size, base };
        Request { kind, flags, word, align_log2, start, size, pointer, name, translated: base }
    }

    /// The request of an API routine.
    pub fn unnamed(kind: Kind, flags: Flags, operand: Operand) -> Result<Request> {
        let item = Item { name: std::ptr::null(), element_size: 0, flags, word: NO_WORD, kind, align_log2: 0 };
        Request::new(&item, &operand).checked()
    }

    pub fn range(&self) -> Range<u64> {
        self.start..self.start + self.size
    }

    /// Whether it names at least one byte for the map.
    pub fn is_section(&self) -> bool {
        self.kind == Kind::Map && self.size > 0
    }

    pub fn has(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    pub fn describe(&self) -> String {
        self.name.section(&self.range())
    }

    #[inline]
    fn checked(self) -> Result<Request> {
        if (self.size as i64) < 0 || self.start.checked_add(self.size).is_none() {
            let subject =
                if self.name.text.is_absent() { "the data".to_owned() } else { format!("'{}'", self.name.text) };
            return Err(error!("the section of {subject} has an impossible size, {} bytes", self.size as i64));
        }
        Ok(self)
    }
}

pub fn flatten(items: &[Item], operands: &[Operand], requests: &mut Requests) -> Result<()> {
    // The requests from here on are those that a `Rows` or a `Stride` extends.
    let mut first = requests.len();
    for (item, operand) in items.iter().zip(operands) {
        let end = requests.len();
        match item.kind {
            Kind::Rows => {
                (first..end).try_for_each(|index| add_rows(index, item, operand, requests))?;
                first = end;
            }
            Kind::Stride => repeat(first, operand, requests),
            Kind::List => add_list(item, operand, requests)?,
            _ => {
                first = end;
                requests.push(Request::new(item, operand).checked()?);
            }
        }
    }
    Ok(())
}

fn add_rows(table: usize, item: &Item, operand: &Operand, requests: &mut Requests) -> Result<()> {
    // The host's pointers must survive a copy back.
    let flags = requests[table].flags;
    requests[table].flags -= Flags::FROM;
    let row = Item { kind: Kind::Map, flags: flags - Flags::SIBLING, word: NO_WORD, ..*item };
    for pointer in requests[table].range().step_by(8) {
        let base = host_memory::read_word(pointer);
        let operand = Operand { start: base.wrapping_add(operand.start), size: operand.size, base, pointer };
        requests.push(Request::new(&row, &operand).checked()?);
    }
    Ok(())
}

fn repeat(first: usize, &Operand { start: stride, size: count, .. }: &Operand, requests: &mut Requests) {
    let (end, count) = (requests.len(), count as i64);
    if count <= 0 || first == end {
        requests.truncate(first);
    } else if end - first == 1 && requests[first].size == stride {
        requests[first].size *= count as u64;
    } else {
        for (copy, index) in (1..count as u64).flat_map(|copy| (first..end).map(move |index| (copy, index))) {
            let start = requests[index].start.wrapping_add(copy.wrapping_mul(stride));
            requests.push(Request { start, ..requests[index] });
        }
    }
}

fn add_list(item: &Item, operand: &Operand, requests: &mut Requests) -> Result<()> {
    let first = requests.len();
    // SAFETY: the operand of a `List` item is null or a live result of `ferry_list_push`.
    if let Some(list) = unsafe { (operand.start as *const List).as_ref() } {
        flatten(&list.items, &list.operands, requests)?;
    }
    match requests[first..].iter_mut().find(|request| request.is_section() && request.name.base == operand.base) {
        Some(request) => request.word = item.word,
        None => requests.push(Request::new(&Item { kind: Kind::Pointer, ..*item }, operand)),
    }
    Ok(())
}

/// The words that entered requests feed.
pub fn words(requests: &[Request], count: usize) -> SmallVec<[u64; 32]> {
    let mut words = SmallVec::new();
    let feeding = || requests.iter().filter(|request| request.word != NO_WORD);
    words.resize(feeding().map(|request| usize::from(request.word) + 1).fold(count, usize::max), 0);
    feeding().for_each(|request| words[usize::from(request.word)] = request.translated);
    words
}
