//! The system calls that the driver links into every module (PTX Interoperability Guide, "System Calls").

use super::access::Direction;
use super::{Op, Warp, lanes};
use crate::fault::{Fault, Outcome};
use crate::memory::{self, Origin};
use crate::program::Value;
use crate::ptx::types::Space;
use cudarc::driver::sys::CUresult;
use std::ffi::CString;

/// `vprintf` takes no more.
const MAX_ARGUMENTS: u64 = 32;

pub struct SystemCall {
    pub name: &'static str,
    /// Sizes in bytes.
    pub parameters: &'static [usize],
    pub results: &'static [usize],
    run: fn(&mut Warp, usize, &[u64]) -> Outcome<u64>,
}

pub static SYSTEM_CALLS: [SystemCall; 4] = [
    SystemCall { name: "vprintf", parameters: &[8, 8], results: &[4], run: vprintf },
    SystemCall { name: "malloc", parameters: &[8], results: &[8], run: malloc },
    SystemCall { name: "free", parameters: &[8], results: &[], run: free },
    SystemCall { name: "__assertfail", parameters: &[8, 8, 4, 8, 8], results: &[], run: assert_fail },
];

impl SystemCall {
    pub fn op(&'static self, arguments: Vec<Value>, result: Option<Value>) -> Op {
        Box::new(move |warp, mask| {
            for lane in lanes(mask) {
                let get = |value: &Value| warp.registers.get(value.slot, value.bytes == 8, lane);
                let arguments: Vec<u64> = arguments.iter().map(get).collect();
                let value = (self.run)(warp, lane, &arguments)?;
                if let Some(result) = result {
                    warp.registers.set(result.slot, result.bytes == 8, lane, value);
                }
            }
            Ok(())
        })
    }
}

fn malloc(warp: &mut Warp, _: usize, arguments: &[u64]) -> Outcome<u64> {
    let (arena, bytes) = (warp.launch.arena, arguments[0] as usize);
    let fits = bytes <= warp.launch.heap_bytes.saturating_sub(arena.heap_used());
    Ok(fits.then(|| arena.allocate(bytes, 16, Origin::Malloc)).flatten().unwrap_or(0))
}

fn free(warp: &mut Warp, lane: usize, arguments: &[u64]) -> Outcome<u64> {
    let (arena, address) = (warp.launch.arena, arguments[0]);
    if address == 0 || arena.free(address, Origin::Malloc) {
        return Ok(0);
    }
    let what = match arena.allocation(address) {
        Some(_) => "not one that malloc returned".into(),
        None => memory::describe(arena, address, 1),
    };
    Err(Fault::failure(lane, format!("illegal free of {address:#x}: the address is {what}")))
}

fn assert_fail(warp: &mut Warp, lane: usize, arguments: &[u64]) -> Outcome<u64> {
    let mut text = |address| string(warp, lane, address, usize::MAX).map(|text| text.to_string_lossy().into_owned());
    let (condition, file, function) = (text(arguments[0])?, text(arguments[1])?, text(arguments[3])?);
    let message = format!("assertion `{condition}` failed in `{function}` ({file}:{})", arguments[2]);
    Err(Fault::new(CUresult::CUDA_ERROR_ASSERT, lane, message))
}

fn vprintf(warp: &mut Warp, lane: usize, arguments: &[u64]) -> Outcome<u64> {
    if arguments[0] == 0 {
        return Ok(u64::MAX);
    }
    let format = string(warp, lane, arguments[0], usize::MAX)?;
    let mut printer = Printer { warp, lane, next: arguments[1], taken: 0, output: Vec::new() };
    let mut rest = format.as_bytes();
    while let Some(start) = rest.iter().position(|&byte| byte == b'%') {
        printer.output.extend(&rest[..start]);
        let is_modifier = |byte: &&u8| b"#0- +.*hl".contains(byte) || byte.is_ascii_digit();
        let end = (start + 2 + rest[start + 1..].iter().take_while(is_modifier).count()).min(rest.len());
        printer.convert(&rest[start..end])?;
        rest = &rest[end..];
    }
    printer.output.extend(rest);
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the C library's own stream, so that the text keeps its place among the program's.
    unsafe { libc::fwrite(printer.output.as_ptr().cast(), 1, printer.output.len(), stdout) };
    Ok(printer.taken)
}

struct Printer<'a> {
    warp: &'a mut Warp,
    lane: usize,
    /// The address of the next argument.
    next: u64,
    taken: u64,
    output: Vec<u8>,
}

/// Appends what the C library makes of one conversion and its value.
macro_rules! print_with_libc {
    ($output:expr, $format:expr, $value:expr) => {{
        let (format, value) = ($format, $value);
        // SAFETY: the format has one conversion, which takes a value of this type.
        let print = |buffer: *mut u8, size| unsafe { libc::snprintf(buffer.cast(), size, format.as_ptr(), value) };
        let mut text = vec![0; print(std::ptr::null_mut(), 0).max(0) as usize + 1];
        print(text.as_mut_ptr(), text.len());
        $output.extend(&text[..text.len() - 1]);
    }};
}

impl Printer<'_> {
    /// Prints one conversion. As on a GPU, one that CUDA does not know, such as `%zu`, is printed as it stands.
    fn convert(&mut self, conversion: &[u8]) -> Outcome {
        let kind = conversion[conversion.len() - 1];
        if !b"cdiouxXpeEfFgGaAs".contains(&kind) || self.taken >= MAX_ARGUMENTS {
            self.output.extend(if conversion == b"%%" { b"%" } else { conversion });
            return Ok(());
        }
        let is_integer = b"diouxX".contains(&kind);
        let mut format = Vec::new();
        for &byte in conversion.iter().filter(|byte| is_integer || !b"hl".contains(byte)) {
            match byte {
                b'*' => match self.argument(4)? as i32 {
                    ..0 if format.ends_with(b".") => drop(format.pop()),
                    number => format.extend(number.to_string().bytes()),
                },
                _ => format.push(byte),
            }
        }
        let precision = format
            .split(|&byte| byte == b'.')
            .nth(1)
            .map(|digits| String::from_utf8_lossy(&digits[..digits.len() - 1]).parse().unwrap_or(0));
        let format = CString::new(format).unwrap_or_default();
        match kind {
            b's' => {
                let text = match self.argument(8)? {
                    0 => c"(null)".into(),
                    address => string(self.warp, self.lane, address, precision.unwrap_or(usize::MAX))?,
                };
                print_with_libc!(self.output, format, text.as_ptr());
            }
            _ if kind == b'p' || (is_integer && conversion.contains(&b'l')) => {
                print_with_libc!(self.output, format, self.argument(8)?);
            }
            _ if kind == b'c' || is_integer => print_with_libc!(self.output, format, self.argument(4)? as u32),
            _ => print_with_libc!(self.output, format, f64::from_bits(self.argument(8)?)),
        }
        Ok(())
    }

    fn argument(&mut self, bytes: u64) -> Outcome<u64> {
        let address = self.next.checked_next_multiple_of(bytes).unwrap_or(0);
        let mut value = [0; 8];
        for offset in 0..bytes {
            value[offset as usize] = byte(self.warp, self.lane, address + offset)?;
        }
        (self.next, self.taken) = (address + bytes, self.taken + 1);
        Ok(u64::from_le_bytes(value))
    }
}

fn string(warp: &mut Warp, lane: usize, address: u64, limit: usize) -> Outcome<CString> {
    let mut text = Vec::new();
    while text.len() < limit {
        match byte(warp, lane, address + text.len() as u64)? {
            0 => break,
            byte => text.push(byte),
        }
    }
    Ok(CString::new(text).unwrap_or_default())
}

fn byte(warp: &mut Warp, lane: usize, address: u64) -> Outcome<u8> {
    let pointer = warp.pointer(Space::Generic, lane, address, 1, Direction::Read)?;
    // SAFETY: the byte has just been checked.
    Ok(unsafe { pointer.read_volatile() })
}
