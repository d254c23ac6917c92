//! Exiting and updating a construct's requests (OpenACC 3.3, sections 2.7.2 and 2.14.4; OpenMP 5.2, sections 5.8.3
//! and 5.9).

use ferry_abi::construct::{Family, Flags, Kind};
use smallvec::{SmallVec, smallvec};

use super::{Map, Rules, absent, covers};
use crate::error::Result;
use crate::request::Request;
use crate::splay::Id;

impl Map {
    /// All counts drop before anything is copied, so the order of the requests does not matter.
    pub fn exit(&mut self, requests: &[Request], rules: Rules) -> Result<()> {
        self.pass += 1;
        let mut released = SmallVec::<[(Id, &Request); 8]>::new();
        for request in requests.iter().filter(|request| request.kind == Kind::Map) {
            let entries = self.entries_of(request, rules.family)?;
            if entries.is_empty() && rules.family == Family::OpenMp && request.has(Flags::PRESENT) && request.size > 0 {
                return Err(absent(request));
            }
            for id in entries {
                self.release(id, request, rules);
                released.push((id, request));
            }
        }
        for &(id, request) in &released {
            if request.has(Flags::FROM) && (self.entries[id].is_unused() || request.has(Flags::ALWAYS)) {
                self.download(id, request.range(), request.name.text);
            }
        }
        // Several requests may have released one entry; `counted` marks it as taken.
        released
            .retain(|&mut (id, _)| self.entries[id].is_unused() && std::mem::take(&mut self.entries[id].counted) != 0);
        released.iter().for_each(|&(id, _)| self.remove(id));
        requests.iter().filter(|request| request.pointer != 0).for_each(|request| self.detach(request, rules.family));
        Ok(())
    }

    pub fn update(&mut self, requests: &[Request], rules: Rules) -> Result<()> {
        self.pass += 1;
        for request in requests.iter().filter(|request| request.is_section()) {
            let entries = self.entries_of(request, rules.family)?;
            let must_be_present = rules.family == Family::OpenAcc || request.has(Flags::PRESENT);
            if entries.is_empty() && must_be_present && !request.has(Flags::IF_PRESENT) {
                return Err(absent(request));
            }
            for id in entries {
                if request.has(Flags::TO) {
                    self.upload(id, request.range(), request.name.text);
                } else if request.has(Flags::FROM) {
                    self.download(id, request.range(), request.name.text);
                }
            }
        }
        Ok(())
    }

    /// The entry that holds a request, or, in OpenMP, the mapped members of the variable that it names.
    #[inline]
    fn entries_of(&mut self, request: &Request, family: Family) -> Result<SmallVec<[Id; 2]>> {
        if request.size == 0 {
            return Ok(self
                .entries
                .find_byte(request.start)
                .filter(|_| family == Family::OpenMp)
                .into_iter()
                .collect());
        }
        match self.entries.find(request.range()) {
            None => Ok(SmallVec::new()),
            Some(id) if covers(&self.entries.range(id), &request.range()) => Ok(smallvec![id]),
            Some(id) if family == Family::OpenAcc => Err(self.partly_present(request, id)),
            Some(_) => {
                let parts = self.entries.find_all(request.range());
                match parts.iter().find(|&&id| !covers(&request.range(), &self.entries.range(id))) {
                    Some(&id) => Err(self.partly_present(request, id)),
                    None => Ok(parts.into()),
                }
            }
        }
    }

    fn release(&mut self, id: Id, request: &Request, rules: Rules) {
        let entry = &mut self.entries[id];
        let is_first = std::mem::replace(&mut entry.counted, self.pass) != self.pass;
        let count = &mut entry.counts[rules.count as usize];
        if request.has(Flags::FINALIZE) {
            *count = 0;
        } else if is_first || rules.family == Family::OpenAcc {
            *count = count.saturating_sub(1);
        }
    }
}
