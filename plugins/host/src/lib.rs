//! The host as a device.
//!
//! Regions on the host share its memory and are called directly, so this serves only the routines that allocate, copy
//! and describe. Its streams run each operation at once.

mod simd;

use std::ffi::{CString, c_int, c_void};
use std::ptr;
use std::sync::LazyLock;

use ferry_device::{Device, Error, Pitched, Properties, Result, Space, Stream, Transfer};
pub use simd::simd_level;

pub struct Host;

fn pages_in_bytes(count: c_int) -> u64 {
    // SAFETY: `sysconf` takes any name.
    unsafe { (libc::sysconf(count).max(0) * libc::sysconf(libc::_SC_PAGESIZE)) as u64 }
}

fn describe() -> Properties {
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |name: &str| {
        let value = cpuinfo.lines().find(|line| line.starts_with(name)).and_then(|line| line.split_once(':'));
        CString::new(value.map_or("unknown", |(_, value)| value.trim())).unwrap_or_default()
    };
    Properties {
        handle: 0,
        name: field("model name"),
        vendor: field("vendor_id"),
        driver: CString::new(concat!("Ferry ", env!("CARGO_PKG_VERSION"))).unwrap_or_default(),
        memory: pages_in_bytes(libc::_SC_PHYS_PAGES),
        multiprocessors: std::thread::available_parallelism().map_or(1, |count| count.get() as u32),
        threads_per_multiprocessor: 1,
        reaches_host_memory: true,
    }
}

impl Device for Host {
    fn properties(&self) -> &Properties {
        static PROPERTIES: LazyLock<Properties> = LazyLock::new(describe);
        &PROPERTIES
    }

    fn bind(&self) -> Result<usize> {
        Ok(0)
    }

    fn stop(&self) -> Result<()> {
        Ok(())
    }

    fn free_memory(&self) -> Result<u64> {
        Ok(pages_in_bytes(libc::_SC_AVPHYS_PAGES))
    }

    fn allocate(&self, _: Space, size: u64) -> Result<u64> {
        let mut address = ptr::null_mut();
        // SAFETY: the alignment is a power of two, and `address` is writable.
        match unsafe { libc::posix_memalign(&mut address, 256, size as usize) } {
            0 => Ok(address as u64),
            _ => Err(Error::OutOfMemory),
        }
    }

    unsafe fn free(&self, _: Space, address: u64) -> Result<()> {
        // SAFETY: the caller got `address` from `allocate`.
        unsafe { libc::free(address as *mut c_void) };
        Ok(())
    }

    fn create_stream(&self) -> Result<Stream> {
        Ok(Stream(0))
    }

    fn destroy_stream(&self, _: Stream) -> Result<()> {
        Ok(())
    }

    fn is_idle(&self, _: Stream) -> Result<bool> {
        Ok(true)
    }

    fn synchronize(&self, _: Stream) -> Result<()> {
        Ok(())
    }

    fn follow(&self, _: Stream, _: Stream) -> Result<()> {
        Ok(())
    }

    unsafe fn transfer(&self, _: Stream, transfer: Transfer, size: u64) -> Result<()> {
        let places = |rows: Option<Pitched>, device: u64, host: u64| {
            let Pitched { count, pitch } = rows.unwrap_or(Pitched { count: 1, pitch: 0 });
            (0..count).map(move |row| (device + row * pitch, host + row * size))
        };
        // SAFETY: all the addresses are host memory, which the caller vouches for.
        unsafe {
            let copy = |to: u64, from: u64| ptr::copy(from as *const u8, to as *mut u8, size as usize);
            match transfer {
                Transfer::Upload { device, host, rows } => {
                    places(rows, device, host).for_each(|(to, from)| copy(to, from))
                }
                Transfer::Download { host, device, rows } => {
                    places(rows, device, host).for_each(|(from, to)| copy(to, from))
                }
                Transfer::Copy { to, from } => copy(to, from),
                Transfer::Fill { device, byte } => ptr::write_bytes(device as *mut u8, byte, size as usize),
            }
        }
        Ok(())
    }
}
