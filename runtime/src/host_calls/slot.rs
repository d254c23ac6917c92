//! The host's half of a conversation through one slot.

use std::future::poll_fn;
use std::sync::atomic::Ordering;
use std::task::Poll;

use ferry_abi::device::{Command, DEVICE_TURN, HOST_TURN, MAX_MOVES, Move, PAYLOAD_BYTES, Slot};

use crate::host_memory;

/// Each move starts at a multiple of this in the payload, so that the device can copy whole words.
const MOVE_ALIGN: u64 = 16;
/// Most strings are shorter.
const STRING_PIECE: u64 = 4096;

/// `size` bytes that have a place on both sides.
#[derive(Clone, Copy)]
pub struct Piece {
    pub device: u64,
    pub host: u64,
    pub size: u64,
}

/// The device thread that owns a slot. Other fields than `turn` are touched only during the host's turn.
#[derive(Clone, Copy)]
pub struct Caller(*mut Slot);

// SAFETY: the slot is plain memory, which only the serving thread uses on this side.
unsafe impl Send for Caller {}

impl Caller {
    /// # Safety
    /// `slot` is unused, and outlives the result.
    pub unsafe fn new(slot: *mut Slot) -> Caller {
        // SAFETY: the caller's promise.
        unsafe { (*slot).turn.store(DEVICE_TURN, Ordering::Relaxed) };
        Caller(slot)
    }

    pub fn is_our_turn(self) -> bool {
        // SAFETY: the slot is alive.
        unsafe { (*self.0).turn.load(Ordering::Acquire) == HOST_TURN }
    }

    pub fn request(self) -> (u32, [u64; 5]) {
        // SAFETY: it is the host's turn.
        unsafe { ((*self.0).request, (*self.0).arguments) }
    }

    /// The payload's host address.
    pub fn payload(self) -> u64 {
        self.0 as u64 + std::mem::offset_of!(Slot, payload) as u64
    }

    fn command(self, command: Command, moves: &[Move], result: u64) {
        // SAFETY: it is the host's turn until the last store.
        unsafe {
            (&mut (*self.0).moves)[..moves.len()].copy_from_slice(moves);
            ((*self.0).command, (*self.0).move_count, (*self.0).result) = (command as u32, moves.len() as u32, result);
            (*self.0).turn.store(DEVICE_TURN, Ordering::Release);
        }
    }

    async fn exchange(self, command: Command, moves: &[Move]) {
        self.command(command, moves, 0);
        poll_fn(|_| if self.is_our_turn() { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    /// Copies from the device to the host.
    pub async fn read(self, pieces: &[Piece]) {
        for (moves, hosts) in loads(pieces) {
            self.exchange(Command::Read, &moves).await;
            for (part, host) in moves.iter().zip(hosts) {
                host_memory::write(host, host_memory::bytes(self.payload() + u64::from(part.offset), part.size.into()));
            }
        }
    }

    /// The string at `address`, without its zero, but no more than `limit` bytes.
    pub async fn read_string(self, address: u64, limit: u64) -> Vec<u8> {
        let mut text = Vec::new();
        while let size @ 1.. = STRING_PIECE.min(limit - text.len() as u64) {
            let part = Move { address: address + text.len() as u64, offset: 0, size: size as u32 };
            self.exchange(Command::ReadString, &[part]).await;
            let length = text.len() as u64;
            text.extend(host_memory::bytes(self.payload(), size).iter().take_while(|&&byte| byte != 0));
            if text.len() as u64 - length < size {
                break;
            }
        }
        text
    }

    /// Copies from the host to the device, and ends the call.
    pub async fn finish(self, pieces: &[Piece], result: u64) {
        let mut loads = loads(pieces).into_iter().peekable();
        while let Some((moves, hosts)) = loads.next() {
            for (part, host) in moves.iter().zip(hosts) {
                host_memory::write(self.payload() + u64::from(part.offset), host_memory::bytes(host, part.size.into()));
            }
            if loads.peek().is_none() {
                return self.command(Command::Finish, &moves, result);
            }
            self.exchange(Command::Write, &moves).await;
        }
        self.command(Command::Finish, &[], result);
    }
}

/// Cuts pieces into what the slot takes at one time: the moves, and the host address of each.
fn loads(pieces: &[Piece]) -> Vec<(Vec<Move>, Vec<u64>)> {
    let mut loads: Vec<(Vec<Move>, Vec<u64>)> = Vec::new();
    let mut offset = PAYLOAD_BYTES as u64;
    for &Piece { device, host, size } in pieces {
        let mut done = 0;
        while done < size {
            if offset == PAYLOAD_BYTES as u64 || loads[loads.len() - 1].0.len() == MAX_MOVES {
                loads.push(Default::default());
                offset = 0;
            }
            let (last, length) = (loads.len() - 1, (size - done).min(PAYLOAD_BYTES as u64 - offset));
            loads[last].0.push(Move { address: device + done, offset: offset as u32, size: length as u32 });
            loads[last].1.push(host + done);
            (done, offset) = (done + length, (offset + length).next_multiple_of(MOVE_ALIGN));
        }
    }
    loads
}
