//! Device variables. The runtime owns their memory, so they outlive modules and are shared by all of them.

use std::ops::Range;
use std::sync::Arc;

use ferry_abi::image::{self, Body, Initial, Linkage, Resolver, Symbol, SymbolId, Unit};
use ferry_device::{Label, Transfer};
use rustc_hash::{FxHashMap, FxHashSet};

use super::State;
use super::code::Module;
use crate::error::{Result, error};
use crate::origin::Origin;
use crate::registry::Loaded;
use crate::work::{Block, Completion, QueueId};

pub type Variables = FxHashMap<Key, Variable>;

/// What makes two definitions one variable.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Host(u64),
    Name(String),
    Private { image: u64, name: String },
}

pub struct Variable {
    /// How many images define it.
    definitions: usize,
    home: Home,
    /// The module that its initial value points into.
    module: Option<Arc<Module>>,
}

enum Home {
    Device {
        address: u64,
        block: Block,
        host: Option<Range<u64>>,
    },
    /// The host's variable, when memory is shared.
    Host(u64),
    /// Wherever the host's variable is mapped.
    Link(u64),
}

/// A reverse-offload region is a variable of one byte, whose address leads back to its construct.
static HOST_REGION: image::Variable =
    image::Variable { size: 1, align: 1, initial: Initial::Value { bytes: Vec::new(), relocations: Vec::new() } };

fn definition(symbol: &Symbol) -> Option<&image::Variable> {
    match &symbol.body {
        Body::Variable(variable) => Some(variable),
        Body::HostRegion => Some(&HOST_REGION),
        _ => None,
    }
}

fn key(image: &Loaded, symbol: &Symbol) -> Key {
    match (image.host_address(symbol), symbol.linkage) {
        (Some(address), _) => Key::Host(address),
        (None, Linkage::Internal) => Key::Private { image: image.id, name: symbol.name.clone() },
        (None, _) => Key::Name(symbol.name.clone()),
    }
}

impl State {
    pub(super) fn add_variables(&mut self, added: &[Arc<Loaded>], queue: QueueId) -> Result<()> {
        let (images, added) = (self.code.images.clone(), added.iter().map(|image| image.id).collect::<FxHashSet<_>>());
        let units: Vec<Unit> = images.iter().map(|image| image.unit()).collect();
        let resolver = Resolver::new(&units);
        let key_of = |id: SymbolId| key(&images[id.unit], resolver.symbol(id));
        let mut created = Vec::new();
        for (id, symbol) in resolver.symbols().filter(|(id, _)| added.contains(&images[id.unit].id)) {
            let Some(own) = definition(symbol) else { continue };
            if let Some(variable) = self.code.variables.get_mut(&key_of(id)) {
                variable.definitions += 1;
                continue;
            }
            // A strong definition elsewhere gives the size and the value.
            let chosen = resolver.resolve(id.unit, &symbol.name).filter(|&chosen| key_of(chosen) == key_of(id));
            let chosen = chosen.and_then(|chosen| Some((chosen, definition(resolver.symbol(chosen))?)));
            let (id, definition) = chosen.unwrap_or((id, own));
            let home = self.house(&resolver, id, definition)?;
            if let Home::Device { address, .. } = home {
                created.push((id, definition, address));
            }
            self.code.variables.insert(key_of(id), Variable { definitions: 1, home, module: None });
        }
        created
            .into_iter()
            .try_for_each(|(id, definition, address)| self.initialise(&resolver, id, definition, address, queue))
    }

    fn house(&mut self, resolver: &Resolver, id: SymbolId, definition: &image::Variable) -> Result<Home> {
        let (symbol, size) = (resolver.symbol(id), definition.size);
        let host = self.code.images[id.unit].host_address(symbol);
        match host {
            Some(host) if self.setup.shares_memory => return Ok(Home::Host(host)),
            Some(host) if definition.initial == Initial::Link => {
                self.map.links.insert(host, host + size);
                return Ok(Home::Link(host));
            }
            _ => {}
        }
        let place = resolver.describe(id.unit, symbol.location);
        let label = Label { name: symbol.name.as_bytes(), host: host.unwrap_or(0), element_size: 0 };
        let allocation = (self.work.allocate(0..size, definition.align.next_power_of_two(), label))
            .map_err(|cause| error!("{cause}: '{}', declared at {place}, needs {size} bytes", symbol.name))?;
        let host = host.map(|host| host..host + size);
        if let Some(host) = host.clone() {
            self.map.add_variable(
                host,
                allocation.address,
                Origin::Declared(Box::new((symbol.name.clone(), place))),
            )?;
        }
        Ok(Home::Device { address: allocation.address, block: allocation.block, host })
    }

    fn initialise(
        &mut self,
        resolver: &Resolver,
        id: SymbolId,
        definition: &image::Variable,
        address: u64,
        queue: QueueId,
    ) -> Result<()> {
        let (bytes, relocations) = match &definition.initial {
            Initial::Value { bytes, relocations } => (bytes.as_slice(), relocations.as_slice()),
            Initial::Host | Initial::Link => Default::default(),
        };
        if (bytes.len() as u64) < definition.size {
            self.work.transfer(queue, Transfer::Fill { device: address, byte: 0 }, definition.size)?;
        }
        self.work.write(queue, address, bytes)?;
        let (symbol, image) = (resolver.symbol(id), self.code.images[id.unit].clone());
        for relocation in relocations {
            // A kernel that could follow a pointer to a missing symbol is refused.
            let Some(target) = resolver.resolve(id.unit, &symbol.references[relocation.reference as usize].name) else {
                continue;
            };
            let value = if self::definition(resolver.symbol(target)).is_some() {
                self.variable_address(target).0
            } else if !matches!(resolver.symbol(target).body, Body::Data(_)) {
                resolver.handle(target)
            } else {
                let module = self.module(image.owner, queue)?;
                let value = module.addresses.get(&target).copied().unwrap_or(0);
                self.code.variables.entry(key(&image, symbol)).and_modify(|variable| variable.module = Some(module));
                value
            };
            self.work.write(
                queue,
                address + relocation.offset,
                &value.wrapping_add_signed(relocation.addend).to_le_bytes(),
            )?;
        }
        Ok(())
    }

    /// A variable's device address and, if it is a `link` variable, its host address.
    pub(super) fn variable_address(&mut self, id: SymbolId) -> (u64, Option<u64>) {
        let image = &self.code.images[id.unit];
        match self.code.variables[&key(image, &image.manifest.symbols[id.index])].home {
            Home::Device { address, .. } | Home::Host(address) => (address, None),
            Home::Link(host) => (self.map.translate(host).unwrap_or(0), Some(host)),
        }
    }

    pub(super) fn remove_variables(&mut self, removed: &[Arc<Loaded>], queue: QueueId) -> Result<()> {
        let symbols = removed.iter().flat_map(|image| image.manifest.symbols.iter().map(move |symbol| (image, symbol)));
        for (image, symbol) in symbols.filter(|(_, symbol)| definition(symbol).is_some()) {
            self.code.variables.entry(key(image, symbol)).and_modify(|variable| variable.definitions -= 1);
        }
        self.work.flush(queue)?;
        for (_, variable) in self.code.variables.extract_if(|_, variable| variable.definitions == 0) {
            match variable.home {
                Home::Device { block, host, .. } => {
                    host.into_iter().for_each(|host| self.map.remove_variable(host));
                    self.work.then(queue, Completion::Free(block));
                }
                Home::Link(host) => drop(self.map.links.remove(&host)),
                Home::Host(_) => {}
            }
        }
        Ok(())
    }
}
