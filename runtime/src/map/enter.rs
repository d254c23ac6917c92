//! Entering a construct's requests (OpenACC 3.3, section 2.7.2; OpenMP 5.2, section 5.8.3).
//!
//! First all that is absent gets an entry, named sections before implicit ones. Only then is anything counted, copied
//! or attached, so the order of the requests does not matter.

use std::ops::Range;
use std::sync::Arc;

use ferry_abi::construct::{Family, Flags, Kind, NO_WORD};
use ferry_device::Label;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Group, Map, Rules, Storage, absent, covers, groups};
use crate::error::{Error, Result, error};
use crate::origin::Origin;
use crate::request::{Request, Requests};
use crate::splay::Id;
use crate::work::{Allocation, Step, Work};

impl Map {
    /// Translates the requests, and changes them to say what they hold, so that [`Map::exit`] undoes exactly this.
    pub fn enter(&mut self, requests: &mut Requests, rules: Rules, work: &mut Work) -> Result<()> {
        self.pass += 1;
        for implicit in [false, true] {
            let mut missing = SmallVec::<[usize; 8]>::new();
            for (index, request) in requests.iter().enumerate() {
                let may_create = request.is_section() && !request.has(Flags::PRESENT | Flags::NO_CREATE);
                if may_create
                    && request.has(Flags::IMPLICIT) == implicit
                    && self.entries.find(request.range()).is_none()
                {
                    missing.push(index);
                }
            }
            if !missing.is_empty() {
                for group in groups(requests, &mut missing) {
                    self.create(&group, requests, rules, work)?;
                }
                for request in missing.iter().map(|&index| &requests[index]).filter(|request| request.has(Flags::ZERO))
                {
                    let device = self.device_address(request.range());
                    self.steps.extend(device.map(|device| Step::Zero { device, size: request.size }));
                }
            }
        }
        for index in 0..requests.len() {
            match requests[index].kind {
                Kind::Map if requests[index].size > 0 => self.enter_section(index, requests, rules)?,
                Kind::Map | Kind::Pointer | Kind::UseDevice => self.enter_point(&mut requests[index], rules)?,
                _ => {}
            }
        }
        requests.iter_mut().filter(|request| request.pointer != 0).for_each(|request| self.attach(request));
        check_siblings(requests)
    }

    fn create(&mut self, group: &Group, requests: &[Request], rules: Rules, work: &mut Work) -> Result<()> {
        let range = group.range();
        let allocation = allocate(work, range.clone(), group.align, &requests[group.spans[0].request])?;
        let shift = allocation.address.wrapping_sub(range.start);
        let shared = (group.spans.len() > 1).then(|| Arc::new(allocation));
        for span in &group.spans {
            let storage = shared.clone().map_or(Storage::Own(allocation), Storage::Shared);
            self.insert(span.range.clone(), shift, storage, Origin::Mapped(rules.site, requests[span.request].name))?;
        }
        Ok(())
    }

    fn enter_section(&mut self, index: usize, requests: &mut Requests, rules: Rules) -> Result<()> {
        let request = &mut requests[index];
        let Some(id) = self.entries.find(request.range()) else {
            request.kind = Kind::Value;
            request.pointer = 0;
            return if request.has(Flags::NO_CREATE) { Ok(()) } else { Err(absent(request)) };
        };
        request.translated = request.name.base.wrapping_add(self.entries[id].shift);
        if covers(&self.entries.range(id), &request.range()) {
            return self.hold(id, request, rules);
        }
        if !request.has(Flags::IMPLICIT) {
            return Err(self.partly_present(request, id));
        }
        // The parts that are mapped stand for the whole variable, and each is held by a request of its own.
        let whole = *request;
        request.kind = Kind::Attach;
        for part in self.entries.find_all(whole.range()) {
            if self.entries[part].shift != self.entries[id].shift {
                return Err(scattered(&whole.describe(), &self.describe(id), &self.describe(part)));
            }
            let range = self.entries.range(part);
            let (start, end) = (range.start.max(whole.start), range.end.min(whole.range().end));
            // The parts' own clauses say what is copied.
            let flags = if self.entries[part].created == self.pass { Flags::IMPLICIT } else { whole.flags };
            requests.push(Request { start, size: end - start, flags, word: NO_WORD, pointer: 0, ..whole });
            self.hold(part, &requests[requests.len() - 1], rules)?;
        }
        Ok(())
    }

    fn enter_point(&mut self, request: &mut Request, rules: Rules) -> Result<()> {
        let found = self.pointee(request.start);
        if let Some(id) = found {
            request.translated = request.name.base.wrapping_add(self.entries[id].shift);
            if rules.is_for_kernel {
                self.note_use(id);
            }
        }
        let must_be_present = match (rules.family, request.kind) {
            (Family::OpenAcc, Kind::UseDevice) => !request.has(Flags::IF_PRESENT),
            (Family::OpenAcc, _) => false,
            (Family::OpenMp, _) => request.has(Flags::PRESENT),
        };
        if found.is_none() && must_be_present && request.start != 0 {
            return Err(error!("'{}' does not point at data that is present on the device", request.name.text));
        }
        if request.kind == Kind::Map {
            // In OpenMP an empty section counts as a reference to the data that it lies in.
            match found.filter(|&id| rules.family == Family::OpenMp && self.entries.range(id).contains(&request.start))
            {
                Some(id) => self.hold(id, request, rules)?,
                None => request.kind = Kind::Attach,
            }
        }
        Ok(())
    }

    /// Counts a reference to an entry, and plans the copy into it.
    fn hold(&mut self, id: Id, request: &Request, rules: Rules) -> Result<()> {
        if rules.is_for_kernel {
            self.note_use(id);
        }
        let entry = &mut self.entries[id];
        let fresh = entry.created == self.pass;
        if fresh && rules.family == Family::OpenMp && request.has(Flags::PRESENT) {
            return Err(absent(request));
        }
        // OpenACC counts each list item, and OpenMP each construct.
        if std::mem::replace(&mut entry.counted, self.pass) != self.pass || rules.family == Family::OpenAcc {
            let count = &mut entry.counts[rules.count as usize];
            *count = count.saturating_add(1);
        }
        if request.has(Flags::TO) && (fresh || request.has(Flags::ALWAYS)) {
            self.upload(id, request.range(), request.name.text);
        }
        Ok(())
    }
}

/// A kernel reaches all the siblings through one word, so they must have moved alike.
fn check_siblings(requests: &[Request]) -> Result<()> {
    let siblings = || requests.iter().filter(|request| request.is_section() && request.has(Flags::SIBLING));
    let feeding = siblings().filter(|request| request.word != NO_WORD);
    let feeding: FxHashMap<u64, &Request> = feeding.map(|request| (request.name.base, request)).collect();
    for request in siblings() {
        if let Some(other) = feeding.get(&request.name.base).filter(|other| other.translated != request.translated) {
            return Err(scattered("one variable", &other.describe(), &request.describe()));
        }
    }
    Ok(())
}

#[cold]
fn scattered(whole: &str, part: &str, other: &str) -> Error {
    error!(
        "parts of {whole} were mapped separately, so the region cannot reach both; map them together:\n  {part}\n  {other}"
    )
}

/// Device memory for `range`, which is named after `request`.
pub fn allocate(work: &mut Work, range: Range<u64>, align: u64, request: &Request) -> Result<Allocation> {
    let size = range.end - range.start;
    // Nothing can rely on more alignment than the variable has, and `malloc`'s odd offsets would split every warp's
    // accesses over an extra sector.
    let align = align.min(1 << request.name.base.trailing_zeros().min(63));
    let name = if work.device.inspector().is_some() { request.name.text.while_in_use() } else { &[] };
    let label = Label { name, host: range.start, element_size: request.name.element_size };
    work.allocate(range, align, label).map_err(|cause| match cause {
        Error::Device(ferry_device::Error::OutOfMemory) => error!("{cause}: {} needs {size} bytes", request.describe()),
        other => other,
    })
}
