//! Entries for the types that something refers to.

use ferry_ir::debug::{Encoding, Member, Type, TypeId};
use gimli::write::{AttributeValue as Value, Expression, UnitEntryId};
use gimli::{DwAte, DwTag};
use rustc_hash::FxHashMap;

use super::unit::Unit;

pub type Lengths<'a> = FxHashMap<&'a str, Expression>;

impl Unit<'_> {
    pub fn set_type(&mut self, entry: UnitEntryId, ty: Option<TypeId>) {
        let (Some(id), Some(debug)) = (ty, &self.module.debug) else { return };
        let described = self.types[id].unwrap_or_else(|| {
            let described = self.add(self.root(), tag(&debug.types[id]));
            self.types[id] = Some(described);
            self.unfinished_types.push((id, described));
            described
        });
        self.set(entry, gimli::DW_AT_type, Value::UnitRef(described));
    }

    /// `lengths` says how to find the value of each hidden local of the function at hand.
    pub fn finish_types(&mut self, lengths: &Lengths) {
        let Some(debug) = &self.module.debug else { return };
        while let Some((id, entry)) = self.unfinished_types.pop() {
            self.describe(entry, &debug.types[id], lengths);
        }
    }

    fn describe(&mut self, entry: UnitEntryId, ty: &Type, lengths: &Lengths) {
        match ty {
            Type::Base { name, size, encoding } => {
                self.name_and_size(entry, Some(name), Some(*size));
                self.set(entry, gimli::DW_AT_encoding, Value::Encoding(base_encoding(*encoding)));
            }
            Type::Pointer(target) => {
                self.name_and_size(entry, None, Some(8));
                self.set_type(entry, *target);
            }
            Type::Const(ty) | Type::Volatile(ty) => self.set_type(entry, *ty),
            Type::Named { name, ty } => {
                self.name_and_size(entry, Some(name), None);
                self.set_type(entry, *ty);
            }
            Type::Array { element, count } => {
                self.set_type(entry, Some(*element));
                let range = self.add(entry, gimli::DW_TAG_subrange_type);
                count.iter().for_each(|&count| self.set(range, gimli::DW_AT_count, Value::Udata(count)));
            }
            Type::VariableArray { element, length } => {
                self.set_type(entry, Some(*element));
                let range = self.add(entry, gimli::DW_TAG_subrange_type);
                if let Some(count) = lengths.get(length.as_str()) {
                    self.set(range, gimli::DW_AT_count, Value::Exprloc(count.clone()));
                }
            }
            Type::Record { name, size, members, .. } => {
                self.name_and_size(entry, name.as_ref(), *size);
                if size.is_none() {
                    self.set(entry, gimli::DW_AT_declaration, Value::FlagPresent);
                }
                members.iter().for_each(|member| self.add_member(entry, member));
            }
            Type::Enum { name, size, values } => {
                self.name_and_size(entry, name.as_ref(), Some(*size));
                for (name, value) in values {
                    let enumerator = self.add(entry, gimli::DW_TAG_enumerator);
                    self.name_and_size(enumerator, Some(name), None);
                    self.set(enumerator, gimli::DW_AT_const_value, Value::Sdata(*value));
                }
            }
            Type::Function { result, params, variadic } => {
                self.set(entry, gimli::DW_AT_prototyped, Value::FlagPresent);
                self.set_type(entry, *result);
                for &ty in params {
                    let param = self.add(entry, gimli::DW_TAG_formal_parameter);
                    self.set_type(param, Some(ty));
                }
                if *variadic {
                    self.add(entry, gimli::DW_TAG_unspecified_parameters);
                }
            }
        }
    }

    fn name_and_size(&mut self, entry: UnitEntryId, name: Option<&String>, size: Option<u64>) {
        name.iter().for_each(|name| self.set_text(entry, gimli::DW_AT_name, name));
        size.iter().for_each(|&size| self.set(entry, gimli::DW_AT_byte_size, Value::Udata(size)));
    }

    fn add_member(&mut self, record: UnitEntryId, member: &Member) {
        let entry = self.add(record, gimli::DW_TAG_member);
        self.name_and_size(entry, member.name.as_ref(), None);
        self.set_type(entry, Some(member.ty));
        match member.bit_width {
            Some(width) => {
                self.set(entry, gimli::DW_AT_bit_size, Value::Udata(width.into()));
                self.set(entry, gimli::DW_AT_data_bit_offset, Value::Udata(member.bit_offset));
            }
            None => self.set(entry, gimli::DW_AT_data_member_location, Value::Udata(member.bit_offset / 8)),
        }
    }
}

fn tag(ty: &Type) -> DwTag {
    match ty {
        Type::Base { .. } => gimli::DW_TAG_base_type,
        Type::Pointer(_) => gimli::DW_TAG_pointer_type,
        Type::Const(_) => gimli::DW_TAG_const_type,
        Type::Volatile(_) => gimli::DW_TAG_volatile_type,
        Type::Named { .. } => gimli::DW_TAG_typedef,
        Type::Array { .. } | Type::VariableArray { .. } => gimli::DW_TAG_array_type,
        Type::Record { union: true, .. } => gimli::DW_TAG_union_type,
        Type::Record { union: false, .. } => gimli::DW_TAG_structure_type,
        Type::Enum { .. } => gimli::DW_TAG_enumeration_type,
        Type::Function { .. } => gimli::DW_TAG_subroutine_type,
    }
}

fn base_encoding(encoding: Encoding) -> DwAte {
    match encoding {
        Encoding::Bool => gimli::DW_ATE_boolean,
        Encoding::Signed => gimli::DW_ATE_signed,
        Encoding::Unsigned => gimli::DW_ATE_unsigned,
        Encoding::SignedChar => gimli::DW_ATE_signed_char,
        Encoding::UnsignedChar => gimli::DW_ATE_unsigned_char,
        Encoding::Float => gimli::DW_ATE_float,
        Encoding::Complex => gimli::DW_ATE_complex_float,
    }
}
