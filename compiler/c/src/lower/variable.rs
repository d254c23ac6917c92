//! Where variables live, and how automatic ones are declared and initialized.

use ferry_ir::{self as ir, Op};
use rustc_hash::FxHashMap;

use super::{Lowering, Place, Value};
use crate::tree::*;

/// An initializer with more constant parts than this is copied from static data.
const MOST_PARTS_STORED: usize = 32;

impl<'a> Lowering<'a> {
    /// A local variable gets its slot when it is first asked for.
    pub(crate) fn variable_place(&mut self, variable: VarId) -> Place {
        if let Some(&place) = self.frame.places.get(&variable) {
            return place;
        }
        let (Var { ty, .. }, align) = (&self.unit[variable], self.unit.var_align(variable));
        if !self.unit[variable].is_local() {
            let address = self.symbol_address(Entity::Var(variable));
            return Place { align, ..self.place_at(address, *ty) };
        }
        let address = self.b.slot(self.types.size(*ty).unwrap_or(0), self.storage_align(variable));
        let place = Place { align, ..self.place_at(address, *ty) };
        self.override_place(variable, Some(place));
        place
    }

    fn name_slot(&mut self, variable: VarId, place: Place) {
        if let Some(ir::Constant::Slot(slot)) = self.b.body.as_constant(place.address)
            && let Some(name) = self.unit[variable].name
        {
            let name = self.unit.name(name);
            self.b.body.slots[slot].variable.get_or_insert_with(|| name.into());
        }
    }

    /// Puts any variable, even a global one, somewhere else for the current function. Gives what was set before, to be
    /// passed back when the override ends.
    pub(crate) fn override_place(&mut self, variable: VarId, place: Option<Place>) -> Option<Place> {
        if let Some(place) = place.filter(|_| self.in_region) {
            self.name_slot(variable, place);
        }
        match place {
            Some(place) => self.frame.places.insert(variable, place),
            None => self.frame.places.remove(&variable),
        }
    }

    pub(super) fn declare(&mut self, variable: VarId, statement: StmtId) {
        let ty = self.unit[variable].ty;
        if !self.unit[variable].is_local() {
            if self.is_kept(Entity::Var(variable)) {
                self.symbol(Entity::Var(variable));
            }
            return;
        }
        if self.types.is_vla(ty) {
            if !self.calls_alloca_after(statement) {
                let saved = self.b.value(Op::StackSave, &[], ir::Type::Ptr);
                self.at_scope_exit(statement, move |this| this.b.effect(Op::StackRestore, &[saved]));
            }
            let (size, align) = (self.size_of(ty), self.unit.var_align(variable));
            let address = self.b.value(Op::Alloca { align: align.max(16) }, &[size], ir::Type::Ptr);
            self.override_place(variable, Some(Place { align, ..self.place_at(address, ty) }));
        }
        self.share_slot(variable);
        self.describe_local(variable);
        self.initialize_variable(variable);
        self.forget_value(variable);
        if let Some(&call) = self.unit.cleanups.get(&variable) {
            self.at_scope_exit(statement, move |this| this.discard(call));
        }
    }

    /// A variable without an initializer becomes indeterminate each time its declaration is reached (C17 6.2.4). Saying so
    /// keeps it from looking live all round a loop.
    fn forget_value(&mut self, variable: VarId) {
        let Var { ty, ref init, .. } = self.unit[variable];
        let is_plain = self.types.is_scalar(ty) && !self.types.is_complex(ty) && !ty.is_volatile() && !ty.is_atomic();
        if self.options.optimize && init.is_none() && is_plain {
            let (place, anything) =
                (self.variable_place(variable), self.b.body.constant(self.ir_type(ty), ir::Constant::Undefined));
            self.store(place, Value::Scalar(anything));
        }
    }

    /// What `alloca` gives lasts until the function returns, so a scope that calls it cannot give its stack back.
    fn calls_alloca_after(&self, statement: StmtId) -> bool {
        let allocas = &self.unit.allocas;
        let next = allocas.get(allocas.partition_point(|&position| position <= statement));
        next.is_some_and(|&position| Some(position) <= self.frame.scope_end)
    }

    /// The alignment to give a variable's storage. The ABI promises more of large arrays than their type does.
    pub(super) fn storage_align(&self, variable: VarId) -> u32 {
        let ty = self.unit[variable].ty;
        let is_large_array = self.types.is_array(ty) && self.types.size(ty) >= Some(16);
        self.unit.var_align(variable).max(if is_large_array { 16 } else { 1 })
    }

    pub(super) fn initialize_variable(&mut self, variable: VarId) {
        let Var { init: Some(init), address_taken, .. } = &self.unit[variable] else { return };
        let place = self.variable_place(variable);
        match *init {
            Initializer::Value(value) if !address_taken => self.evaluate_into(place, value),
            _ => self.initialize(place, init),
        }
    }

    /// Initializing is not an atomic operation (C17 7.17.2.1).
    pub(crate) fn initialize(&mut self, place: Place, init: &'a Initializer) {
        match init {
            Initializer::Value(value) => {
                let loaded = self.initial_value(*value);
                self.store_initial(place, loaded);
            }
            Initializer::Parts(parts)
                if parts.len() > MOST_PARTS_STORED && self.unit.first_non_constant(init).is_none() =>
            {
                let (image, size) = (self.constant_image(place.ty, init), self.size_of(place.ty));
                self.copy(place, image, size);
            }
            Initializer::Parts(parts) => self.store_parts(place, parts),
        }
    }

    /// Evaluates a value straight into a new object that it cannot refer to.
    pub(super) fn evaluate_into(&mut self, place: Place, value: ExprId) {
        let is_plain_record = self.types.record_id(place.ty).is_some() && !place.ty.is_volatile();
        match self.unit[value].kind {
            ExprKind::Call { callee, ref arguments } if is_plain_record => {
                self.call(value, callee, arguments, Some(place));
            }
            _ => {
                let loaded = self.initial_value(value);
                self.store_initial(place, loaded);
            }
        }
    }

    fn initial_value(&mut self, value: ExprId) -> Value {
        match self.unit[value].kind {
            ExprKind::String(_) => Value::Aggregate(self.place(value)),
            _ => self.value(value),
        }
    }

    fn store_initial(&mut self, place: Place, value: Value) {
        let place = Place { ty: place.ty.without_atomic(), ..place };
        match value {
            Value::Aggregate(string) if self.types.is_array(place.ty) => {
                let room = self.types.size(place.ty).unwrap_or(0);
                let length = self.types.size(string.ty).unwrap_or(0).min(room);
                let (copied, cleared) = (self.size_constant(length), self.size_constant(room - length));
                self.copy(place, string, copied);
                let rest = self.part_of(place, length, place.ty);
                self.clear(rest, cleared);
            }
            _ => {
                self.store(place, value);
            }
        }
    }

    fn store_parts(&mut self, whole: Place, parts: &[InitializerPart]) {
        let covered = parts.iter().try_fold(0, |end, part| {
            let bytes = part.bytes(self.types);
            (bytes.start == end && matches!(part, InitializerPart::Value { bits: None, .. })).then_some(bytes.end)
        });
        if covered.is_none() || covered != self.types.size(whole.ty) {
            let size = self.size_of(whole.ty);
            self.clear(whole, size);
        }
        let mut evaluated = FxHashMap::default();
        for part in parts {
            match *part {
                InitializerPart::Zero { offset, size } => {
                    let (place, size) = (self.part_of(whole, offset, whole.ty), self.size_constant(size));
                    self.clear(place, size);
                }
                InitializerPart::Value { offset, ty, bits, value } => {
                    let value = *evaluated.entry(value).or_insert_with(|| self.initial_value(value));
                    // The part may be within a union.
                    let place = Place { bits, punned: true, ..self.part_of(whole, offset, ty) };
                    self.store_initial(place, value);
                }
            }
        }
    }
}
