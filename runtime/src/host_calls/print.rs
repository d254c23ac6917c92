//! `printf` for device code. The host's C library formats each conversion, so the output is the host's to the digit.

use std::ffi::{CString, c_char, c_int};

use super::slot::{Caller, Piece};
use crate::error::{self, Result, error};
use crate::origin::Site;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    static stderr: *mut libc::FILE;
}

/// A conversion specification (C17 7.21.6.1), with its arguments as indices.
#[derive(Debug, Default, PartialEq)]
struct Conversion<'a> {
    flags: &'a [u8],
    width: Option<Amount>,
    precision: Option<Amount>,
    length: &'a [u8],
    letter: u8,
    argument: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Amount {
    Written(c_int),
    Argument(usize),
}

enum Part<'a> {
    Text(&'a [u8]),
    Conversion(Conversion<'a>),
}

struct Parser<'a> {
    rest: &'a [u8],
    next_argument: usize,
    argument_count: usize,
}

impl<'a> Parser<'a> {
    fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.iter().take_while(|byte| wanted(byte)).count());
        taken
    }

    fn take(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.rest = rest).is_some()
    }

    fn number(&mut self) -> Option<c_int> {
        str::from_utf8(self.take_while(u8::is_ascii_digit)).ok()?.parse().ok()
    }

    /// POSIX's `N$`.
    fn position(&mut self) -> Option<usize> {
        let start = self.rest;
        let position = self.number().filter(|number| (1..=4096).contains(number) && self.take(b'$'));
        self.rest = if position.is_some() { self.rest } else { start };
        position.map(|number| number as usize - 1)
    }

    fn argument(&mut self, position: Option<usize>) -> usize {
        let index = position.unwrap_or(self.next_argument);
        (self.next_argument, self.argument_count) = (index + 1, self.argument_count.max(index + 1));
        index
    }

    fn amount(&mut self) -> Option<Amount> {
        if !self.take(b'*') {
            return self.number().map(Amount::Written);
        }
        let position = self.position();
        Some(Amount::Argument(self.argument(position)))
    }

    fn part(&mut self) -> Option<Part<'a>> {
        let start = self.rest;
        if !self.take(b'%') {
            return (!start.is_empty()).then(|| Part::Text(self.take_while(|&byte| byte != b'%')));
        }
        let (position, flags, width) =
            (self.position(), self.take_while(|byte| b"-+ #0'".contains(byte)), self.amount());
        let precision = self.take(b'.').then(|| self.amount().unwrap_or(Amount::Written(0)));
        let length = self.take_while(|byte| b"hljztLq".contains(byte));
        Some(match self.rest.split_off_first() {
            Some(b'%') => Part::Text(b"%"),
            Some(&letter) if b"diouxXbBcspnaAeEfFgG".contains(&letter) => Part::Conversion(Conversion {
                flags,
                width,
                precision,
                length,
                letter,
                argument: self.argument(position),
            }),
            _ => Part::Text(&start[..start.len() - self.rest.len()]),
        })
    }
}

enum Value<'a> {
    Integer(u64),
    Real(f64),
    Address(*const c_char, std::marker::PhantomData<&'a ()>),
}

impl Conversion<'_> {
    fn amount(amount: Option<Amount>, values: &[u64]) -> Option<c_int> {
        amount.map(|amount| match amount {
            Amount::Written(number) => number,
            Amount::Argument(index) => values[index] as c_int,
        })
    }

    /// A negative precision counts as none.
    fn precision(&self, values: &[u64]) -> c_int {
        Conversion::amount(self.precision, values).unwrap_or(-1)
    }

    /// The size of the integer that the length modifier names.
    fn integer_size(&self) -> u64 {
        match self.length {
            b"hh" => 1,
            b"h" => 2,
            b"" => 4,
            _ => 8,
        }
    }

    fn format(&self, values: &[u64], value: Value, output: &mut Vec<u8>) {
        let length: &[u8] = if let Value::Real(_) = value { b"" } else { self.length };
        let pattern = CString::new([b"%", self.flags, b"*.*", length, &[self.letter]].concat()).unwrap_or_default();
        let (width, precision) = (Conversion::amount(self.width, values).unwrap_or(0), self.precision(values));
        let print = |buffer: &mut [u8]| {
            let (start, size, pattern) = (buffer.as_mut_ptr().cast(), buffer.len(), pattern.as_ptr());
            // SAFETY: the pattern takes two amounts and one value of this class, and a string is a terminated one.
            let length = unsafe {
                match value {
                    Value::Integer(bits) => libc::snprintf(start, size, pattern, width, precision, bits),
                    Value::Real(real) => libc::snprintf(start, size, pattern, width, precision, real),
                    Value::Address(text, _) => libc::snprintf(start, size, pattern, width, precision, text),
                }
            };
            length.max(0) as usize
        };
        let (start, length) = (output.len(), print(&mut []));
        output.resize(start + length + 1, 0);
        print(&mut output[start..]);
        output.pop();
    }
}

impl<'a> Value<'a> {
    /// `text` ends in a zero.
    fn string<T>(text: &'a [T]) -> Value<'a> {
        Value::Address(text.as_ptr().cast(), std::marker::PhantomData)
    }
}

async fn read_wide_string(caller: Caller, address: u64, limit: u64) -> Vec<libc::wchar_t> {
    let mut text = Vec::new();
    while text.last() != Some(&0) && (text.len() as u64) < limit {
        let mut character: libc::wchar_t = 0;
        caller
            .read(&[Piece { device: address + 4 * text.len() as u64, host: &raw mut character as u64, size: 4 }])
            .await;
        text.push(character);
    }
    text.push(0);
    text
}

fn find_stream(stream: u64) -> Result<*mut libc::FILE> {
    // SAFETY: the C library sets both before any code runs.
    let known = unsafe { [(1, stdout), (2, stderr)] };
    let found = known.into_iter().find(|&(number, file)| stream == number || stream == file as u64);
    found.map(|(_, file)| file).ok_or_else(|| error!("device code can print only to stdout and stderr"))
}

pub async fn answer(caller: Caller, stream: u64, format: u64, arguments: u64) {
    let stream = error::at(Site::routine(c"fprintf"), || find_stream(stream));
    let format = caller.read_string(format, u64::MAX).await;
    let mut parser = Parser { rest: &format, next_argument: 0, argument_count: 0 };
    let parts: Vec<Part> = std::iter::from_fn(|| parser.part()).collect();
    let mut values = vec![0u64; parser.argument_count];
    caller.read(&[Piece { device: arguments, host: values.as_mut_ptr() as u64, size: 8 * values.len() as u64 }]).await;

    let (mut output, mut counts) = (Vec::new(), Vec::new());
    for part in &parts {
        let conversion = match part {
            Part::Text(text) => {
                output.extend_from_slice(text);
                continue;
            }
            Part::Conversion(conversion) => conversion,
        };
        let (bits, limit) = (values[conversion.argument], conversion.precision(&values).try_into().unwrap_or(u64::MAX));
        match conversion.letter {
            b'n' => counts.push((output.len() as u64, bits, conversion.integer_size())),
            b's' if bits != 0 && conversion.length.is_empty() => {
                let text = [caller.read_string(bits, limit).await, vec![0]].concat();
                conversion.format(&values, Value::string(&text), &mut output);
            }
            b's' if bits != 0 => {
                conversion.format(&values, Value::string(&read_wide_string(caller, bits, limit).await), &mut output)
            }
            letter if b"aefg".contains(&letter.to_ascii_lowercase()) => {
                conversion.format(&values, Value::Real(f64::from_bits(bits)), &mut output);
            }
            _ => conversion.format(&values, Value::Integer(bits), &mut output),
        }
    }
    // SAFETY: the stream is the C library's own, and `output` is as long as it is told.
    let written = unsafe { libc::fwrite(output.as_ptr().cast(), 1, output.len(), stream) };
    let counts = counts.iter().map(|(count, device, size)| Piece {
        device: *device,
        host: std::ptr::from_ref(count) as u64,
        size: *size,
    });
    caller.finish(&counts.collect::<Vec<_>>(), if written == output.len() { written as u64 } else { u64::MAX }).await;
}
