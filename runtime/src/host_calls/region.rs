//! Reverse offload (OpenMP 5.2, section 13.8): runs a region on the host for a device thread.
//!
//! The roles of a map clause are swapped. Device data that was mapped from the host is present, as its original, and is
//! copied only under `always`. Other device data gets a host temporary for the call.

use std::ops::Range;

use ferry_abi::construct::{Construct, Flags, Kind, Operand};
use ferry_abi::device::PAYLOAD_BYTES;

use super::Shared;
use super::slot::{Caller, Piece};
use crate::error::{self, Result, error};
use crate::host_memory;
use crate::map::{self, Mirror};
use crate::origin::Site;
use crate::request::{self, Request, Requests};

/// Host memory for a copy of a range, aligned as the range is.
struct Temporary {
    range: Range<u64>,
    /// The copy's address less the range's, wrapping.
    shift: u64,
    _bytes: Vec<u8>,
}

impl Temporary {
    fn new(range: Range<u64>, align: u64) -> Temporary {
        let align = align.max(16);
        let mut bytes = vec![0; (range.end - range.start + align) as usize];
        let start = bytes.as_mut_ptr() as u64;
        let address = start + (range.start.wrapping_sub(start) & (align - 1));
        Temporary { shift: address.wrapping_sub(range.start), range, _bytes: bytes }
    }
}

#[derive(Default)]
struct Plan {
    temporaries: Vec<Temporary>,
    reads: Vec<Piece>,
    writes: Vec<Piece>,
    /// Pointers in temporaries, by host address, and what they point to during the region.
    attachments: Vec<(u64, u64)>,
}

pub(super) async fn answer(shared: &Shared, caller: Caller, [region, address, size, ..]: [u64; 5]) {
    let mut operands = vec![Operand::default(); size as usize / size_of::<Operand>()];
    let piece =
        Piece { device: address, host: operands.as_mut_ptr() as u64, size: size_of_val(operands.as_slice()) as u64 };
    match size as usize {
        0 => {}
        1..=PAYLOAD_BYTES => host_memory::write(piece.host, host_memory::bytes(caller.payload(), piece.size)),
        _ => caller.read(&[piece]).await,
    }
    let construct = error::at(Site::routine(c"reverse offload"), || find_construct(shared, region));
    let mut requests = Requests::new();
    let mut plan = error::at(Site::of(construct), || {
        request::flatten(host_memory::array(construct.items, construct.item_count as usize), &operands, &mut requests)?;
        shared.mirror.get().map_or_else(|| Ok(Plan::default()), |mirror| Plan::new(&mut mirror.lock(), &mut requests))
    });

    caller.read(&plan.reads).await;
    plan.swap_attachments();
    if let Some(function) = construct.host_function {
        // SAFETY: the words are those that the construct's items describe.
        unsafe { function(request::words(&requests, 0).as_ptr()) };
    }
    plan.attachments.reverse();
    plan.swap_attachments();
    caller.finish(&plan.writes, 0).await;
}

fn find_construct(shared: &Shared, region: u64) -> Result<&'static Construct> {
    let mirror = shared.mirror.get().ok_or_else(|| error!("the program lacks 'omp requires reverse_offload'"))?;
    let found = if shared.shares_memory { Some(region) } else { mirror.lock().host_address(region..region + 1)? };
    let address = found.ok_or_else(|| error!("the device asks for a region that is not loaded"))?;
    // SAFETY: a region's host address is that of its construct, whose library is loaded while its kernel runs.
    Ok(unsafe { &*(address as *const Construct) })
}

impl Plan {
    fn new(mirror: &mut Mirror, requests: &mut Requests) -> Result<Plan> {
        let (mut plan, mut absent) = (Plan::default(), Vec::new());
        for (index, request) in requests.iter_mut().enumerate().filter(|(_, request)| request.is_section()) {
            let host = match mirror.host_address(request.range()) {
                Err(_) if request.has(Flags::IMPLICIT) => None,
                found => found.map_err(|cause| error!("{} is {cause}", request.describe()))?,
            };
            match host {
                Some(host) => plan.use_original(mirror, request, host),
                None if request.has(Flags::PRESENT) => {
                    return Err(error!("{} is not present on the host", request.describe()));
                }
                None => absent.push(index),
            }
        }
        for group in map::groups(requests, &mut absent) {
            let temporary = Temporary::new(group.range(), group.align);
            plan.temporaries.push(temporary);
        }
        let shared_temporaries = plan.temporaries.len();
        for (index, request) in requests.iter_mut().enumerate() {
            let temporary = plan.temporaries[..shared_temporaries]
                .iter()
                .find(|temporary| temporary.range.contains(&request.start));
            match (request.kind, temporary.map(|temporary| temporary.shift)) {
                (Kind::Private, _) if request.size > 0 => plan.copy_private(request),
                (Kind::Map, Some(shift)) if absent.contains(&index) => plan.place(request, shift, request.flags),
                (Kind::Map | Kind::Pointer, shift) if request.size == 0 => {
                    let original =
                        mirror.host_address(request.start..request.start)?.map(|host| host.wrapping_sub(request.start));
                    plan.place(request, shift.or(original).unwrap_or(0), Flags::empty());
                }
                _ => {}
            }
        }
        for request in requests.iter().filter(|request| request.pointer != 0) {
            let holder = plan.temporaries[..shared_temporaries]
                .iter()
                .find(|temporary| temporary.range.contains(&request.pointer));
            plan.attachments
                .extend(holder.map(|holder| (request.pointer.wrapping_add(holder.shift), request.translated)));
        }
        Ok(plan)
    }

    fn use_original(&mut self, mirror: &Mirror, request: &mut Request, host: u64) {
        let shift = host.wrapping_sub(request.start);
        self.place(request, shift, Flags::empty());
        if request.has(Flags::ALWAYS) {
            // Each side keeps its own value of an attached pointer.
            let (mut start, end) = (host, host + request.size);
            for &pointer in mirror.attached.range(start..end).chain([&end]) {
                self.copy(
                    Piece { device: start.wrapping_sub(shift), host: start, size: pointer.saturating_sub(start) },
                    request.flags,
                );
                start = pointer + 8;
            }
        }
    }

    fn copy_private(&mut self, request: &mut Request) {
        let temporary = Temporary::new(request.range(), 1 << request.align_log2);
        self.place(request, temporary.shift, Flags::TO);
        self.temporaries.push(temporary);
    }

    fn place(&mut self, request: &mut Request, shift: u64, motion: Flags) {
        request.translated = request.name.base.wrapping_add(shift);
        self.copy(Piece { device: request.start, host: request.start.wrapping_add(shift), size: request.size }, motion);
    }

    fn copy(&mut self, piece: Piece, motion: Flags) {
        self.reads.extend(motion.contains(Flags::TO).then_some(piece));
        self.writes.extend(motion.contains(Flags::FROM).then_some(piece));
    }

    /// Puts the attached values in, or the device's values back.
    fn swap_attachments(&mut self) {
        for (pointer, value) in &mut self.attachments {
            let old = host_memory::read_word(*pointer);
            host_memory::write(*pointer, &std::mem::replace(value, old).to_le_bytes());
        }
    }
}
