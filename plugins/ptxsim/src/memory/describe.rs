//! Says in words what an address is.

use super::arena::{Arena, Book, Label, Origin, Slot, slot_bytes};
use super::{CODE, LOCAL, PARAM, SHARED, device_of, window};

/// What `address` is to a kernel that uses `arena` and cannot access `bytes` there as global memory.
pub fn describe(arena: &Arena, address: u64, bytes: usize) -> String {
    let book = arena.book.lock();
    match window(address) {
        0.. if address < 4096 => "a null pointer".into(),
        base if base == arena.base => device_address(arena, &book, arena.offset(address), bytes),
        SHARED => "shared memory, used in the wrong state space".into(),
        LOCAL => "local memory, used in the wrong state space".into(),
        PARAM => "a kernel parameter, which is read-only".into(),
        CODE => "the address of a function".into(),
        _ if address >> 48 == 0 => host_address(arena, &book, address),
        _ if address.to_be_bytes()[..4] == [super::POISON; 4] => "a pointer that nothing has written".into(),
        _ => match device_of(address) {
            Some(device) => format!("memory of device {device}, which is another device"),
            None => "not the address of anything".into(),
        },
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Mapped,
    Allocated,
    /// A variable that the threads of one team share.
    Team,
}

/// What lies at a valid address.
pub struct Datum {
    pub name: Option<String>,
    pub home: Home,
    /// The unit and the count from the start, unless it is a scalar.
    pub index: Option<(&'static str, usize)>,
}

impl Datum {
    fn new(name: Option<&str>, home: Home, offset: usize, bytes: usize, element_bytes: usize) -> Datum {
        let index = match element_bytes {
            _ if offset == 0 && bytes <= if element_bytes == 0 { 8 } else { element_bytes.min(16) } => None,
            size if size == 0 || size == bytes => Some(("byte", offset)),
            size => Some(("element", offset / size)),
        };
        Datum { name: name.map(str::to_owned), home, index }
    }

    pub fn in_shared(symbol: &str, offset: usize, bytes: usize) -> Datum {
        Datum::new(source_name(symbol), Home::Team, offset, bytes, 0)
    }
}

/// The name in the source of a shared variable. Ferry's symbols are `__ferry_sharedN_NAME`, perhaps with a `$` suffix.
pub fn source_name(symbol: &str) -> Option<&str> {
    let Some(rest) = symbol.strip_prefix("__ferry_") else { return Some(symbol) };
    rest.strip_prefix("shared")?.split_once('_')?.1.split('$').next().filter(|name| !name.is_empty())
}

impl std::fmt::Display for Datum {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if let Some((unit, count)) = self.index {
            write!(f, "{unit} {count} of ")?;
        }
        match (&self.name, self.home) {
            (Some(name), Home::Mapped) if self.index.is_some() => write!(f, "the mapped section of `{name}`"),
            (Some(name), _) => write!(f, "`{name}`"),
            (None, Home::Mapped) => write!(f, "some mapped data"),
            (None, Home::Allocated) => write!(f, "a device allocation"),
            (None, Home::Team) => write!(f, "a variable that the team shares"),
        }
    }
}

pub fn identify(arena: &Arena, address: u64) -> Datum {
    let (book, offset) = (arena.book.lock(), arena.offset(address));
    let (start, slot) = book.slots.range(..=offset).next_back().map_or((offset, None), |(&at, slot)| (at, Some(slot)));
    let label = slot.and_then(|slot| nearest_label(arena, &book, offset, start, slot));
    match label.filter(|(at, label)| distance(offset, *at, label.bytes) == 0) {
        Some((at, label)) => {
            let home = if label.host == 0 { Home::Allocated } else { Home::Mapped };
            Datum::new(name(&book, &label).as_deref(), home, offset - at, label.bytes, label.element_bytes as usize)
        }
        None => Datum::new(None, Home::Allocated, offset - start, slot.map_or(0, |slot| slot.bytes), 0),
    }
}

fn host_address(arena: &Arena, book: &Book, address: u64) -> String {
    let covers = |label: &Label| label.host != 0 && address.wrapping_sub(label.host) < label.bytes as u64;
    match book.labels.iter().filter(|(_, label)| covers(label)).max_by_key(|(_, label)| label.serial) {
        Some((&start, label)) => {
            let state = if is_open(arena, start) { "in place of its device copy" } else { "which is no longer mapped" };
            format!("host memory: the host's {}, {state}", variable(book, label).unwrap_or("data".into()))
        }
        None => "host memory that was never mapped".into(),
    }
}

fn device_address(arena: &Arena, book: &Book, offset: usize, bytes: usize) -> String {
    // The first byte that is out of bounds, as an access may straddle the end.
    let offset = (offset..offset + bytes.min(16)).find(|&byte| !is_open(arena, byte)).unwrap_or(offset);
    let before = book.slots.range(..=offset).next_back();
    let neighbours = before.into_iter().chain(book.slots.range(offset + 1..).next());
    let nearest = neighbours.min_by_key(|&(&start, slot)| (distance(offset, start, slot.bytes), !slot.live));
    let Some((&start, slot)) = nearest.filter(|&(&start, slot)| start.abs_diff(offset) <= 4 * slot_bytes(slot.bytes))
    else {
        return "device memory that was never allocated".into();
    };
    match nearest_label(arena, book, offset, start, slot) {
        Some((start, label)) => {
            let what = match variable(book, &label) {
                Some(name) if slot.origin == Origin::Module => format!("the variable {name}"),
                Some(name) => format!("the mapped section of {name}"),
                None => format!("a device allocation of {} bytes", label.bytes),
            };
            let live = label.bytes == 0 || is_open(arena, start);
            position(offset, start, label.bytes, label.element_bytes as usize, live, &what)
        }
        None => {
            let source = if slot.origin == Origin::Malloc { " from malloc" } else { "" };
            let what = format!("a device allocation of {} bytes{source}", slot.bytes);
            position(offset, start, slot.bytes, 0, slot.live, &what)
        }
    }
}

/// The newest freed range of the slot that held `offset`, or else the nearest live one.
fn nearest_label(arena: &Arena, book: &Book, offset: usize, start: usize, slot: &Slot) -> Option<(usize, Label)> {
    let mut labels: Vec<(usize, Label)> = (book.labels.iter().map(|(&at, &label)| (at, label)))
        .filter(|(at, label)| (start..=start + slot.bytes).contains(at) && label.serial >= slot.born)
        .collect();
    labels.sort_by_key(|(_, label)| std::cmp::Reverse(label.serial));
    // A range that a newer one has overwritten says nothing about today's memory.
    let mut current = std::collections::BTreeMap::<usize, Label>::new();
    for (at, label) in labels {
        if current.range(..at + label.bytes).next_back().is_none_or(|(other, newer)| other + newer.bytes <= at) {
            current.insert(at, label);
        }
    }
    // Overruns are commoner than underruns, so the range before the address counts as nearer.
    current.into_iter().min_by_key(|&(at, label)| {
        let distance = distance(offset, at, label.bytes) * if offset < at { 4 } else { 1 };
        (distance > 0, !is_open(arena, at), distance)
    })
}

fn position(offset: usize, start: usize, bytes: usize, element_bytes: usize, live: bool, what: &str) -> String {
    let (unit, size) = if element_bytes == 0 { ("byte", 1) } else { ("element", element_bytes) };
    let count = distance(offset, start, bytes).div_ceil(size);
    let (plural, side) = (if count == 1 { "" } else { "s" }, if offset < start { "before" } else { "past" });
    match (count, live) {
        (0, false) => format!("freed memory: it was {what}"),
        (0, true) => format!("inside {what}, but not in use"),
        (_, false) => format!("{count} {unit}{plural} {side} {what}, which was freed"),
        (_, true) => format!("{count} {unit}{plural} {side} {what}"),
    }
}

/// 0 within the range, and 1 for the bytes that touch it.
fn distance(offset: usize, start: usize, bytes: usize) -> usize {
    if offset < start { start - offset } else { (offset + 1).saturating_sub(start + bytes) }
}

fn is_open(arena: &Arena, offset: usize) -> bool {
    arena.region.access(offset as u64, 1).is_some()
}

fn variable(book: &Book, label: &Label) -> Option<String> {
    name(book, label).map(|name| format!("`{name}`"))
}

fn name(book: &Book, label: &Label) -> Option<String> {
    let (name, _) = book.names.iter().find(|&(name, &id)| id == label.name && !name.is_empty())?;
    Some(String::from_utf8_lossy(name).into_owned())
}
