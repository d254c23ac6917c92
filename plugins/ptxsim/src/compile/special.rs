//! Special registers (PTX ISA, "Special Registers").

use crate::config::MULTIPROCESSORS;
use crate::exec::{Op, Slot, Warp, ops};
use crate::ptx::types::Type;
use std::sync::LazyLock;
use std::time::Instant;

pub enum Special {
    Thread(usize),
    Axis(usize, fn(&Warp) -> [u32; 3]),
    Uniform(fn(&Warp) -> u32),
    Lane(fn(u32) -> u32),
    /// Nanoseconds, and so cycles at 1 GHz.
    Clock {
        wide: bool,
        shift: u32,
    },
}

pub fn named(name: &str) -> Option<Special> {
    if let Some((vector, axis)) = name.split_once('.') {
        let axis = ["x", "y", "z"].iter().position(|&each| each == axis)?;
        return match vector {
            "%tid" => Some(Special::Thread(axis)),
            "%ntid" => Some(Special::Axis(axis, |warp| warp.launch.block)),
            "%ctaid" => Some(Special::Axis(axis, |warp| warp.block)),
            "%nctaid" => Some(Special::Axis(axis, |warp| warp.launch.grid)),
            _ => None,
        };
    }
    Some(match name {
        "%laneid" => Special::Lane(|lane| lane),
        "%lanemask_eq" => Special::Lane(|lane| 1 << lane),
        "%lanemask_lt" => Special::Lane(|lane| !(u32::MAX << lane)),
        "%lanemask_le" => Special::Lane(|lane| !(u32::MAX << lane << 1)),
        "%lanemask_ge" => Special::Lane(|lane| u32::MAX << lane),
        "%lanemask_gt" => Special::Lane(|lane| u32::MAX << lane << 1),
        "%warpid" => Special::Uniform(|warp| warp.index),
        "%nwarpid" => Special::Uniform(|_| 64),
        "%smid" => Special::Uniform(|warp| warp.block_tag % MULTIPROCESSORS as u32),
        "%nsmid" => Special::Uniform(|_| MULTIPROCESSORS as u32),
        "%dynamic_smem_size" => Special::Uniform(|warp| warp.launch.dynamic_shared_bytes as u32),
        "%total_smem_size" => {
            Special::Uniform(|warp| (warp.launch.dynamic_shared_bytes + warp.launch.kernel().shared_bytes) as u32)
        }
        "%clock" | "%globaltimer_lo" => Special::Clock { wide: false, shift: 0 },
        "%clock_hi" | "%globaltimer_hi" => Special::Clock { wide: false, shift: 32 },
        "%clock64" | "%globaltimer" => Special::Clock { wide: true, shift: 0 },
        _ => return None,
    })
}

impl Special {
    pub fn ty(&self) -> Type {
        if matches!(self, Special::Clock { wide: true, .. }) { Type::U64 } else { Type::U32 }
    }

    pub fn read(self, d: Slot) -> Op {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        let now = || START.elapsed().as_nanos() as u64;
        match self {
            Special::Thread(axis) => Box::new(move |warp, _| {
                *warp.registers.row_mut(d) = warp.thread[axis];
                Ok(())
            }),
            Special::Lane(f) => {
                let values: [u32; 32] = std::array::from_fn(|lane| f(lane as u32));
                Box::new(move |warp, _| {
                    *warp.registers.row_mut(d) = values;
                    Ok(())
                })
            }
            Special::Axis(axis, f) => ops::broadcast(d, move |warp| f(warp)[axis]),
            Special::Uniform(f) => ops::broadcast(d, f),
            Special::Clock { wide: true, .. } => ops::broadcast(d, move |_| now()),
            Special::Clock { shift, .. } => ops::broadcast(d, move |_| (now() >> shift) as u32),
        }
    }
}
