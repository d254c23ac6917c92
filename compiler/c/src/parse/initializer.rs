//! Initializers (C17 6.7.9).
//!
//! A braced list becomes a flat list of parts. A stack of [`Cursor`]s, one for each aggregate that has been entered by a
//! designator or by brace elision, says which subobject the next value is for.

use ferry_preprocessor::{Punct, Symbol, Token, TokenKind};
use ferry_source::Span;
use rustc_hash::FxHashMap;

use super::{Parse, Parser};
use crate::check::Purpose;
use crate::tree::*;
use crate::types::{BitField, Length, RecordId, Type, TypeKind};
use crate::{limits, warnings};

const MOST_SHARED_NUMBERS: usize = 4096;

#[derive(Clone, Copy)]
struct Subobject {
    ty: Type,
    offset: u64,
    bits: Option<BitField>,
}

struct Cursor {
    aggregate: Subobject,
    /// Of the element or field to initialize next.
    index: u64,
}

/// The elements of a `[low ... high]` after its first.
struct Repeat {
    stride: u64,
    count: u64,
}

#[derive(Default)]
struct Parts {
    parts: Vec<InitializerPart>,
    /// The end of all that has been initialized; only a subobject that starts below it can be overridden.
    end: u64,
    /// The member of each union that was last initialized.
    active_members: FxHashMap<(u64, RecordId), u64>,
    /// The numbers that have been seen, converted: a table of millions of bytes needs only 256 expressions.
    numbers: FxHashMap<(Symbol, Type), ExprId>,
}

impl Parser<'_> {
    /// initializer: assignment-expression | "{" (designation? initializer ",")* "}"
    ///
    /// Also gives `ty` with its length, if it is an array that had none.
    pub(crate) fn initializer(&mut self, ty: Type) -> Parse<(Type, Initializer)> {
        let span = self.peek().span;
        let types = self.types();
        let is_empty = self.at(Punct::LBrace) && self.peek_ahead(1).is(Punct::RBrace);
        if types.is_vla(ty) && !is_empty || !types.is_complete(ty) && !types.is_array(ty) {
            let problem = if types.is_vla(ty) { "variable-length" } else { "incomplete" };
            self.diagnostics.error(span, format!("the {problem} type {} cannot be initialized", self.unit.quoted(ty)));
            return self.initializer(Type::ERROR);
        }
        if !self.at(Punct::LBrace) {
            let value = self.assignment_expression()?;
            if let Some(length) = self.string_length_for(ty, value) {
                return Ok((self.with_length(ty, length, span)?, Initializer::Value(value)));
            }
            let value = match self.types().is_array(ty) && !self.type_of(value).is_error() {
                true => self
                    .invalid(span, "an array's initializer must be a list in braces, or a string of its element type"),
                false => self.convert_for(Purpose::Initialization, value, ty),
            };
            return Ok((self.with_length(ty, 1, span)?, Initializer::Value(value)));
        }
        let mut parts = Parts::default();
        let length = self.braced_initializer(Subobject { ty, offset: 0, bits: None }, &mut parts)?;
        let ty = self.with_length(ty, length, span)?;
        if self.current_function().is_some()
            && !self.in_static_initializer
            && self.types().size(ty).is_some_and(|size| parts.end > size)
            && !ty.is_error()
        {
            self.diagnostics.error(span, "only a static object's flexible array member can be initialized");
        }
        Ok(match parts.parts[..] {
            [InitializerPart::Value { value, .. }] if self.types().is_scalar(ty) => (ty, Initializer::Value(value)),
            [] if self.types().is_scalar(ty) => {
                let zero = self.int_constant(0, Type::INT, span);
                (ty, Initializer::Value(self.convert(zero, ty)))
            }
            _ => (ty, Initializer::Parts(parts.parts)),
        })
    }

    fn with_length(&mut self, ty: Type, length: u64, span: Span) -> Parse<Type> {
        let TypeKind::Array(element, Length::Unknown) = self.types().kind(ty) else { return Ok(ty) };
        let completed = self.unit.types.array_of(element, Length::Fixed(length));
        self.check_type_limits(completed, span).map(|()| completed)
    }

    /// The length of `value`, if it is a string that can initialize an array of this type.
    fn string_length_for(&self, ty: Type, value: ExprId) -> Option<u64> {
        let types = self.types();
        let (ExprKind::String(_), TypeKind::Array(element, room)) = (&self.unit[value].kind, types.kind(ty)) else {
            return None;
        };
        let TypeKind::Array(unit, Length::Fixed(length)) = types.kind(self.type_of(value)) else { return None };
        if !types.is_integer(element) || types.is_bool(element) || types.size(element) != types.size(unit) {
            return None;
        }
        if matches!(room, Length::Fixed(room) if length - 1 > room) {
            let message = format!("this string is too long for {}", self.unit.quoted(ty));
            self.diagnostics.warn(warnings::EXCESS_INITIALIZERS, self.span_of(value), message);
        }
        Some(length)
    }

    /// Gives the number of elements that were initialized, if the object is an array.
    fn braced_initializer(&mut self, object: Subobject, parts: &mut Parts) -> Parse<u64> {
        let open = self.expect(Punct::LBrace)?;
        if matches!(self.types().kind(object.ty), TypeKind::Vector(..)) {
            return Err(self.syntax_error(open, "operations on vector types are not supported"));
        }
        if object.offset < parts.end && object.bits.is_none() {
            parts
                .parts
                .push(InitializerPart::Zero { offset: object.offset, size: self.types().size(object.ty).unwrap_or(0) });
        }
        let mut cursors = vec![Cursor { aggregate: object, index: 0 }];
        let (mut length, mut has_excess) = (0, false);
        while !self.at(Punct::RBrace) {
            let span = self.peek().span;
            let repeats = self.designation(&mut cursors, parts)?;
            let first_part = parts.parts.len();
            match self.nested(|this| this.list_item(&mut cursors, parts))? {
                Some(string_length) => length = length.max(string_length),
                None if std::mem::replace(&mut has_excess, true) => {}
                None => {
                    let message = format!("there are more initializers than {} can hold", self.unit.quoted(object.ty));
                    self.diagnostics.warn(warnings::EXCESS_INITIALIZERS, span, message);
                }
            }
            self.repeat(parts, first_part, &repeats, span)?;
            for (depth, repeat) in repeats {
                if let Some(cursor) = cursors.get_mut(depth) {
                    cursor.index += repeat.count;
                }
            }
            length = length.max(cursors[0].index.saturating_add(u64::from(cursors.len() > 1)));
            if !self.eat(Punct::Comma) {
                break;
            }
        }
        self.expect(Punct::RBrace)?;
        Ok(length)
    }

    /// Parses one initializer, for the next subobject that can take it. Gives `None` if there is none left, and
    /// otherwise the length of a string that filled the whole object, or zero.
    fn list_item(&mut self, cursors: &mut Vec<Cursor>, parts: &mut Parts) -> Parse<Option<u64>> {
        if self.at(Punct::LBrace) {
            let Some(target) = self.next_subobject(cursors, parts) else {
                return self.initializer(Type::ERROR).map(|_| None);
            };
            self.braced_initializer(target, parts)?;
            self.step_past(cursors);
            return Ok(Some(0));
        }
        if self.lone_number(cursors, parts) {
            return Ok(Some(0));
        }
        let value = self.assignment_expression()?;
        if let [Cursor { aggregate, index: index @ 0 }] = &mut cursors[..]
            && let Some(length) = self.string_length_for(aggregate.ty, value)
        {
            self.push_string(*aggregate, value, parts);
            *index = self.types().size(aggregate.ty).unwrap_or(length);
            return Ok(Some(length));
        }
        loop {
            let Some(target) = self.next_subobject(cursors, parts) else { return Ok(None) };
            let types = self.types();
            let is_aggregate = types.is_array(target.ty) || types.record_id(target.ty).is_some();
            if self.string_length_for(target.ty, value).is_some() {
                self.push_string(target, value, parts);
            } else if !is_aggregate
                || !types.is_array(target.ty) && types.compatible_unqualified(target.ty, self.type_of(value))
            {
                let value = self.convert_for(Purpose::Initialization, value, target.ty);
                parts.push(
                    InitializerPart::Value { offset: target.offset, ty: target.ty, bits: target.bits, value },
                    self,
                );
            } else if types.size(target.ty) == Some(0) {
                self.diagnostics.warn(
                    warnings::EXCESS_INITIALIZERS,
                    self.span_of(value),
                    "this initializes an empty object",
                );
            } else {
                cursors.push(Cursor { aggregate: target, index: 0 });
                continue;
            }
            self.step_past(cursors);
            return Ok(Some(0));
        }
    }

    /// Takes an initializer that is only a number, if it is for an arithmetic subobject.
    fn lone_number(&mut self, cursors: &mut Vec<Cursor>, parts: &mut Parts) -> bool {
        let token = self.peek();
        let is_lone = token.kind == TokenKind::Number && self.peek_ahead(1).is(Punct::Comma);
        let target = is_lone.then(|| self.next_subobject(cursors, parts)).flatten();
        let Some(Subobject { ty, offset, bits }) = target.filter(|target| self.types().is_arithmetic(target.ty)) else {
            return false;
        };
        let value = if let Some(&value) = parts.numbers.get(&(token.symbol, ty)) {
            self.advance();
            value
        } else {
            let number = self.number();
            self.convert_for(Purpose::Initialization, number, ty)
        };
        if parts.numbers.len() < MOST_SHARED_NUMBERS {
            parts.numbers.insert((token.symbol, ty), value);
        }
        parts.push(InitializerPart::Value { offset, ty, bits, value }, self);
        self.step_past(cursors);
        true
    }

    fn push_string(&self, target: Subobject, value: ExprId, parts: &mut Parts) {
        let ty = if self.types().is_complete(target.ty) { target.ty } else { self.type_of(value) };
        parts.push(InitializerPart::Value { offset: target.offset, ty, bits: None, value }, self);
    }

    /// Leaves the aggregates that are full, and gives the subobject that the innermost cursor is then at.
    fn next_subobject(&self, cursors: &mut Vec<Cursor>, parts: &mut Parts) -> Option<Subobject> {
        loop {
            if let Some(subobject) = self.subobject_at(cursors.last_mut()?, parts) {
                return Some(subobject);
            }
            if cursors.len() == 1 {
                return None;
            }
            cursors.pop();
            self.step_past(cursors);
        }
    }

    fn step_past(&self, cursors: &mut [Cursor]) {
        let Some(cursor) = cursors.last_mut() else { return };
        cursor.index = match self.types().record_id(cursor.aggregate.ty).map(|id| &self.types().records[id]) {
            Some(record) if record.is_union => record.fields.len() as u64,
            _ => cursor.index + 1,
        };
    }

    fn subobject_at(&self, cursor: &mut Cursor, parts: &mut Parts) -> Option<Subobject> {
        let (types, Subobject { ty, offset, .. }) = (self.types(), cursor.aggregate);
        match types.kind(ty) {
            TypeKind::Array(_, Length::Fixed(length)) if cursor.index >= length => None,
            TypeKind::Array(element, _) => {
                let offset = cursor.index.checked_mul(types.size(element)?)?.checked_add(offset)?;
                (offset <= crate::types::MAX_OBJECT_SIZE).then_some(Subobject { ty: element, offset, bits: None })
            }
            TypeKind::Record(id) => {
                let record = &types.records[id];
                while record.fields.get(cursor.index as usize)?.is_padding() {
                    cursor.index += 1;
                }
                let previous =
                    if record.is_union { parts.active_members.insert((offset, id), cursor.index) } else { None };
                if previous.is_some_and(|previous| previous != cursor.index) {
                    parts.parts.push(InitializerPart::Zero { offset, size: record.size });
                }
                let field = &record.fields[cursor.index as usize];
                Some(Subobject { ty: field.ty, offset: offset + field.offset, bits: field.bits })
            }
            TypeKind::Error => Some(cursor.aggregate),
            _ => (cursor.index == 0).then_some(cursor.aggregate),
        }
    }

    /// designation: ("[" constant ("..." constant)? "]" | "." identifier)+ "="? | identifier ":"
    ///
    /// Moves the cursors there. Gives each range, with the depth of its cursor.
    fn designation(&mut self, cursors: &mut Vec<Cursor>, parts: &mut Parts) -> Parse<Vec<(usize, Repeat)>> {
        let mut repeats = Vec::new();
        if self.is_name(self.peek()) && self.peek_ahead(1).is(Punct::Colon) {
            let name = self.advance();
            self.advance();
            cursors.truncate(1);
            return self.designate_member(name, cursors, parts).map(|()| repeats);
        }
        if !self.at(Punct::LBracket) && !self.at(Punct::Dot) {
            return Ok(repeats);
        }
        cursors.truncate(1);
        loop {
            if self.eat(Punct::Dot) {
                let name = self.identifier()?;
                self.designate_member(name, cursors, parts)?;
            } else if let Some(repeat) = self.designate_element(cursors)? {
                repeats.push((cursors.len() - 1, repeat));
            }
            if !self.at(Punct::LBracket) && !self.at(Punct::Dot) {
                self.eat(Punct::Eq);
                return Ok(repeats);
            }
            self.enter_subobject(cursors, parts)?;
        }
    }

    fn enter_subobject(&self, cursors: &mut Vec<Cursor>, parts: &mut Parts) -> Parse<()> {
        let aggregate = cursors.last_mut().and_then(|cursor| self.subobject_at(cursor, parts));
        let aggregate =
            aggregate.ok_or_else(|| self.syntax_error(self.previous_span, "this designates nothing in the object"))?;
        cursors.push(Cursor { aggregate, index: 0 });
        Ok(())
    }

    fn designate_member(&mut self, name: Token, cursors: &mut Vec<Cursor>, parts: &mut Parts) -> Parse<()> {
        while let Some(cursor) = cursors.last_mut().filter(|cursor| !cursor.aggregate.ty.is_error()) {
            let ty = cursor.aggregate.ty;
            let Some(record) = self.types().record_id(ty) else {
                return Err(
                    self.syntax_error(name.span, format!("{} has no members to designate", self.unit.quoted(ty)))
                );
            };
            let index = self.find_member(ty, record, name.symbol, name.span).ok_or(super::Reported)?;
            cursor.index = index.into();
            if self.types().field(record, index).name.is_some() {
                break;
            }
            self.enter_subobject(cursors, parts)?;
        }
        Ok(())
    }

    fn designate_element(&mut self, cursors: &mut [Cursor]) -> Parse<Option<Repeat>> {
        let span = self.expect(Punct::LBracket)?;
        let low = self.constant_expression("a designator's index")?.unwrap_or(0);
        let high = if self.eat(Punct::Ellipsis) {
            self.constant_expression("a designator's index")?.unwrap_or(low)
        } else {
            low
        };
        let span = span.to(self.expect(Punct::RBracket)?);
        let Some(cursor) = cursors.last_mut().filter(|cursor| !cursor.aggregate.ty.is_error()) else { return Ok(None) };
        let ty = cursor.aggregate.ty;
        let TypeKind::Array(element, length) = self.types().kind(ty) else {
            return Err(self.syntax_error(span, format!("{} has no elements to designate", self.unit.quoted(ty))));
        };
        let stride = self.types().size(element).unwrap_or(0);
        let bound =
            if let Length::Fixed(length) = length { length } else { crate::types::MAX_OBJECT_SIZE / 2 / stride.max(1) };
        if low < 0 || low > high || high >= bound.into() {
            return Err(self.syntax_error(span, format!("this designator is outside {}", self.unit.quoted(ty))));
        }
        cursor.index = low as u64;
        Ok((low < high).then_some(Repeat { stride, count: (high - low) as u64 }))
    }

    /// Copies the parts from `first` on to the other elements of each range.
    fn repeat(&self, parts: &mut Parts, first: usize, repeats: &[(usize, Repeat)], span: Span) -> Parse<()> {
        for (_, Repeat { stride, count }) in repeats {
            let originals = first..parts.parts.len();
            if (originals.len() as u64).saturating_mul(*count) > limits::REPEATED_VALUES {
                return Err(
                    self.syntax_error(span, format!("this range repeats more than {} values", limits::REPEATED_VALUES))
                );
            }
            for copy in (1..=*count).take_while(|_| !originals.is_empty()) {
                for index in originals.clone() {
                    let mut part = parts.parts[index];
                    let (InitializerPart::Value { offset, .. } | InitializerPart::Zero { offset, .. }) = &mut part;
                    *offset += copy * stride;
                    parts.push(part, self);
                }
            }
        }
        Ok(())
    }
}

impl Parts {
    fn push(&mut self, part: InitializerPart, parser: &Parser) {
        self.end = self.end.max(part.bytes(parser.types()).end);
        self.parts.push(part);
    }
}
