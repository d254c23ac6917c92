//! Places and values: what lvalues and other expressions lower to, and the loads and stores between them.

use ferry_ir::{self as ir, BinaryOp, Op, Ordering};

use super::Lowering;
use crate::types::{BitField, Qualifiers, RecordId, Type, TypeKind};

/// An object in memory. Its type says whether it is volatile or atomic.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub address: ir::Value,
    pub ty: Type,
    pub align: u32,
    pub bits: Option<BitField>,
    /// It may hold a value of another type, as a union's member does.
    pub punned: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Value {
    Void,
    /// A `_Bool` is an `I8` that is 0 or 1.
    Scalar(ir::Value),
    Complex(ir::Value, ir::Value),
    /// A structure, union or array, which is not copied until it is stored.
    Aggregate(Place),
}

impl Value {
    pub(crate) fn scalar(self) -> ir::Value {
        match self {
            Value::Scalar(value) => value,
            other => unreachable!("the type checker promised a scalar, not {other:?}"),
        }
    }
}

impl Place {
    fn is_volatile(&self) -> bool {
        self.ty.is_volatile()
    }
}

/// The alignment of an address that is `offset` bytes past one with `align`.
fn align_at(align: u32, offset: u64) -> u32 {
    1 << (u64::from(align) | offset).trailing_zeros()
}

/// One of the power-of-two runs of bytes in which a bit-field is accessed.
struct Piece {
    place: Place,
    ty: ir::Type,
    /// The field's bits in this piece: where they start in it, where in the field, and how many there are.
    shift: u32,
    position: u32,
    width: u32,
}

impl Lowering<'_> {
    /// The object of this type at an address that is aligned for it.
    pub(crate) fn place_at(&self, address: ir::Value, ty: Type) -> Place {
        Place { address, ty, align: self.types.align(ty), bits: None, punned: self.types.may_alias(ty) }
    }

    /// A new slot for an object of fixed size.
    pub(crate) fn temporary(&mut self, ty: Type) -> Place {
        let address = self.b.slot(self.types.size(ty).unwrap_or(0), self.types.align(ty));
        self.place_at(address, ty.unqualified())
    }

    /// The subobject of type `ty` that is `offset` bytes into `whole`.
    pub(crate) fn part_of(&mut self, whole: Place, offset: u64, ty: Type) -> Place {
        let address = self.b.offset(whole.address, offset);
        Place {
            address,
            ty,
            align: align_at(whole.align, offset),
            bits: None,
            punned: whole.punned || self.types.may_alias(ty),
        }
    }

    /// `ty` is the member's type, with the qualifiers of the whole.
    pub(crate) fn member_of(&mut self, whole: Place, record: RecordId, field: u32, ty: Type) -> Place {
        let field = self.types.field(record, field);
        let part = self.part_of(whole, field.offset, ty);
        Place { bits: field.bits, punned: part.punned || self.types.records[record].is_union, ..part }
    }

    pub(crate) fn complex_part_of(&mut self, whole: Place, imaginary: bool) -> Place {
        let part = self.types.float_kind(whole.ty).map_or(Type::ERROR, Type::float);
        let offset = if imaginary { self.types.size(part).unwrap_or(0) } else { 0 };
        self.part_of(whole, offset, part.with_scalar_qualifiers(whole.ty.qualifiers() & Qualifiers::VOLATILE))
    }

    /// Which accesses may overlap, by the rule of C17 6.5 paragraph 7. All pointers share a class, as do integers of one
    /// size.
    fn alias_class(&self, place: &Place) -> u16 {
        if place.punned || place.bits.is_some() || !self.options.strict_aliasing {
            return 0;
        }
        match self.ir_type(place.ty) {
            ir::Type::I8 => 0,
            other => other as u16,
        }
    }

    pub(crate) fn access(&self, place: &Place) -> ir::Access {
        let align = place.align.min(self.ir_type(place.ty).bytes());
        ir::Access { align, volatile: place.is_volatile(), alias_class: self.alias_class(place) }
    }

    pub(crate) fn load(&mut self, place: Place) -> Value {
        if place.ty.is_atomic() {
            return self.atomic_load(place, Ordering::SeqCst);
        }
        match (self.types.kind(place.ty), place.bits) {
            (TypeKind::Void, _) => Value::Void,
            (_, Some(bits)) => Value::Scalar(self.load_bits(place, bits)),
            (TypeKind::Complex(_), _) => {
                let [real, imag] = [false, true].map(|imaginary| {
                    let part = self.complex_part_of(place, imaginary);
                    self.load(part).scalar()
                });
                Value::Complex(real, imag)
            }
            _ if self.types.is_scalar(place.ty) => {
                Value::Scalar(self.b.value(Op::Load(self.access(&place)), &[place.address], self.ir_type(place.ty)))
            }
            _ if place.is_volatile() => Value::Aggregate(self.copy_to_temporary(place)),
            _ => Value::Aggregate(place),
        }
    }

    /// Gives the value that the object then has, which for a bit-field may differ.
    pub(crate) fn store(&mut self, place: Place, value: Value) -> Value {
        if place.ty.is_atomic() {
            self.atomic_store(place, value, Ordering::SeqCst);
            return value;
        }
        match (value, place.bits) {
            (Value::Void, _) => {}
            (Value::Scalar(value), Some(bits)) => return Value::Scalar(self.store_bits(place, bits, value)),
            (Value::Scalar(value), None) => self.b.effect(Op::Store(self.access(&place)), &[place.address, value]),
            (Value::Complex(real, imag), _) => {
                for (imaginary, value) in [(false, real), (true, imag)] {
                    let part = self.complex_part_of(place, imaginary);
                    self.store(part, Value::Scalar(value));
                }
            }
            (Value::Aggregate(source), _) => {
                let size = self.size_of(place.ty);
                self.copy(place, source, size);
                return if place.is_volatile() { value } else { Value::Aggregate(place) };
            }
        }
        value
    }

    pub(crate) fn copy(&mut self, to: Place, from: Place, bytes: ir::Value) {
        if self.b.body.as_bits(bytes) != Some(0) {
            let volatile = to.is_volatile() || from.is_volatile();
            self.b.effect(
                Op::Copy { align: to.align.min(from.align), may_overlap: false, volatile },
                &[to.address, from.address, bytes],
            );
        }
    }

    pub(crate) fn clear(&mut self, place: Place, bytes: ir::Value) {
        if self.b.body.as_bits(bytes) != Some(0) {
            let zero = self.b.int(ir::Type::I8, 0);
            self.b
                .effect(Op::Fill { align: place.align, volatile: place.is_volatile() }, &[place.address, zero, bytes]);
        }
    }

    pub(crate) fn copy_to_temporary(&mut self, place: Place) -> Place {
        let (copy, size) = (self.temporary(place.ty), self.size_of(place.ty));
        self.copy(copy, place, size);
        copy
    }

    /// A place that holds the value, aligned for its type.
    pub(crate) fn spill(&mut self, value: Value, ty: Type) -> Place {
        match value {
            Value::Aggregate(place) if place.align >= self.types.align(self.types.plain(ty)) => place,
            _ => {
                let place = self.temporary(self.types.plain(ty));
                self.store(place, value);
                place
            }
        }
    }

    fn pieces(&mut self, place: Place, bits: BitField) -> smallvec::SmallVec<[Piece; 2]> {
        let (first, end) = (u32::from(bits.shift), u32::from(bits.shift) + u32::from(bits.width));
        let mut pieces = smallvec::SmallVec::new();
        let mut offset = 0;
        while offset < u32::from(bits.bytes) {
            let bytes = (1 << (u32::from(bits.bytes) - offset).ilog2()).min(8);
            let (low, high) = (first.max(offset * 8), end.min((offset + bytes) * 8));
            let part = self.part_of(place, offset.into(), place.ty);
            let ty = ir::Type::int_of_bytes(bytes.into()).unwrap_or(ir::Type::I8);
            pieces.push(Piece { place: part, ty, shift: low - offset * 8, position: low - first, width: high - low });
            offset += bytes;
        }
        pieces
    }

    fn piece_access(piece: &Piece) -> ir::Access {
        ir::Access {
            align: piece.place.align.min(piece.ty.bytes()),
            volatile: piece.place.is_volatile(),
            alias_class: 0,
        }
    }

    fn shift_by(&mut self, op: BinaryOp, value: ir::Value, count: u32) -> ir::Value {
        if count == 0 { value } else { self.b.binary_imm(op, value, count.into()) }
    }

    /// Keeps the low `width` bits of `value`, and extends them as the type's sign says.
    fn narrow(&mut self, value: ir::Value, width: u8, ty: Type) -> ir::Value {
        let unused = self.b.ty(value).bits() - u32::from(width);
        if unused > 0 && !self.types.is_signed(ty) {
            return self.b.binary_imm(BinaryOp::And, value, (u128::MAX >> (128 - width)) as i128);
        }
        let high = self.shift_by(BinaryOp::Shl, value, unused);
        self.shift_by(BinaryOp::AShr, high, unused)
    }

    fn load_bits(&mut self, place: Place, bits: BitField) -> ir::Value {
        let ty = self.ir_type(place.ty);
        let mut gathered = None;
        for piece in self.pieces(place, bits) {
            let word = self.b.value(Op::Load(Self::piece_access(&piece)), &[piece.place.address], piece.ty);
            let low = self.shift_by(BinaryOp::LShr, word, piece.shift);
            let resized = self.b.resize(low, ty, false);
            let placed = self.shift_by(BinaryOp::Shl, resized, piece.position);
            gathered = Some(gathered.map_or(placed, |earlier| self.b.binary(BinaryOp::Or, earlier, placed)));
        }
        let gathered = gathered.unwrap_or_else(|| self.b.int(ty, 0));
        self.narrow(gathered, bits.width, place.ty)
    }

    fn store_bits(&mut self, place: Place, bits: BitField, value: ir::Value) -> ir::Value {
        for piece in self.pieces(place, bits) {
            let access = Self::piece_access(&piece);
            let low = self.shift_by(BinaryOp::LShr, value, piece.position);
            let resized = self.b.resize(low, piece.ty, false);
            let mut word = self.shift_by(BinaryOp::Shl, resized, piece.shift);
            if piece.width < piece.ty.bits() {
                let mask = ((1 << piece.width) - 1) << piece.shift;
                let old = self.b.value(Op::Load(access), &[piece.place.address], piece.ty);
                let (kept, new) =
                    (self.b.binary_imm(BinaryOp::And, old, !mask), self.b.binary_imm(BinaryOp::And, word, mask));
                word = self.b.binary(BinaryOp::Or, kept, new);
            }
            self.b.effect(Op::Store(access), &[piece.place.address, word]);
        }
        self.narrow(value, bits.width, place.ty)
    }
}
