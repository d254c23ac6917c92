//! The map and the transfers together, with the host plugin standing for a device that has its own memory.

use ferry_abi::construct::{Flags, Kind, Operand};
use ferry_plugin_host::Host;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::host_memory;
use crate::request::Requests;
use crate::work::Work;

struct Rig {
    map: Map,
    work: Work,
}

fn section(flags: Flags, base: u64, range: Range<u64>, pointer: u64) -> Request {
    Request::unnamed(
        Kind::Map,
        flags,
        Operand { start: base + range.start, size: range.end - range.start, base, pointer },
    )
    .unwrap()
}

fn rules(family: Family) -> Rules {
    Rules { family, count: Count::Dynamic, is_for_kernel: false, site: Site::routine(c"test") }
}

impl Rig {
    fn new() -> Rig {
        Rig { map: Map::default(), work: Work::new(&Host) }
    }

    fn carry_out(&mut self) {
        let queue = self.work.lease().unwrap();
        self.work.carry_out(queue, &mut self.map.steps).unwrap();
        self.work.flush(queue).and_then(|()| self.work.drain(queue)).unwrap();
        self.work.end_lease(queue);
    }

    /// Returns the first request's translated base.
    fn enter(&mut self, family: Family, requests: &[Request]) -> Result<u64> {
        let mut requests = Requests::from_slice(requests);
        self.map.enter(&mut requests, rules(family), &mut self.work)?;
        self.carry_out();
        Ok(requests[0].translated)
    }

    fn exit(&mut self, family: Family, requests: &[Request]) -> Result<()> {
        self.map.exit(requests, rules(family)).map(|()| self.carry_out())
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// The model is a list of ranges with their counts and device bytes. Both trees are held against it.
    #[test]
    fn agrees_with_a_list(steps in prop::collection::vec((any::<bool>(), 0..40u64, 1..7u64), 0..60)) {
        let (mut rig, mut memory) = (Rig::new(), [0u8; 48]);
        let (base, mut model) = (memory.as_mut_ptr() as u64, Vec::<(Range<u64>, u32, u8)>::new());
        for (time, (enters, start, size)) in (1u8..).zip(steps) {
            let range = start..start + size;
            host_memory::write(base, &[time; 48]);
            let found = model.iter().position(|(other, ..)| other.start < range.end && range.start < other.end);
            let is_partial = found.is_some_and(|index| !covers(&model[index].0, &range));
            let request = section(Flags::TO | Flags::FROM, base + start, 0..size, 0);
            let result = if enters { rig.enter(Family::OpenAcc, &[request]).map(drop) } else { rig.exit(Family::OpenAcc, &[request]) };
            prop_assert_eq!(result.is_err(), is_partial);

            let mut expected = [time; 48];
            match found {
                _ if is_partial => {}
                None => model.extend(enters.then_some((range, 1, time))),
                Some(index) if enters => model[index].1 += 1,
                Some(index) if model[index].1 > 1 => model[index].1 -= 1,
                Some(index) => expected[start as usize..range.end as usize].fill(model.remove(index).2),
            }
            prop_assert_eq!(host_memory::bytes(base, 48), expected);
            for byte in 0..48 {
                let device = rig.map.device_address(base + byte..base + byte + 1);
                let value = model.iter().find(|(range, ..)| range.contains(&byte)).map(|&(.., value)| value);
                prop_assert_eq!(device.map(|device| host_memory::bytes(device, 1)[0]), value);
                let back = device.and_then(|device| rig.map.mirror().lock().host_address(device..device + 1).unwrap());
                prop_assert_eq!(back, value.map(|_| base + byte));
            }
        }
    }
}

#[test]
fn unmapping_clears_the_way_back() {
    let (mut rig, mut data) = (Rig::new(), [0u64; 4]);
    let request = section(Flags::TO, data.as_mut_ptr() as u64, 8..32, 0);
    let device = rig.enter(Family::OpenMp, &[request]).unwrap() + 8;
    assert_eq!(rig.map.translate(request.name.base), Some(device - 8));
    assert_eq!(rig.map.mirror().lock().host_address(device..device + 8).unwrap(), Some(request.start));
    rig.exit(Family::OpenMp, &[request]).unwrap();
    assert_eq!(rig.map.mirror().lock().host_address(device..device + 8).unwrap(), None);
    assert_eq!(rig.map.translate(request.name.base), None);
}

#[test]
fn siblings_keep_their_distance_and_each_side_keeps_its_pointer() {
    let (mut rig, mut target, mut record) = (Rig::new(), [7u64], [0, 1, 2, 3]);
    record[0] = target.as_mut_ptr() as u64;
    let (address, both) = (record.as_mut_ptr() as u64, Flags::TO | Flags::FROM);
    let member = |range| section(both | Flags::SIBLING, address, range, 0);
    let requests = [member(24..32), section(both, record[0], 0..8, address), member(0..16)];
    let device = rig.enter(Family::OpenMp, &requests).unwrap();
    let on_device = |offset| host_memory::read_word(device + offset);
    assert_eq!([host_memory::read_word(on_device(0)), on_device(8), on_device(24)], [7, 1, 3]);
    assert_ne!(on_device(0), record[0]);
    assert_eq!(rig.map.device_address(address + 16..address + 24), None);

    host_memory::write(device + 8, &[9; 24]);
    rig.exit(Family::OpenMp, &requests).unwrap();
    let nines = u64::from_le_bytes([9; 8]);
    assert_eq!(
        [0, 8, 16, 24].map(|offset| host_memory::read_word(address + offset)),
        [target.as_ptr() as u64, nines, 2, nines]
    );
}
