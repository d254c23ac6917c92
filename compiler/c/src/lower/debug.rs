//! Types and variables for the debugger, under `-g`.

use ferry_ir::{self as ir, debug};
use ferry_preprocessor::{Standard, Symbol};

use super::Lowering;
use crate::tree::*;
use crate::types::{Length, RecordId, Type, TypeKind};
use crate::{Options, grow_stack};

/// The end of a scope that is still open.
const OPEN: u32 = u32::MAX;

pub(super) fn empty_unit(options: &Options) -> debug::Unit {
    // The values of `DW_LANG_C89`, `DW_LANG_C99` and `DW_LANG_C11`.
    let language = match options.standard {
        Standard::C89 => 0x01,
        Standard::C99 => 0x0c,
        _ => 0x1d,
    };
    debug::Unit { language, ..debug::Unit::default() }
}

fn length_name(variable: VarId) -> String {
    format!(".length.{}", variable.as_u32())
}

impl Lowering<'_> {
    fn debug_variable(&mut self, variable: VarId) -> Option<debug::Variable> {
        let Var { name, ty, span, .. } = self.unit[variable];
        let name = match name {
            Some(name) => self.unit.name(name).to_owned(),
            None if ty == Type::ULONG && self.unit[variable].is_local() => length_name(variable),
            None => return None,
        };
        Some(debug::Variable { name, ty: self.debug_type(ty)?, loc: self.loc(span) })
    }

    pub(super) fn describe_global(&mut self, variable: VarId, global: ir::GlobalId) {
        if let Some(variable) = self.options.debug_info.then(|| self.debug_variable(variable)).flatten() {
            self.module.debug.get_or_insert_default().globals.push((global, variable));
        }
    }

    /// Makes a variable visible to the debugger, at its present place, from here to the end of the scope.
    pub(crate) fn describe_local(&mut self, id: VarId) {
        let is_wanted = self.options.debug_info && !self.options.optimize;
        let Some(variable) = is_wanted.then(|| self.debug_variable(id)).flatten() else { return };
        let address = self.variable_place(id).address;
        let indirect = !matches!(self.b.body.as_constant(address), Some(ir::Constant::Slot(_)));
        let holder = if indirect { self.b.slot(8, 8) } else { address };
        if indirect {
            self.b.store(holder, address);
        }
        if let (Some(ir::Constant::Slot(slot)), Some(function)) =
            (self.b.body.as_constant(holder), &mut self.b.body.debug)
        {
            let (parameter, lines) = (self.unit[id].storage == Storage::Parameter, (self.b.loc.line, OPEN));
            function.locals.push(debug::Local { variable, slot, indirect, parameter, lines });
        }
    }

    pub(super) fn described_locals(&self) -> usize {
        self.b.body.debug.as_ref().map_or(0, |function| function.locals.len())
    }

    /// The variables of a function's outermost block last as long as its parameters.
    pub(super) fn end_debug_scope(&mut self, first_local: usize) {
        if let Some(function) = self.b.body.debug.as_mut().filter(|_| self.frame.scope_end.is_some()) {
            for local in function.locals[first_local..].iter_mut().filter(|local| local.lines.1 == OPEN) {
                local.lines.1 = self.frame.last_line.max(local.lines.0);
            }
        }
    }

    pub(super) fn describe_function(&mut self, function: FunctionId) {
        let signature = self.types.signature(self.unit[function].ty).filter(|_| self.options.debug_info);
        let result = signature.and_then(|signature| self.debug_type(signature.result));
        if let Some(function) = &mut self.b.body.debug {
            function.result = result;
        }
    }

    /// `None` stands for `void`.
    fn debug_type(&mut self, ty: Type) -> Option<debug::TypeId> {
        if ty == Type::VOID {
            return None;
        }
        if let Some(&id) = self.debug_types.get(&ty) {
            return Some(id);
        }
        // It has its id before its parts, which may refer to it.
        let id = self.module.debug.get_or_insert_default().types.push(debug::Type::Pointer(None));
        // Each function has its own places for the lengths of variable arrays.
        if !self.types.is_variably_modified(ty) {
            self.debug_types.insert(ty, id);
        }
        let described = grow_stack(|| self.describe_type(ty));
        self.module.debug.get_or_insert_default().types[id] = described;
        Some(id)
    }

    fn describe_type(&mut self, ty: Type) -> debug::Type {
        use crate::types::Qualifiers;
        let (unit, types) = (self.unit, self.types);
        let text = |name: Option<Symbol>| name.map(|name| unit.name(name).to_owned());
        let without = |qualifier| {
            ty.unqualified()
                .with_scalar_qualifiers((ty.qualifiers() & (Qualifiers::CONST | Qualifiers::VOLATILE)) - qualifier)
        };
        if ty.is_const() {
            return debug::Type::Const(self.debug_type(without(Qualifiers::CONST)));
        } else if ty.is_volatile() {
            return debug::Type::Volatile(self.debug_type(ty.unqualified()));
        } else if let Some((name, alias)) = types.alias(ty).and_then(|alias| Some((text(alias.name)?, alias))) {
            return debug::Type::Named { name, ty: self.debug_type(alias.of.unqualified()) };
        }
        let size = types.size(ty).unwrap_or(0);
        let base = |name: &str, encoding| debug::Type::Base { name: name.to_owned(), size, encoding };
        match types.kind(ty) {
            TypeKind::Error | TypeKind::Void => debug::Type::Named { name: "void".to_owned(), ty: None },
            TypeKind::Int(kind) => base(
                kind.name(),
                match (size, types.is_signed(ty)) {
                    _ if types.is_bool(ty) => debug::Encoding::Bool,
                    (1, true) => debug::Encoding::SignedChar,
                    (1, false) => debug::Encoding::UnsignedChar,
                    (_, true) => debug::Encoding::Signed,
                    (_, false) => debug::Encoding::Unsigned,
                },
            ),
            TypeKind::Float(kind) => base(kind.name(), debug::Encoding::Float),
            TypeKind::Complex(kind) => base(&format!("complex {}", kind.name()), debug::Encoding::Complex),
            TypeKind::Enum(id) => {
                let values =
                    types.enums[id].constants.iter().map(|&(name, value)| (unit.name(name).to_owned(), value as i64));
                debug::Type::Enum { name: text(types.enums[id].tag), size, values: values.collect() }
            }
            TypeKind::Pointer(pointee) => debug::Type::Pointer(self.debug_type(pointee)),
            TypeKind::Array(element, Length::Fixed(count)) => self.describe_array(element, Some(count)),
            TypeKind::Array(element, Length::Variable(length)) if let Some(element) = self.debug_type(element) => {
                debug::Type::VariableArray { element, length: length_name(length) }
            }
            TypeKind::Array(element, _) => self.describe_array(element, None),
            TypeKind::Vector(element, _) => self.describe_array(element, types.size(element).map(|each| size / each)),
            TypeKind::Record(id) => {
                let record = &types.records[id];
                debug::Type::Record {
                    name: text(record.tag),
                    union: record.is_union,
                    size: types.size(ty),
                    members: self.describe_members(id),
                }
            }
            TypeKind::Function(_) => {
                let signature = types.signature(ty);
                let parameters = signature.iter().flat_map(|signature| &signature.parameters);
                debug::Type::Function {
                    params: parameters.filter_map(|&parameter| self.debug_type(parameter)).collect(),
                    result: signature.and_then(|signature| self.debug_type(signature.result)),
                    variadic: signature.is_some_and(|signature| signature.variadic),
                }
            }
        }
    }

    fn describe_array(&mut self, element: Type, count: Option<u64>) -> debug::Type {
        self.debug_type(element).map_or(debug::Type::Pointer(None), |element| debug::Type::Array { element, count })
    }

    fn describe_members(&mut self, record: RecordId) -> Vec<debug::Member> {
        let fields = self.types.records[record].fields.iter().filter(|field| !field.is_padding());
        let members = fields.filter_map(|field| {
            Some(debug::Member {
                name: field.name.map(|name| self.unit.name(name).to_owned()),
                ty: self.debug_type(field.ty)?,
                bit_offset: field.offset.saturating_mul(8) + field.bits.map_or(0, |bits| bits.shift.into()),
                bit_width: field.bits.map(|bits| bits.width.into()),
            })
        });
        members.collect()
    }
}
