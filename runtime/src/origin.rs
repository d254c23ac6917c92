//! Where in the source something came from, for messages.

use std::ffi::{CStr, c_char};
use std::fmt;
use std::ops::Range;

use ferry_abi::construct::Construct;

use crate::{host_memory, objects};

/// A string in the program's static data. A mapping may outlive the library that made it, so it is read with care.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Text(u64);

impl Text {
    pub const ABSENT: Text = Text(0);

    pub fn new(text: *const c_char) -> Text {
        Text(text as u64)
    }

    /// The bytes of a string of the directive that is being carried out, whose library is therefore loaded.
    pub fn while_in_use<'a>(self) -> &'a [u8] {
        host_memory::c_string(self.0)
    }

    pub fn is_absent(self) -> bool {
        self.0 == 0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(objects::static_string(self.0).as_deref().unwrap_or("?"))
    }
}

/// A directive's file and line, or an API routine's name and 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub file: Text,
    pub line: u32,
}

impl Site {
    pub fn of(construct: &Construct) -> Site {
        Site { file: Text::new(construct.file), line: construct.line }
    }

    pub fn routine(name: &'static CStr) -> Site {
        Site { file: Text::new(name.as_ptr()), line: 0 }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            0 => self.file.fmt(f),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

/// A variable as a directive names it. API routines give no name.
#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub text: Text,
    pub element_size: u64,
    /// The host address of element 0.
    pub base: u64,
}

impl Name {
    /// `'a[2:6]'` if the range is made of elements, and else the name with the bytes.
    pub fn section(&self, range: &Range<u64>) -> String {
        let (offset, size) = (range.start.wrapping_sub(self.base) as i64, range.end - range.start);
        let element = self.element_size as i64;
        if self.text.is_absent() {
            format!("the {size} bytes at {:#x}", range.start)
        } else if element > 0 && offset % element == 0 && size as i64 % element == 0 && size as i64 > element {
            format!("'{}[{}:{}]'", self.text, offset / element, size as i64 / element)
        } else {
            format!("'{}' ({size} bytes)", self.text)
        }
    }
}

/// What put a range in the map.
#[derive(Clone, Debug)]
pub enum Origin {
    Mapped(Site, Name),
    /// A device variable's name, and the `FILE:LINE` of its definition.
    Declared(Box<(String, String)>),
}

impl Origin {
    pub fn describe(&self, range: &Range<u64>) -> String {
        match self {
            Origin::Mapped(site, name) if site.line == 0 => format!("{}, mapped by {site}", name.section(range)),
            Origin::Mapped(site, name) => format!("{}, mapped at {site}", name.section(range)),
            Origin::Declared(names) => {
                format!("'{}' ({} bytes), declared at {}", names.0, range.end - range.start, names.1)
            }
        }
    }
}
