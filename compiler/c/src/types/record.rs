//! Structures and unions, laid out by the System V ABI with GCC's `packed`, `aligned` and `#pragma pack`.

use cranelift_entity::entity_impl;
use ferry_preprocessor::Symbol;
use ferry_source::Span;

use super::{MAX_OBJECT_SIZE, Type, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RecordId(u32);
entity_impl!(RecordId);

#[derive(Debug)]
pub(crate) struct Record {
    pub tag: Option<Symbol>,
    pub span: Span,
    pub is_union: bool,
    pub complete: bool,
    /// Zero-width bit-fields are left out.
    pub fields: Vec<Field>,
    pub size: u64,
    pub align: u32,
    pub has_const_member: bool,
    pub may_alias: bool,
    pub transparent: bool,
    pub(super) depth: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    /// `None` for an anonymous structure or union, and for a padding bit-field.
    pub name: Option<Symbol>,
    pub ty: Type,
    pub span: Span,
    /// In bytes; for a bit-field, of the bytes through which it is accessed.
    pub offset: u64,
    pub align: u32,
    pub bits: Option<BitField>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BitField {
    /// The position of its lowest bit among `bytes`.
    pub shift: u8,
    pub width: u8,
    /// How many bytes an access reads and writes.
    pub bytes: u8,
}

/// A member as it was written.
pub(crate) struct FieldDeclaration {
    pub name: Option<Symbol>,
    pub ty: Type,
    pub span: Span,
    pub width: Option<u8>,
    pub aligned: Option<u32>,
    pub packed: bool,
}

/// What a record's attributes and `#pragma pack` ask of its layout.
#[derive(Clone, Copy, Default)]
pub(crate) struct Packing {
    pub packed: bool,
    pub aligned: Option<u32>,
    pub max_field_align: Option<u32>,
}

impl Record {
    pub(crate) fn incomplete(tag: Option<Symbol>, span: Span, is_union: bool) -> Record {
        Record {
            tag,
            span,
            is_union,
            complete: false,
            fields: Vec::new(),
            size: 0,
            align: 1,
            has_const_member: false,
            may_alias: false,
            transparent: false,
            depth: 0,
        }
    }
}

impl Field {
    pub(crate) fn is_padding(&self) -> bool {
        self.name.is_none() && self.bits.is_some()
    }
}

impl Types {
    /// Lays a record out. Returns the members whose names were already taken.
    pub(crate) fn complete_record(
        &mut self,
        id: RecordId,
        declarations: &[FieldDeclaration],
        packing: Packing,
    ) -> Vec<(Symbol, Span)> {
        let is_union = self.records[id].is_union;
        let mut fields = Vec::with_capacity(declarations.len());
        let (mut end_bit, mut align) = (0u128, packing.aligned.unwrap_or(1));
        for declaration in declarations {
            let (start_bit, field_align) = self.place_field(declaration, if is_union { 0 } else { end_bit }, packing);
            let &FieldDeclaration { name, ty, span, width, .. } = declaration;
            let bits = width.map_or(u128::from(self.size(ty).unwrap_or(0)) * 8, u128::from);
            end_bit = end_bit.max(start_bit + bits);
            if name.is_some() || width.is_none() {
                align = align.max(field_align);
            }
            if width != Some(0) {
                let shift = (start_bit % 8) as u8;
                let bits = width.map(|width| BitField { shift, width, bytes: (shift + width).div_ceil(8) });
                fields.push(Field { name, ty, span, offset: (start_bit / 8) as u64, align: field_align, bits });
            }
        }
        let has_const_member = fields.iter().any(|field| self.contains_const(field.ty));
        let depth = fields.iter().filter(|field| !self.is_pointer(field.ty)).map(|field| self.depth(field.ty)).max();
        let size = end_bit.div_ceil(8).next_multiple_of(align.into()).min(u128::from(MAX_OBJECT_SIZE) + 1) as u64;
        self.widen_accesses(&mut fields, declarations, is_union, size);
        let record = &mut self.records[id];
        let depth = depth.unwrap_or(0) + 1;
        *record = Record { complete: true, fields, size, align, has_const_member, depth, ..*record };
        self.index_members(id)
    }

    /// Lets each bit-field be accessed as a whole object of its type, where that would touch no other memory location
    /// (C17 3.14): one aligned access is quicker than odd bytes.
    fn widen_accesses(&self, fields: &mut [Field], declarations: &[FieldDeclaration], is_union: bool, size: u64) {
        let is_bits = |declaration: &FieldDeclaration| declaration.width.is_some_and(|width| width > 0);
        let mut first = 0;
        for run in declarations.chunk_by(|a, b| is_bits(a) && is_bits(b)).filter(|run| run[0].width != Some(0)) {
            let next = first + run.len();
            let room = fields[first].offset..fields.get(next).filter(|_| !is_union).map_or(size, |field| field.offset);
            for field in &mut fields[first..next] {
                let (Some(bits), Some(unit @ 1..=8)) = (&mut field.bits, self.size(field.ty)) else { continue };
                let skipped = field.offset % unit;
                let start = field.offset - skipped;
                if start >= room.start && start + unit <= room.end && skipped + u64::from(bits.bytes) <= unit {
                    (field.offset, bits.shift, bits.bytes) = (start, bits.shift + 8 * skipped as u8, unit as u8);
                }
            }
            first = next;
        }
    }

    /// The bit at which a member starts, given the first free one, and its alignment.
    fn place_field(&self, field: &FieldDeclaration, free_bit: u128, packing: Packing) -> (u128, u32) {
        let natural = self.align(field.ty);
        let packed = field.packed || packing.packed;
        let capped = |align: u32| packing.max_field_align.map_or(align, |max| align.min(max));
        let align = capped(if packed { 1 } else { natural }.max(field.aligned.unwrap_or(1)));
        let aligned_to = |bit: u128, bytes: u32| bit.next_multiple_of(u128::from(bytes) * 8);
        let start = match field.width {
            None => aligned_to(free_bit, align),
            Some(0) => aligned_to(free_bit, natural.max(field.aligned.unwrap_or(1))),
            Some(width) => {
                let start = field.aligned.map_or(free_bit, |aligned| aligned_to(free_bit, capped(aligned)));
                let unit = u128::from(natural) * 8;
                let straddles = start % unit + u128::from(width) > self.bits(field.ty).into();
                let may_straddle = packed || packing.max_field_align.is_some();
                if straddles && !may_straddle { aligned_to(start, natural) } else { start }
            }
        };
        (start, align)
    }

    fn index_members(&mut self, id: RecordId) -> Vec<(Symbol, Span)> {
        let mut duplicates = Vec::new();
        let mut names = Vec::new();
        for (index, field) in self.records[id].fields.iter().enumerate() {
            self.collect_names(field, &mut names);
            for (name, span) in names.drain(..) {
                if self.members.insert((id, name), index as u32).is_some() {
                    duplicates.push((name, span));
                }
            }
        }
        duplicates
    }

    /// The names that a field brings into its record.
    pub(crate) fn collect_names(&self, field: &Field, names: &mut Vec<(Symbol, Span)>) {
        match (field.name, self.record_id(field.ty)) {
            (Some(name), _) => names.push((name, field.span)),
            (None, Some(inner)) => self.records[inner].fields.iter().for_each(|field| self.collect_names(field, names)),
            (None, None) => {}
        }
    }

    /// The index of the field that is called `name`, or of the anonymous one that holds it.
    pub(crate) fn find_field(&self, record: RecordId, name: Symbol) -> Option<u32> {
        self.members.get(&(record, name)).copied()
    }

    pub(crate) fn field(&self, record: RecordId, index: u32) -> &Field {
        &self.records[record].fields[index as usize]
    }

    /// Whether assigning to an object of this type would change something `const`.
    pub(crate) fn contains_const(&self, ty: Type) -> bool {
        let ty = self.innermost_element(ty);
        ty.is_const() || self.record_id(ty).is_some_and(|id| self.records[id].has_const_member)
    }
}
