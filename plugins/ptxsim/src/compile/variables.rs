//! Places and initialises `.global`, `.const` and `.shared` variables.

use super::{Failure, Module, Result, Symbol, at};
use crate::config::MULTIPROCESSOR_SHARED_BYTES;
use crate::memory::{Arena, Name, Origin};
use crate::program::{Program, SharedVariable};
use crate::ptx::syntax::{Initialiser, Variable};
use crate::ptx::types::Space;

/// Lies between shared variables, and before the first.
const SHARED_GAP: usize = 256;
/// Where every `.extern .shared` array starts.
const DYNAMIC_SHARED: usize = 1024;

pub fn unload(program: &Program, arena: &Arena) {
    for &(address, _) in program.globals.values() {
        arena.free(address, Origin::Module);
    }
}

impl<'a> Module<'a> {
    pub fn define_variables(&mut self, variables: &'a [Variable<'a>]) -> std::result::Result<(), Failure> {
        // Dynamic shared memory comes first, since its addresses must be known before any kernel's size is.
        let is_dynamic = |variable: &&Variable| variable.external && variable.space == Space::Shared;
        for variable in variables.iter().filter(is_dynamic).chain(variables.iter().filter(|each| !is_dynamic(each))) {
            if variable.external && variable.space != Space::Shared {
                self.symbols.entry(variable.name).or_insert(Symbol::Unresolved);
            } else {
                let symbol = self.allocate(variable, variable.name.into())?;
                self.define(variable.name, symbol, variable.line)?;
            }
        }
        for variable in variables.iter().filter(|variable| !variable.external) {
            self.initialise(variable, self.symbols[variable.name]).map_err(at(variable.line))?;
        }
        Ok(())
    }

    /// `key` is what `cuModuleGetGlobal` finds the variable by.
    pub fn allocate(&mut self, variable: &Variable, key: String) -> std::result::Result<Symbol<'a>, Failure> {
        let Variable { name, bytes, align, .. } = *variable;
        match variable.space {
            Space::Global | Space::Const if !self.program.globals.contains_key(&key) => {
                let address = self.arena.allocate(bytes, align, Origin::Module).ok_or(Failure::OutOfMemory)?;
                self.arena.open_range(address, bytes, &Name { variable: name.as_bytes(), host: 0, element_bytes: 0 });
                self.program.globals.insert(key, (address, bytes));
                Ok(Symbol::Global(variable.space, address))
            }
            Space::Global | Space::Const => Err(at(variable.line)(format!("`{name}` is defined twice")).into()),
            Space::Shared if variable.initialiser.is_empty() => {
                let shared = &mut self.program.shared;
                let end =
                    shared.last().map_or(0, |last| last.offset + last.bytes.unwrap_or(MULTIPROCESSOR_SHARED_BYTES));
                let (offset, bytes) = match variable.external {
                    true => (DYNAMIC_SHARED, None),
                    false => ((end + SHARED_GAP).next_multiple_of(align.max(16)), Some(bytes)),
                };
                shared.push(SharedVariable { name: name.into(), offset, bytes });
                Ok(Symbol::Shared(shared.len() - 1))
            }
            _ => Err(at(variable.line)(format!("`{name}` cannot be declared like this here")).into()),
        }
    }

    pub fn initialise(&mut self, variable: &Variable, symbol: Symbol) -> Result {
        let Symbol::Global(_, address) = symbol else { return Ok(()) };
        let mut image = Vec::with_capacity(variable.initialiser.len() * variable.ty.bytes());
        for initialiser in &variable.initialiser {
            image.extend(&self.initial_value(variable, initialiser)?.to_le_bytes()[..variable.ty.bytes()]);
        }
        if let Some(storage) = self.arena.storage(address, variable.bytes) {
            // SAFETY: the storage holds the variable, and the parser has checked that the initialiser fits in it.
            unsafe {
                storage.write_bytes(0, variable.bytes);
                storage.copy_from(image.as_ptr(), image.len());
            }
            self.arena.shadow_of(storage as usize).inspect(|(shadow, at)| shadow.mark(*at, variable.bytes, true));
        }
        Ok(())
    }

    fn initial_value(&mut self, variable: &Variable, initialiser: &Initialiser) -> Result<u64> {
        let mismatch = || format!("the initialiser of `{}` is not of type {}", variable.name, variable.ty);
        let (name, offset, byte) = match *initialiser {
            Initialiser::Number(number) => return number.bits(variable.ty).ok_or_else(mismatch),
            Initialiser::Address { name, offset, byte } => (name, offset, byte),
        };
        let address = match self.symbols.get(name) {
            Some(&Symbol::Global(_, address)) => address,
            Some(&Symbol::Function(function, _)) => self.take_address(function),
            _ => return Err(format!("`{name}` is not a defined function or global variable")),
        };
        match byte {
            None if variable.ty.bits != 64 => Err(mismatch()),
            _ => Ok(address.wrapping_add_signed(offset) >> (8 * byte.unwrap_or(0))),
        }
    }
}
