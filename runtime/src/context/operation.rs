//! The work of one directive or routine on a device.

use std::ops::Range;
use std::time::Instant;

use ferry_abi::construct::{Family, Kind};
use ferry_device::Transfer;
use parking_lot::MutexGuard;

use super::{State, wait_unlocked};
use crate::error::{Error, Result};
use crate::map::{Count, Map, Rules};
use crate::origin::{Site, Text};
use crate::request::{Request, Requests};
use crate::trace::{self, Activity};
use crate::work::{Completion, Place, QueueId, Step};

pub struct Operation<'a> {
    pub(super) state: MutexGuard<'a, State>,
    pub(super) queue: QueueId,
    pub(super) is_async: bool,
    pub(super) runs_kernel: bool,
    pub(super) site: Site,
    /// The program learns no device address from it.
    hides_addresses: bool,
    /// Under a trace, what it is called and when it began.
    pub(super) timing: Option<(Activity, Instant)>,
}

impl<'a> Operation<'a> {
    #[inline]
    pub(super) fn begin(mut state: MutexGuard<'a, State>, site: Site, name: Option<i64>) -> Result<Operation<'a>> {
        let timing = trace::active().map(|_| (Activity::Data, Instant::now()));
        if name.is_some() && state.work.has_staged_uploads() {
            state.at_once(|_, _| Ok(()))?;
        }
        let queue = match name {
            Some(name) => state.work.open_async(name)?,
            None => state.work.lease()?,
        };
        state.map.usage.is_tracked |= name.is_some();
        state.work.follow_unpublished(queue)?;
        Ok(Operation {
            state,
            queue,
            is_async: name.is_some(),
            runs_kernel: false,
            site,
            hides_addresses: false,
            timing,
        })
    }

    #[inline]
    pub(super) fn finish(mut self) -> Result<()> {
        let State { map, work, .. } = &mut *self.state;
        if self.is_async || !self.hides_addresses || !work.uploads_can_wait() {
            work.flush(self.queue)?;
        }
        if self.is_async {
            map.record_user(work.user(self.queue), work.oldest_async_work());
        }
        if !self.is_async || work.is_overloaded(self.queue) {
            wait_unlocked(&mut self.state, self.queue)?;
        }
        if !self.is_async {
            self.state.work.end_lease(self.queue);
        }
        if let Some((activity, start)) = self.timing {
            trace::host_span(self.site, activity, start);
        }
        Ok(())
    }

    /// Promises that the program gets no device address from this operation, so its uploads may be batched with later
    /// ones.
    pub fn hide_addresses(&mut self) {
        self.hides_addresses = true;
    }

    pub fn map(&mut self) -> &mut Map {
        &mut self.state.map
    }

    fn rules(&self, family: Family, count: Count) -> Rules {
        Rules { family, count, is_for_kernel: self.runs_kernel, site: self.site }
    }

    pub fn enter(&mut self, requests: &mut Requests, family: Family, count: Count) -> Result<()> {
        let rules = self.rules(family, count);
        let State { map, work, setup, .. } = &mut *self.state;
        if !setup.shares_memory {
            map.enter(requests, rules, work)?;
        }
        self.carry_out()
    }

    pub fn exit(&mut self, requests: &[Request], family: Family, count: Count) -> Result<()> {
        self.plan(self.rules(family, count), requests, Map::exit)
    }

    pub fn update(&mut self, requests: &[Request], family: Family) -> Result<()> {
        self.plan(self.rules(family, Count::Dynamic), requests, Map::update)
    }

    fn plan(
        &mut self,
        rules: Rules,
        requests: &[Request],
        plan: fn(&mut Map, &[Request], Rules) -> Result<()>,
    ) -> Result<()> {
        if !self.state.setup.shares_memory && requests.iter().any(|request| request.kind != Kind::Value) {
            plan(&mut self.state.map, requests, rules)?;
        }
        self.carry_out()
    }

    /// Carries out what the map has planned.
    pub(super) fn carry_out(&mut self) -> Result<()> {
        let State { map, work, code, .. } = &mut *self.state;
        while let Some((variable, address)) = map.relinked.pop() {
            let store = |cell| Step::Store { place: Place::alone(cell), value: address, fresh: false };
            map.steps.extend(code.link_cells(variable).map(store));
        }
        if let Some(trace) = self.timing.and_then(|_| trace::active()) {
            trace.count_transfers(self.site, &map.steps);
        }
        if !self.is_async {
            work.follow_users(self.queue, map.take_earlier_users())?;
        }
        work.carry_out(self.queue, &mut map.steps)
    }

    /// Copies each host range to its device address. The addresses are all in one allocation.
    pub fn upload(&mut self, runs: impl Iterator<Item = (Range<u64>, u64)>) -> Result<()> {
        self.copy(runs, |host, place| Step::Upload { host, place, extent: None, fresh: false, name: Text::ABSENT })
    }

    /// The same, the other way.
    pub fn download(&mut self, runs: impl Iterator<Item = (Range<u64>, u64)>) -> Result<()> {
        self.copy(runs, |host, place| Step::Download { host, place, name: Text::ABSENT })
    }

    fn copy(
        &mut self,
        runs: impl Iterator<Item = (Range<u64>, u64)>,
        step: fn(Range<u64>, Place) -> Step,
    ) -> Result<()> {
        let mut first = None;
        let steps = runs.map(|(host, address)| step(host, Place { address, arena: *first.get_or_insert(address) }));
        self.state.map.steps.extend(steps);
        self.carry_out()
    }

    /// A copy or a fill within the device.
    pub fn transfer(&mut self, transfer: Transfer, size: u64) -> Result<()> {
        self.state.work.flush(self.queue)?;
        self.state.work.transfer(self.queue, transfer, size)
    }

    /// Memory for the program itself, if there is enough.
    pub fn allocate(&mut self, size: u64) -> Result<Option<u64>> {
        let allocation = match self.state.work.allocate_aligned(size) {
            Err(Error::Device(ferry_device::Error::OutOfMemory)) => return Ok(None),
            result => result?,
        };
        self.state.allocations.insert(allocation.address, allocation.block);
        Ok(Some(allocation.address))
    }

    pub fn free(&mut self, address: u64) {
        if let Some(block) = self.state.allocations.remove(&address) {
            self.state.work.then(self.queue, Completion::Free(block));
        }
    }
}
