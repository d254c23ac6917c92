//! An instruction's modifiers. A decoder takes those that it understands, and any left over are an error.

use super::Result;
use crate::ptx::types::{Space, Type};
use smallvec::SmallVec;

pub struct Opcode<'a> {
    pub name: &'a str,
    modifiers: SmallVec<[&'a str; 6]>,
}

impl<'a> Opcode<'a> {
    pub fn new(text: &'a str) -> Opcode<'a> {
        let mut parts = text.split('.');
        Opcode { name: parts.next().unwrap_or(text), modifiers: parts.collect() }
    }

    pub fn take<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (index, value) = self.modifiers.iter().enumerate().find_map(|(index, text)| Some((index, read(text)?)))?;
        self.modifiers.remove(index);
        Some(value)
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.optional(&[name]).is_some()
    }

    pub fn optional(&mut self, names: &[&str]) -> Option<&'a str> {
        self.take(|text| names.contains(&text).then_some(text))
    }

    pub fn required(&mut self, names: &[&str]) -> Result<&'a str> {
        self.optional(names).ok_or_else(|| format!("it needs one of the modifiers .{}", names.join(", .")))
    }

    pub fn space(&mut self) -> Space {
        self.take(Space::named).unwrap_or(Space::Generic)
    }

    pub fn any_type(&mut self) -> Result<Type> {
        self.take(Type::named).ok_or_else(|| "it lacks a type that the simulator knows".into())
    }

    /// The next type, which must be among `names`, separated by spaces.
    pub fn type_among(&mut self, names: &str) -> Result<Type> {
        let known = |text| names.split(' ').any(|name| name == text).then(|| Type::named(text)).flatten();
        self.take(known).ok_or_else(|| format!("its type must be one of {names}"))
    }

    pub fn has_float_type(&self) -> bool {
        self.modifiers.iter().filter_map(|text| Type::named(text)).any(Type::is_float)
    }

    pub fn finish(&self) -> Result {
        self.modifiers
            .first()
            .map_or(Ok(()), |text| Err(format!("the modifier .{text} is unknown or not allowed here")))
    }
}

pub const INTEGERS: &str = "u16 u32 u64 s16 s32 s64";
pub const VALUES: &str = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64";
