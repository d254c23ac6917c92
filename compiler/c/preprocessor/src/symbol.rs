//! Interned spellings.

use crate::Punct;
use std::hash::Hasher;

/// A spelling in an [`Interner`]. Symbols are numbered densely from 0, so a vector can serve as a table of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(pub(crate) u32);

impl Symbol {
    /// The empty spelling.
    pub const EMPTY: Symbol = Symbol(0);

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub const fn of_punct(punct: Punct) -> Symbol {
        Symbol(punct as u32 + 1)
    }
}

#[derive(Clone, Copy, Debug)]
struct Slot {
    hash: u32,
    symbol: u32,
}

const VACANT: Slot = Slot { hash: 0, symbol: u32::MAX };

/// All spellings lie end to end in one buffer, and an open-addressed table finds them.
#[derive(Clone, Debug)]
pub struct Interner {
    text: Vec<u8>,
    /// Symbol `n` is `text[bounds[n]..bounds[n + 1]]`.
    bounds: Vec<usize>,
    slots: Vec<Slot>,
}

impl Default for Interner {
    fn default() -> Interner {
        let mut interner = Interner { text: Vec::new(), bounds: vec![0], slots: vec![VACANT; 1 << 13] };
        interner.intern("");
        for punct in Punct::ALL {
            interner.intern(punct.spelling());
        }
        interner
    }
}

impl Interner {
    #[inline]
    pub fn intern(&mut self, spelling: impl AsRef<[u8]>) -> Symbol {
        let spelling = spelling.as_ref();
        let hash = hash(spelling);
        self.find(spelling, hash).unwrap_or_else(|vacancy| self.insert(spelling, hash, vacancy))
    }

    /// The symbol with this spelling, if there is one yet.
    pub fn get(&self, spelling: impl AsRef<[u8]>) -> Option<Symbol> {
        self.find(spelling.as_ref(), hash(spelling.as_ref())).ok()
    }

    #[inline]
    pub fn bytes(&self, symbol: Symbol) -> &[u8] {
        &self.text[self.bounds[symbol.index()]..self.bounds[symbol.index() + 1]]
    }

    /// The spelling of an identifier, number or punctuator. Other tokens may not be UTF-8, and then give "?".
    pub fn name(&self, symbol: Symbol) -> &str {
        str::from_utf8(self.bytes(symbol)).unwrap_or("?")
    }

    /// One more than the highest [`Symbol::index`].
    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    #[inline]
    fn find(&self, spelling: &[u8], hash: u32) -> Result<Symbol, usize> {
        let mask = self.slots.len() - 1;
        let mut index = hash as usize & mask;
        loop {
            let slot = self.slots[index];
            if slot.symbol == VACANT.symbol {
                return Err(index);
            }
            if slot.hash == hash && self.bytes(Symbol(slot.symbol)) == spelling {
                return Ok(Symbol(slot.symbol));
            }
            index = (index + 1) & mask;
        }
    }

    fn insert(&mut self, spelling: &[u8], hash: u32, vacancy: usize) -> Symbol {
        let symbol = self.count() as u32;
        self.text.extend_from_slice(spelling);
        self.bounds.push(self.text.len());
        self.slots[vacancy] = Slot { hash, symbol };
        if self.count() * 2 > self.slots.len() {
            self.grow();
        }
        Symbol(symbol)
    }

    fn grow(&mut self) {
        let mut slots = vec![VACANT; self.slots.len() * 4];
        let mask = slots.len() - 1;
        for slot in self.slots.iter().filter(|slot| slot.symbol != VACANT.symbol) {
            let mut index = slot.hash as usize & mask;
            while slots[index].symbol != VACANT.symbol {
                index = (index + 1) & mask;
            }
            slots[index] = *slot;
        }
        self.slots = slots;
    }
}

#[inline]
fn hash(spelling: &[u8]) -> u32 {
    let mut hasher = rustc_hash::FxHasher::default();
    hasher.write(spelling);
    hasher.finish() as u32
}
