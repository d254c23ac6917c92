//! The device's modules: one for each executable or shared object, loaded when one of its kernels is first launched.
//!
//! Modules hold no state of the program's, so any of them can be dropped and joined again when the set of images changes.

use std::collections::BTreeSet;
use std::mem::offset_of;
use std::sync::Arc;

use ferry_abi::construct::Construct;
use ferry_abi::device::{DRIVER_FUNCTIONS, Environment, HEAP_BYTES};
use ferry_abi::image::{self, Body, Missing, Requires, Resolver, SymbolId, Target, Unit};
use ferry_abi::kernel::Kernel;
use ferry_device::{Device, Function, Kernels, Limit};
use rustc_hash::{FxHashMap, FxHashSet};

use super::State;
use super::variables::Variables;
use crate::error::{Result, error};
use crate::host_calls::{Listening, Server};
use crate::host_memory;
use crate::registry::{self, Loaded};
use crate::work::{Block, Completion, QueueId};

/// The room for recursion and `alloca`, beyond the frames that are known.
const SPARE_STACK_BYTES: u64 = 16 << 10;
/// A little under the 512 KiB of local memory that a thread can have, some of which the driver keeps.
const MAX_STACK_BYTES: u64 = 500 << 10;

#[derive(Default)]
pub struct Code {
    /// The registry's, as of the last catching up; `None` until the device has started.
    pub generation: Option<u64>,
    pub(super) images: Vec<Arc<Loaded>>,
    pub(super) variables: Variables,
    /// By owner.
    modules: FxHashMap<u64, Arc<Module>>,
    /// Superseded, but perhaps still running or pointed into.
    retired: Vec<Arc<Module>>,
    /// By image record and kernel index.
    kernels: FxHashMap<(u64, u32), Arc<LoadedKernel>>,
    environment: Option<u64>,
    server: Option<Server>,
    has_large_heap: bool,
}

pub struct Module {
    handle: ferry_device::Module,
    /// The ids of the images that it was joined from.
    images: FxHashSet<u64>,
    entries: FxHashMap<(u64, u32), std::result::Result<Function, Missing>>,
    /// Of the symbols that the loader needs, by their ids in the generation that it was loaded in.
    pub addresses: FxHashMap<SymbolId, u64>,
    /// The cell of each `link` variable, by its host address.
    link_cells: FxHashMap<u64, u64>,
    indirect_table: Option<Block>,
    calls_host: bool,
}

pub struct LoadedKernel {
    pub description: Kernel,
    pub function: Function,
    module: Arc<Module>,
}

pub fn kernels_of(device: &dyn Device) -> Result<&dyn Kernels> {
    device.kernels().ok_or_else(|| error!("the device cannot run kernels"))
}

impl Code {
    pub fn link_cells(&self, variable: u64) -> impl Iterator<Item = u64> {
        self.modules.values().chain(&self.retired).filter_map(move |module| module.link_cells.get(&variable).copied())
    }

    /// Has the host answer the kernel's calls for as long as the result lives, if it makes any.
    pub fn listen(&self, kernel: &LoadedKernel) -> Option<Listening> {
        self.server.as_ref().filter(|_| kernel.module.calls_host).map(Server::listen)
    }

    pub fn close(self, device: &dyn Device) -> Result<()> {
        let mut modules = self.modules.values().chain(&self.retired);
        modules.try_for_each(|module| Ok(kernels_of(device)?.unload(module.handle)?))
    }

    /// Sets aside the modules that would now be joined differently.
    fn retire_modules(&mut self, removed: &[Arc<Loaded>], added: &[Arc<Loaded>]) {
        let is_stale = |&owner: &u64, module: &mut Arc<Module>| {
            removed.iter().any(|image| image.owner == owner || module.images.contains(&image.id))
                || added.iter().any(|image| image.owner == owner)
                || (!added.is_empty() && module.indirect_table.is_some())
                || (!added.is_empty() && module.entries.values().any(|entry| entry.is_err()))
        };
        self.retired.extend(self.modules.extract_if(is_stale).map(|(_, module)| module));
        self.kernels.clear();
    }
}

impl State {
    /// Brings the device's variables and modules in line with the registered images.
    pub(super) fn catch_up(&mut self, queue: QueueId) -> Result<()> {
        let (generation, images) = registry::snapshot()?;
        let only_in = |these: &[Arc<Loaded>], those: &[Arc<Loaded>]| -> Vec<Arc<Loaded>> {
            let ids: FxHashSet<u64> = those.iter().map(|image| image.id).collect();
            these.iter().filter(|image| !ids.contains(&image.id)).cloned().collect()
        };
        let (removed, added) = (only_in(&self.code.images, &images), only_in(&images, &self.code.images));
        added.iter().try_for_each(|image| self.meet_requirements(image))?;
        (self.code.generation, self.code.images) = (Some(generation), images);

        self.code.retire_modules(&removed, &added);
        if !removed.is_empty() || !self.code.retired.is_empty() {
            self.work.active_async().into_iter().try_for_each(|queue| self.work.drain(queue))?;
        }
        self.remove_variables(&removed, queue)?;
        for module in self.code.retired.extract_if(.., |module| Arc::strong_count(module) == 1) {
            kernels_of(self.work.device)?.unload(module.handle)?;
            module.indirect_table.inspect(|&table| self.work.then(queue, Completion::Free(table)));
        }
        self.add_variables(&added, queue)
    }

    /// Sets a limit to what the user has `chosen`. Otherwise it only grows, since CUDA code in the program shares it.
    fn set_limit(&mut self, limit: Limit, chosen: Option<u64>, wanted: u64) -> Result<()> {
        let kernels = kernels_of(self.work.device)?;
        let current = kernels.limit(limit)?;
        let bytes = chosen.unwrap_or(wanted.max(current));
        if bytes == current {
            return Ok(());
        }
        self.work.with_room(|| kernels.set_limit(limit, bytes)).map_err(|cause| match limit {
            Limit::Stack => error!("cannot give each GPU thread a stack of {bytes} bytes (FERRY_GPU_STACK): {cause}"),
            Limit::Heap => error!("cannot give the GPU a heap of {bytes} bytes (FERRY_GPU_HEAP): {cause}"),
        })
    }

    fn meet_requirements(&mut self, image: &Loaded) -> Result<()> {
        let allocates = image.manifest.symbols.iter().any(|symbol| symbol.name == DRIVER_FUNCTIONS[0].0);
        if allocates && !std::mem::replace(&mut self.code.has_large_heap, true) {
            let chosen = self.setup.settings.heap_bytes;
            let result = self.set_limit(Limit::Heap, chosen, HEAP_BYTES);
            // The driver fixes the heap's size at the first kernel that allocates, which may have been a library's.
            if chosen.is_some() {
                result?;
            }
        }
        if image.requires.contains(Requires::UNIFIED_SHARED_MEMORY) && !self.setup.shares_memory {
            let file = image.manifest.files.first().map_or("a library", String::as_str);
            return Err(error!(
                "{file} requires unified shared memory, but was loaded after a GPU was chosen without it"
            ));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn kernel(&mut self, construct: &Construct) -> Result<Arc<LoadedKernel>> {
        let key = (construct.image as u64, construct.kernel);
        match self.code.kernels.get(&key) {
            Some(kernel) => Ok(kernel.clone()),
            None => self.load_kernel(key),
        }
    }

    #[cold]
    fn load_kernel(&mut self, key @ (record, index): (u64, u32)) -> Result<Arc<LoadedKernel>> {
        let image = self.code.images.iter().find(|image| image.record == record).cloned();
        let description = image.as_ref().and_then(|image| image.manifest.kernels.get(index as usize).cloned());
        let (Some(image), Some(description)) = (image, description) else {
            return Err(error!("this region was built without device code; build it again, or set FERRY_DEVICE=host"));
        };
        let module = self.at_once(|state, queue| state.module(image.owner, queue))?;
        let function = module.entries[&key].clone().map_err(|missing| error!("{missing}"))?;
        let kernel = Arc::new(LoadedKernel { description, function, module });
        self.code.kernels.insert(key, kernel.clone());
        Ok(kernel)
    }

    pub(super) fn module(&mut self, owner: u64, queue: QueueId) -> Result<Arc<Module>> {
        if !self.code.modules.contains_key(&owner) {
            let module = self.load_module(owner, queue)?;
            self.code.modules.insert(owner, Arc::new(module));
        }
        Ok(self.code.modules[&owner].clone())
    }

    fn load_module(&mut self, owner: u64, queue: QueueId) -> Result<Module> {
        let (kernels, images) = (kernels_of(self.work.device)?, self.code.images.clone());
        let units: Vec<Unit> = images.iter().map(|image| image.unit()).collect();
        let joined = image::join(&units, owner);
        let stack = joined.dynamic_stack.map_or(0, |known| (known + SPARE_STACK_BYTES).min(MAX_STACK_BYTES));
        self.set_limit(Limit::Stack, self.setup.settings.stack_bytes, stack.next_multiple_of(1024))?;
        let handle = self.work.with_room(|| kernels.load(&joined.ptx))?;
        // Kernels are looked up now, as doing so may load them and wait for others that are running.
        let mut entries = FxHashMap::default();
        for kernel in joined.kernels {
            let function = match kernel.entry {
                Ok(name) => Ok(self.work.with_room(|| kernels.function(handle, &name))?),
                Err(missing) => Err(missing),
            };
            entries.insert((images[kernel.unit].record, kernel.index as u32), function);
        }
        let mut module = Module {
            handle,
            images: joined.units.iter().map(|&unit| images[unit].id).collect(),
            entries,
            addresses: self.read_addresses(handle, &joined.addressed, queue)?,
            link_cells: FxHashMap::default(),
            indirect_table: None,
            calls_host: false,
        };
        for cell in joined.cells {
            let address = kernels.variable(handle, &cell.name)?;
            let value = self.cell_value(&mut module, cell.target, address, queue)?;
            self.work.write(queue, address, &value.to_le_bytes())?;
        }
        Ok(module)
    }

    fn read_addresses(
        &mut self,
        module: ferry_device::Module,
        symbols: &[SymbolId],
        queue: QueueId,
    ) -> Result<FxHashMap<SymbolId, u64>> {
        if symbols.is_empty() {
            return Ok(FxHashMap::default());
        }
        let device = kernels_of(self.work.device)?.variable(module, image::ADDRESS_TABLE)?;
        let size = 8 * symbols.len() as u64;
        let table = self.work.allocate_pinned(size)?;
        self.work.transfer(
            queue,
            ferry_device::Transfer::Download { host: table.address, device, rows: None },
            size,
        )?;
        self.work.drain(queue)?;
        let addresses = symbols.iter().copied().zip(table.range().step_by(8).map(host_memory::read_word)).collect();
        self.work.then(queue, Completion::FreePinned(table));
        Ok(addresses)
    }

    fn cell_value(&mut self, module: &mut Module, target: Target, cell: u64, queue: QueueId) -> Result<u64> {
        match target {
            Target::Symbol(id) => {
                let (address, link) = self.variable_address(id);
                module.link_cells.extend(link.map(|host| (host, cell)));
                Ok(address)
            }
            Target::Environment => self.environment(queue),
            Target::HostCalls => {
                module.calls_host = true;
                self.host_calls(queue)
            }
            Target::IndirectTable => self.indirect_table(module, queue),
        }
    }

    fn environment(&mut self, queue: QueueId) -> Result<u64> {
        if let Some(address) = self.code.environment {
            return Ok(address);
        }
        let address = self.work.allocate_aligned(size_of::<Environment>() as u64)?.address;
        for (offset, value) in [
            (offset_of!(Environment, device_num), self.setup.number),
            (offset_of!(Environment, num_devices), self.setup.device_count),
            (offset_of!(Environment, default_device), self.setup.settings.omp_default_device.unwrap_or(0)),
        ] {
            self.work.write(queue, address + offset as u64, &value.to_le_bytes())?;
        }
        Ok(*self.code.environment.insert(address))
    }

    fn host_calls(&mut self, queue: QueueId) -> Result<u64> {
        let server = match &mut self.code.server {
            Some(server) => server,
            none => none.insert(Server::start(&mut self.work, queue, self.setup.shares_memory)?),
        };
        if self.code.images.iter().any(|image| image.requires.contains(Requires::REVERSE_OFFLOAD)) {
            server.serve_regions(self.map.mirror());
        }
        Ok(server.address)
    }

    fn indirect_table(&mut self, module: &mut Module, queue: QueueId) -> Result<u64> {
        let units: Vec<Unit> = self.code.images.iter().map(|image| image.unit()).collect();
        let (resolver, mut pairs) = (Resolver::new(&units), BTreeSet::new());
        for (&id, &address) in &module.addresses {
            let symbol = resolver.symbol(id);
            if let Body::Function { indirect, .. } = symbol.body {
                let host = self.code.images[id.unit].host_address(symbol).filter(|_| indirect);
                pairs.extend(host.into_iter().chain([resolver.handle(id)]).map(|pointer| [pointer, address]));
            }
        }
        let words = [pairs.len() as u64].into_iter().chain(pairs.into_iter().flatten());
        let bytes: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
        let table = self.work.allocate_aligned(bytes.len() as u64)?;
        module.indirect_table = Some(table.block);
        self.work.write(queue, table.address, &bytes)?;
        Ok(table.address)
    }
}
