//! The bytes of objects with static storage.

use std::collections::BTreeMap;
use std::ops::Range;

use ferry_ir as ir;

use super::{Lowering, Place};
use crate::constant::{Base, Constant};
use crate::tree::*;
use crate::types::{BitField, Type};
use crate::{grow_stack, limits};

/// An object's contents. It is zero past the end of `bytes`.
#[derive(Default)]
struct Image {
    bytes: Vec<u8>,
    pointers: BTreeMap<u64, ir::DataPointer>,
    too_large: bool,
}

impl Image {
    fn clear(&mut self, range: Range<u64>) {
        let length = self.bytes.len() as u64;
        self.bytes[range.start.min(length) as usize..range.end.min(length) as usize].fill(0);
        while let Some((&offset, _)) = self.pointers.range(range.start.saturating_sub(7)..range.end).next() {
            self.pointers.remove(&offset);
        }
    }

    fn room(&mut self, offset: u64, length: usize) -> Option<&mut [u8]> {
        let end = offset.saturating_add(length as u64);
        self.too_large |= end > limits::INITIALIZED_BYTES;
        if self.too_large {
            return None;
        }
        self.bytes.resize(self.bytes.len().max(end as usize), 0);
        Some(&mut self.bytes[offset as usize..end as usize])
    }

    /// Into bytes that are clear.
    fn write(&mut self, offset: u64, bytes: &[u8]) {
        if bytes.iter().any(|&byte| byte != 0)
            && let Some(room) = self.room(offset, bytes.len())
        {
            room.copy_from_slice(bytes);
        }
    }

    fn write_bits(&mut self, offset: u64, bits: BitField, value: i128) {
        let Some(room) = self.room(offset, bits.bytes.into()) else { return };
        for bit in 0..usize::from(bits.width) {
            let position = usize::from(bits.shift) + bit;
            let byte = &mut room[position / 8];
            *byte = *byte & !(1 << (position % 8)) | ((value >> bit) as u8 & 1) << (position % 8);
        }
    }
}

impl Lowering<'_> {
    /// The contents of an object, and its size, which a flexible array member's initializer may add to.
    pub(super) fn contents(&mut self, ty: Type, init: Option<&Initializer>) -> (ir::Contents, u64) {
        let mut image = Image::default();
        let mut size = self.types.size(ty).unwrap_or(0);
        if let Some(init) = init {
            self.write_initializer(&mut image, 0, ty, init);
            if let Initializer::Parts(parts) = init {
                size = parts.iter().fold(size, |size, part| size.max(part.bytes(self.types).end));
            }
            if let Some(value) = init.values().next().filter(|_| image.too_large) {
                let message = format!("an object cannot have data past its first {} bytes", limits::INITIALIZED_BYTES);
                self.diagnostics.error(self.unit[value].span, message);
            }
        }
        (ir::Contents::Data { bytes: image.bytes, pointers: image.pointers.into_values().collect() }, size)
    }

    /// An unnamed, read-only object with this constant initializer.
    pub(super) fn constant_image(&mut self, ty: Type, init: &Initializer) -> Place {
        let (contents, size) = self.contents(ty, Some(init));
        let global = self.anonymous_constant("init", contents, size, self.types.align(ty));
        let address = self.b.address_of(ir::SymbolId::Global(global));
        self.place_at(address, ty.unqualified())
    }

    fn write_initializer(&mut self, image: &mut Image, start: u64, ty: Type, init: &Initializer) {
        let parts = match init {
            Initializer::Value(value) => return self.write_value(image, start, ty, None, *value),
            Initializer::Parts(parts) => parts,
        };
        for part in parts {
            match *part {
                InitializerPart::Zero { offset, size } => image.clear(start + offset..start + offset + size),
                InitializerPart::Value { offset, ty, bits, value } => {
                    self.write_value(image, start + offset, ty, bits, value)
                }
            }
        }
    }

    fn write_value(&mut self, image: &mut Image, offset: u64, ty: Type, bits: Option<BitField>, value: ExprId) {
        let unit = self.unit;
        let size = self.types.size(ty).unwrap_or(0);
        if bits.is_none() && offset < image.bytes.len() as u64 {
            image.clear(offset..offset + size);
        }
        if let ExprKind::String(string) = unit[value].kind {
            let bytes = &unit.strings[string];
            return image.write(offset, &bytes[..bytes.len().min(size as usize)]);
        }
        if !self.types.is_scalar(ty)
            && let Some(init) = unit.constant_aggregate(value)
        {
            return grow_stack(|| self.write_initializer(image, offset, ty, init));
        }
        let size = size as usize;
        match (unit.evaluate(value), bits) {
            (Some(Constant::Int(value)), Some(bits)) => image.write_bits(offset, bits, value),
            (Some(Constant::Int(value)), None) => image.write(offset, &value.to_le_bytes()[..size]),
            (Some(Constant::Real(value)), None) => image.write(offset, &value.bits().to_le_bytes()[..size]),
            (Some(Constant::Complex(real, imag)), None) => {
                image.write(offset, &real.bits().to_le_bytes()[..size / 2]);
                image.write(offset + size as u64 / 2, &imag.bits().to_le_bytes()[..size / 2]);
            }
            (Some(Constant::Address(base, addend)), None) => {
                let target = match base {
                    Base::Entity(entity) => self.symbol(entity),
                    Base::String(string) => self.string_symbol(string),
                };
                image.room(offset, size);
                image.pointers.insert(offset, ir::DataPointer { offset, target, addend });
            }
            _ => self.diagnostics.error(unit[value].span, "this initializer is not a constant"),
        }
    }
}
