//! `FERRY_CHECK`: finds data races, and uses of memory that nothing wrote.
//!
//! The scheduler shows each instruction's [`Effect`] to its block's [`Checker`] before running it. `order` knows which
//! accesses happen before which, `races` holds each access against those recorded in the `shadow`, and `unwritten`
//! follows values from unwritten memory through the registers. The first finding is a fault, worded by `report`.
//!
//! Every approximation errs towards silence, so a finding is real.

mod effect;
mod order;
mod races;
mod report;
mod shadow;
mod unwritten;

pub use effect::{Effect, Flow, Ordering, Transfer};
pub use shadow::Shadow;

use crate::exec::access::{Address, Direction};
use crate::exec::{Launch, Mask, Warp, lanes};
use crate::fault::{Fault, Outcome};
use crate::memory::SHARED;
use crate::program::Pc;
use crate::ptx::types::Space;
use order::{BlockOrder, GridOrder};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use shadow::MAX_SITE;
use unwritten::{Relayed, Taints};

/// An instruction with a source line, by its module's id.
pub type Site = (u32, Pc);

/// What the blocks of a launch share.
#[derive(Default)]
pub struct Ledger {
    order: GridOrder,
    /// The sites that have used memory. Records hold an index into this.
    sites: Mutex<Vec<Site>>,
}

/// Watches one resident block.
pub struct Checker<'a> {
    launch: &'a Launch,
    global: &'a Shadow,
    shared: Option<Shadow>,
    order: BlockOrder<'a>,
    taints: Vec<Taints>,
    relayed: Relayed,
    site_numbers: FxHashMap<Site, u32>,
}

/// The lanes of an access that go to one of the two memories that threads share.
struct Reach<'a> {
    shadow: &'a Shadow,
    /// The generic address of the memory's first byte.
    base: u64,
    /// Each lane's offset is its entry here plus `shift`.
    addresses: &'a [u64; 32],
    shift: u64,
    mask: Mask,
    /// The lanes of a load that must be looked at: two stand for all if they have one address.
    representatives: Mask,
}

impl<'a> Reach<'a> {
    #[inline(always)]
    fn new((shadow, base): (&'a Shadow, u64), addresses: &'a [u64; 32], shift: u64, active: Mask) -> Reach<'a> {
        let (first, size) = (addresses[active.trailing_zeros() as usize % 32], shadow.bytes() as u64);
        let gather = |(differing, any): (u64, u64), address: u64| {
            (differing | address ^ first, any | address.wrapping_add(shift))
        };
        let (differing, any) = match active {
            Mask::MAX => addresses.iter().copied().fold((0, 0), gather),
            _ => lanes(active).map(|lane| addresses[lane]).fold((0, 0), gather),
        };
        let inside = lanes(active).filter(|&lane| addresses[lane].wrapping_add(shift) < size);
        let mask = if any < size { active } else { inside.fold(0, |mask, lane| mask | 1 << lane) };
        let after_one = mask & mask.wrapping_sub(1);
        let representatives = if differing == 0 { mask ^ (after_one & after_one.wrapping_sub(1)) } else { mask };
        Reach { shadow, base, addresses, shift, mask, representatives }
    }

    #[inline(always)]
    fn offset(&self, lane: usize) -> usize {
        self.addresses[lane].wrapping_add(self.shift) as usize
    }

    fn address(&self, lane: usize) -> u64 {
        self.base + self.offset(lane) as u64
    }
}

impl<'a> Checker<'a> {
    /// None unless the launch is checked.
    pub fn new(launch: &'a Launch, shared_bytes: usize) -> Option<Checker<'a>> {
        Some(Checker {
            launch,
            global: launch.arena.shadow.as_ref()?,
            shared: (shared_bytes > 0)
                .then(|| Shadow::borrow(shared_bytes).expect("no address space for a shadow of shared memory")),
            order: BlockOrder::new(&launch.ledger.order, launch.threads().div_ceil(32) as usize),
            taints: (0..launch.threads().div_ceil(32)).map(|_| Taints::default()).collect(),
            relayed: Relayed::default(),
            site_numbers: FxHashMap::default(),
        })
    }

    pub fn start_block(&mut self, index: u64) {
        self.order.start(index);
        self.taints.iter_mut().for_each(Taints::clear);
        self.relayed.clear();
        if let Some(shared) = &self.shared {
            self.launch.shared_ranges().for_each(|(_, range)| shared.mark(range.start, range.len(), false));
        }
    }

    pub fn pass_barrier(&mut self) {
        self.order.barrier();
    }

    /// Whether [`Checker::step`] has anything to do with an instruction that only computes or branches.
    #[inline(always)]
    pub fn follows_values(&self, warp: &Warp) -> bool {
        !self.taints[warp.index as usize].is_empty()
    }

    /// Call this before the instruction runs on `active`, which are the lanes of `path` that its guard leaves.
    pub fn step(&mut self, warp: &Warp, effect: &Effect, at: (u32, Site), path: Mask, active: Mask) -> Outcome {
        let (index, (frame, site)) = (warp.index as usize, at);
        let mut values = self.taints[index].in_frame(&mut self.relayed, frame, site);
        values.step(&warp.registers, effect, path, active).map_err(|found| report::unwritten(self.launch, found))?;
        match &effect.flow {
            _ if active == 0 => {}
            Flow::Fence => self.order.fence(index, active),
            Flow::Collective => self.order.meet(index),
            Flow::Transfer(transfer) => self.transfer(warp, effect, transfer, at, active)?,
            _ => {}
        }
        Ok(())
    }

    /// Call this after a memory instruction has run: only then is it known which releases it may have seen.
    pub fn finish_transfer(&mut self, warp: &Warp, transfer: &Transfer, active: Mask) {
        if transfer.access.ordered && transfer.access.direction != Direction::Write {
            self.order.observe(warp.index as usize, active, transfer.ordering.acquires);
        }
    }

    fn transfer(
        &mut self,
        warp: &Warp,
        effect: &Effect,
        transfer: &Transfer,
        (frame, site): (u32, Site),
        active: Mask,
    ) -> Outcome {
        let Address::Memory(space @ (Space::Generic | Space::Global | Space::Const | Space::Shared), row, offset) =
            transfer.access.address
        else {
            return Ok(());
        };
        if !self.order.has_room() {
            return Err(Fault::failure(
                0,
                "FERRY_CHECK cannot follow more than a billion blocks in one process".into(),
            ));
        }
        self.finish_transfer(warp, transfer, active);
        let (number, addresses) = (self.site_number(site), warp.registers.row::<u64>(row));
        let global = Some((self.global, warp.global_base, warp.global_base)).filter(|_| space != Space::Shared);
        let shared = (self.shared.as_ref().filter(|_| matches!(space, Space::Shared | Space::Generic)))
            .map(|shadow| (shadow, SHARED, if space == Space::Shared { 0 } else { SHARED }));
        for (shadow, base, start) in global.into_iter().chain(shared) {
            if base != SHARED && self.is_idle_read(transfer, addresses, offset.wrapping_sub(start), active) {
                return Ok(());
            }
            let reach = Reach::new((shadow, base), addresses, offset.wrapping_sub(start), active);
            if reach.mask != 0 {
                let mut values = self.taints[warp.index as usize].in_frame(&mut self.relayed, frame, site);
                values.transfer(effect, transfer, &reach).map_err(|found| report::unwritten(self.launch, found))?;
                races::check(&self.order, warp, effect, transfer, &reach, number)
                    .map_err(|race| report::race(self.launch, reach.address(race.lane), &race))?;
            }
        }
        if transfer.access.ordered && transfer.access.direction != Direction::Read {
            self.order.publish(warp.index as usize, active, transfer.ordering.releases);
        }
        Ok(())
    }

    /// Whether a whole warp reads consecutive elements of global memory that are settled, as most hot loops do.
    #[inline(always)]
    fn is_idle_read(&self, transfer: &Transfer, addresses: &[u64; 32], shift: u64, active: Mask) -> bool {
        let (Transfer { access, element_bytes, .. }, order) = (*transfer, &self.order);
        if access.direction != Direction::Read || active != Mask::MAX {
            return false;
        }
        let step = |lane: usize| addresses[lane].wrapping_sub(addresses[lane - 1]);
        let start = addresses[0].wrapping_add(shift) as usize;
        let run = start..start.saturating_add(32 * access.bytes);
        (1..32).fold(0, |odd, lane| odd | step(lane) ^ access.bytes as u64) == 0
            && run.end <= self.global.bytes()
            && self.global.is_settled(run, element_bytes, order.first_of_grid, order.first_of_block..order.now + 1)
    }

    fn site_number(&mut self, site: Site) -> u32 {
        *self.site_numbers.entry(site).or_insert_with(|| {
            let mut sites = self.launch.ledger.sites.lock();
            let number = sites.iter().position(|&known| known == site).unwrap_or(sites.len());
            if number == sites.len() && number < MAX_SITE as usize {
                sites.push(site);
            }
            number as u32
        })
    }
}

impl Drop for Checker<'_> {
    fn drop(&mut self) {
        self.shared.take().into_iter().for_each(Shadow::give_back);
    }
}
