//! Binds names to definitions across images, by the rules that host symbols follow.

use std::collections::HashMap;

use super::{Linkage, Location, Manifest, Symbol};

/// An image, placed in a program.
#[derive(Clone, Copy, Debug)]
pub struct Unit<'a> {
    pub manifest: &'a Manifest,
    /// No other image of the process has had it.
    pub serial: u32,
    /// Names the enclosing executable or shared object.
    pub owner: u64,
    /// The sorted indices of the symbols whose host counterparts the dynamic linker bound to another owner.
    pub preempted: &'a [u32],
}

impl<'a> Unit<'a> {
    /// An image of a program that is linked statically.
    pub fn new(manifest: &'a Manifest) -> Unit<'a> {
        Unit { manifest, serial: 0, owner: 0, preempted: &[] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId {
    pub unit: usize,
    pub index: usize,
}

pub struct Resolver<'a> {
    units: &'a [Unit<'a>],
    internal: HashMap<(usize, &'a str), SymbolId>,
    external: HashMap<&'a str, Vec<SymbolId>>,
}

impl<'a> Resolver<'a> {
    pub fn new(units: &'a [Unit<'a>]) -> Resolver<'a> {
        let mut resolver = Resolver { units, internal: HashMap::new(), external: HashMap::new() };
        for (id, symbol) in resolver.symbols() {
            if symbol.linkage == Linkage::Internal {
                resolver.internal.insert((id.unit, &symbol.name), id);
            } else {
                resolver.external.entry(&symbol.name).or_default().push(id);
            }
        }
        resolver
    }

    pub fn symbols(&self) -> impl Iterator<Item = (SymbolId, &'a Symbol)> + use<'a> {
        self.units.iter().enumerate().flat_map(|(unit, Unit { manifest, .. })| {
            manifest.symbols.iter().enumerate().map(move |(index, symbol)| (SymbolId { unit, index }, symbol))
        })
    }

    pub fn symbol(&self, id: SymbolId) -> &'a Symbol {
        &self.units[id.unit].manifest.symbols[id.index]
    }

    /// What a pointer to a function holds in device code. A function's address would not do: it is an index into a
    /// table of one module's, and means another function in the next.
    pub fn handle(&self, id: SymbolId) -> u64 {
        const NO_HOST_ADDRESS: u64 = 1 << 62;
        NO_HOST_ADDRESS | u64::from(self.units[id.unit].serial) << 32 | id.index as u64
    }

    /// The definition that `name` means in `unit`: its own internal one, else one that the dynamic linker has not
    /// overridden, else its owner's, else a strong one, else the first.
    pub fn resolve(&self, unit: usize, name: &str) -> Option<SymbolId> {
        if let Some(&id) = self.internal.get(&(unit, name)) {
            return Some(id);
        }
        let is_foreign = |id: SymbolId| self.units[id.unit].owner != self.units[unit].owner;
        let visible =
            self.external.get(name)?.iter().copied().filter(|&id| !(is_foreign(id) && self.symbol(id).hidden));
        visible.min_by_key(|&id| {
            let preempted = self.units[id.unit].preempted.binary_search(&(id.index as u32)).is_ok();
            (preempted, is_foreign(id), self.symbol(id).linkage == Linkage::Weak)
        })
    }

    /// `FILE:LINE`.
    pub fn describe(&self, unit: usize, location: Location) -> String {
        let file = self.units[unit].manifest.files.get(location.file as usize);
        format!("{}:{}", file.map_or("?", String::as_str), location.line)
    }
}
