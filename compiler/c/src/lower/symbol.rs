//! The module's functions and variables. Each is declared when it is first referred to, and defined later from a queue.

use std::borrow::Cow;
use std::collections::VecDeque;

use cranelift_entity::EntityRef;
use ferry_ir::{self as ir, SymbolId};
use ferry_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowering;
use crate::check::library;
use crate::directive;
use crate::tree::*;

pub(super) struct Symbols<'a> {
    of_entity: FxHashMap<Entity, SymbolId>,
    /// Several entities share a symbol if `asm` labels, `weakref` or `__builtin_` spellings, give them one name.
    by_name: FxHashMap<Cow<'a, str>, SymbolId>,
    definers: FxHashMap<Cow<'a, str>, Entity>,
    strings: FxHashMap<StringId, SymbolId>,
    pending: VecDeque<(Entity, SymbolId)>,
}

impl<'a> Symbols<'a> {
    pub(super) fn new(unit: &'a Unit) -> Symbols<'a> {
        let defined = unit.linked.iter().filter(|&&entity| unit.is_defined(entity));
        Symbols {
            of_entity: FxHashMap::default(),
            by_name: FxHashMap::default(),
            definers: defined.map(|&entity| (unit.link_name(entity), entity)).collect(),
            strings: FxHashMap::default(),
            pending: VecDeque::new(),
        }
    }
}

impl Unit {
    fn is_defined(&self, entity: Entity) -> bool {
        let has_definition = match entity {
            Entity::Var(variable) => self[variable].defined,
            Entity::Function(function) => self[function].definition.is_some(),
        };
        let attributes = self.attributes(entity);
        !attributes.has(Flags::WEAKREF) && (has_definition || attributes.rare().alias.is_some())
    }

    /// The name that the linker sees. One without linkage is made unique with a number.
    pub(crate) fn link_name(&self, entity: Entity) -> Cow<'_, str> {
        let attributes = self.attributes(entity);
        let referent = attributes.rare().alias.filter(|_| attributes.has(Flags::WEAKREF));
        match (referent.or(attributes.rare().asm_label), entity) {
            (Some(label), _) => Cow::Owned(self.text(label)),
            (None, Entity::Function(function)) => Cow::Borrowed(self.name(self[function].name)),
            (None, Entity::Var(variable)) => match self[variable] {
                Var { name: None, .. } => Cow::Owned(format!(".literal.{}", variable.index())),
                Var { linkage: Linkage::None, .. } => {
                    Cow::Owned(format!("{}.{}", self.var_name(variable), variable.index()))
                }
                _ => Cow::Borrowed(self.var_name(variable)),
            },
        }
    }

    fn linkage_and_span(&self, entity: Entity) -> (Linkage, Span) {
        match entity {
            Entity::Var(variable) => (self[variable].linkage, self[variable].span),
            Entity::Function(function) => (self[function].linkage, self[function].span),
        }
    }
}

const FUNCTION_ATTRIBUTES: [(Flags, ir::Attributes); 8] = [
    (Flags::NOINLINE, ir::Attributes::NO_INLINE),
    (Flags::ALWAYS_INLINE, ir::Attributes::ALWAYS_INLINE),
    (Flags::NORETURN, ir::Attributes::NO_RETURN),
    (Flags::RETURNS_TWICE, ir::Attributes::RETURNS_TWICE),
    (Flags::CONST, ir::Attributes::CONST),
    (Flags::PURE, ir::Attributes::PURE),
    (Flags::COLD, ir::Attributes::COLD),
    (Flags::MALLOC, ir::Attributes::MALLOC),
];

impl<'a> Lowering<'a> {
    /// Declares what must exist even if nothing refers to it.
    pub(super) fn declare_roots(&mut self) {
        let unit = self.unit;
        for &entity in unit.linked.iter().filter(|&&entity| unit.is_defined(entity)) {
            let rare = unit.attributes(entity).rare();
            let is_exported = unit.linkage_and_span(entity).0 == Linkage::External && !self.is_inline_only(entity);
            let is_special = self.is_kept(entity) || rare.constructor.or(rare.destructor).is_some();
            if (is_exported || is_special)
                && let SymbolId::Function(function) = self.symbol(entity)
            {
                self.module.constructors.extend(rare.constructor.map(|priority| (function, priority)));
                self.module.destructors.extend(rare.destructor.map(|priority| (function, priority)));
            }
        }
    }

    /// Whether it must exist even if it is unused: by its attribute, or for the debugger to show.
    pub(super) fn is_kept(&self, entity: Entity) -> bool {
        let is_named_variable = matches!(entity, Entity::Var(variable) if self.unit[variable].name.is_some());
        self.unit.attributes(entity).has(Flags::USED)
            || is_named_variable && self.options.debug_info && !self.options.optimize
    }

    fn is_inline_only(&self, entity: Entity) -> bool {
        matches!(entity, Entity::Function(function) if self.unit.is_inline_only(function, self.options))
    }

    /// Whether this unit gives the function with this name its one, real definition.
    pub(super) fn defines(&self, name: &str) -> bool {
        self.symbols.definers.get(name).is_some_and(|&entity| !self.is_inline_only(entity))
    }

    /// The symbol of a function or of a variable with static storage. If the unit defines it, so will the module.
    pub(crate) fn symbol(&mut self, entity: Entity) -> SymbolId {
        if let Some(&symbol) = self.symbols.of_entity.get(&entity) {
            return symbol;
        }
        let name = self.unit.link_name(entity);
        let symbol = match (self.symbols.by_name.get(&name), self.symbols.definers.get(&name)) {
            (Some(&symbol), None) if !self.unit.attributes(entity).has(Flags::WEAK | Flags::WEAKREF) => {
                // An import is weak only if every reference to it is.
                self.module.symbol_mut(symbol).linkage = ir::Linkage::External;
                symbol
            }
            (Some(&symbol), _) => symbol,
            (None, Some(&definer)) if definer != entity => self.symbol(definer),
            _ => self.declare_symbol(entity, name),
        };
        self.symbols.of_entity.insert(entity, symbol);
        symbol
    }

    pub(crate) fn symbol_address(&mut self, entity: Entity) -> ir::Value {
        match self.symbol(entity) {
            SymbolId::Global(global) if self.module.globals[global].thread_local => {
                self.b.value(ir::Op::ThreadLocalAddress(global), &[], ir::Type::Ptr)
            }
            symbol => self.b.address_of(symbol),
        }
    }

    /// A function that is known by its name alone, such as one of a run-time library's.
    pub(crate) fn external_function(&mut self, name: &str, signature: &ir::Signature) -> SymbolId {
        if let Some(&definer) = self.symbols.definers.get(name) {
            return self.symbol(definer);
        }
        *self.symbols.by_name.entry(Cow::Owned(name.to_owned())).or_insert_with(|| {
            let symbol = ir::Symbol { name: name.to_owned(), ..ir::Symbol::default() };
            SymbolId::Function(self.module.functions.push(ir::Function {
                symbol,
                signature: signature.clone(),
                ..ir::Function::default()
            }))
        })
    }

    fn declare_symbol(&mut self, entity: Entity, name: Cow<'a, str>) -> SymbolId {
        let symbol = self.linker_view(entity, name.to_string());
        let id = match entity {
            Entity::Function(function) => {
                let (signature, attributes) = (self.function_signature(function), self.function_attributes(function));
                SymbolId::Function(self.module.functions.push(ir::Function {
                    symbol,
                    signature,
                    attributes,
                    ..ir::Function::default()
                }))
            }
            Entity::Var(variable) => SymbolId::Global(self.module.globals.push(self.global(variable, symbol))),
        };
        self.symbols.by_name.insert(name, id);
        if self.unit.is_defined(entity) {
            self.symbols.pending.push_back((entity, id));
        }
        directive::lower::symbol_declared(self, entity, id);
        id
    }

    fn linker_view(&mut self, entity: Entity, name: String) -> ir::Symbol {
        let unit = self.unit;
        let (attributes, rare, (linkage, span)) =
            (unit.attributes(entity), unit.attributes(entity).rare(), unit.linkage_and_span(entity));
        let is_defined = unit.is_defined(entity) && !self.is_inline_only(entity);
        let is_tentative = matches!(entity, Entity::Var(variable) if unit[variable].init.is_none() && unit[variable].storage == Storage::Static);
        let may_be_common = (self.options.common || attributes.has(Flags::COMMON)) && !attributes.has(Flags::NOCOMMON);
        let linkage = match linkage {
            _ if attributes.has(Flags::WEAKREF) => ir::Linkage::Weak,
            Linkage::External if attributes.has(Flags::WEAK) => ir::Linkage::Weak,
            Linkage::External
                if is_defined && is_tentative && may_be_common && rare.section.or(rare.alias).is_none() =>
            {
                ir::Linkage::Common
            }
            Linkage::External => ir::Linkage::External,
            // A static function that is never defined is left for the linker to miss.
            Linkage::Internal | Linkage::None => {
                if is_defined {
                    ir::Linkage::Internal
                } else {
                    ir::Linkage::External
                }
            }
        };
        let visibility = rare.visibility.or(is_defined.then_some(self.options.visibility));
        ir::Symbol {
            name,
            linkage,
            visibility: visibility.filter(|_| linkage != ir::Linkage::Internal).unwrap_or_default(),
            section: rare.section.map(|section| unit.text(section)),
            align: rare.aligned.unwrap_or(0),
            used: is_defined && self.is_kept(entity),
            placement: ir::Placement::Implicit,
            loc: self.loc(span),
        }
    }

    fn function_attributes(&self, function: FunctionId) -> ir::Attributes {
        let function = &self.unit[function];
        let declared = FUNCTION_ATTRIBUTES.iter().filter(|(flag, _)| function.attributes.has(*flag));
        let mut attributes: ir::Attributes = declared.map(|&(_, attribute)| attribute).collect();
        attributes.set(ir::Attributes::INLINE_HINT, function.inline);
        let name = self.unit.name(function.name);
        if function.linkage == Linkage::External && function.definition.is_none() {
            if matches!(name.trim_start_matches('_'), "setjmp" | "sigsetjmp" | "savectx" | "vfork" | "getcontext") {
                attributes |= ir::Attributes::RETURNS_TWICE;
            } else if !self.options.math_errno && self.options.is_builtin_enabled(name) && library::is_pure_math(name) {
                attributes |= ir::Attributes::CONST;
            }
        }
        if attributes.contains(ir::Attributes::NO_RETURN)
            || self.types.signature(function.ty).is_some_and(|signature| !self.is_passed_as_scalars(signature))
        {
            attributes -= ir::Attributes::CONST | ir::Attributes::PURE;
        }
        attributes
    }

    fn global(&self, variable: VarId, mut symbol: ir::Symbol) -> ir::Global {
        let Var { ty, storage, defined, .. } = self.unit[variable];
        let (size, element) = (self.types.size(ty).unwrap_or(0), self.types.innermost_element(ty));
        // Objects that are gathered in a section must lie end to end.
        symbol.align = if defined && symbol.section.is_none() {
            self.storage_align(variable)
        } else {
            self.unit.var_align(variable)
        };
        let constant = element.is_const()
            && !element.is_volatile()
            && !element.is_atomic()
            && symbol.linkage != ir::Linkage::Common;
        ir::Global {
            symbol,
            size,
            constant,
            thread_local: storage == Storage::Thread,
            contents: ir::Contents::Declared,
        }
    }

    pub(crate) fn string_symbol(&mut self, string: StringId) -> SymbolId {
        if let Some(&symbol) = self.symbols.strings.get(&string) {
            return symbol;
        }
        let bytes = self.unit.strings[string].to_vec();
        // Narrow and wide strings may share these bytes.
        let align = [4, 2]
            .into_iter()
            .find(|&width| bytes.len().is_multiple_of(width) && bytes.ends_with(&[0; 4][..width]))
            .unwrap_or(1);
        let size = bytes.len() as u64;
        let global =
            self.anonymous_constant("str", ir::Contents::Data { bytes, pointers: Vec::new() }, size, align as u32);
        *self.symbols.strings.entry(string).or_insert(SymbolId::Global(global))
    }

    pub(crate) fn anonymous_constant(
        &mut self,
        stem: &str,
        contents: ir::Contents,
        size: u64,
        align: u32,
    ) -> ir::GlobalId {
        let name = format!(".{stem}.{}", self.module.globals.len());
        let symbol = ir::Symbol { name, linkage: ir::Linkage::Internal, align, ..ir::Symbol::default() };
        self.module.globals.push(ir::Global { symbol, size, constant: true, thread_local: false, contents })
    }

    /// Defines all that has been referred to, and all that that refers to.
    pub(crate) fn define_pending(&mut self) {
        while let Some((entity, symbol)) = self.symbols.pending.pop_front() {
            match (self.unit.attributes(entity).rare().alias, entity, symbol) {
                (Some(target), ..) => self.define_alias(entity, symbol, &self.unit.text(target)),
                (None, Entity::Function(function), SymbolId::Function(id)) => self.define_function(function, id),
                (None, Entity::Var(variable), SymbolId::Global(id)) => {
                    let (contents, size) = self.contents(self.unit[variable].ty, self.unit[variable].init.as_ref());
                    (self.module.globals[id].contents, self.module.globals[id].size) = (contents, size);
                    self.describe_global(variable, id);
                }
                _ => {}
            }
        }
    }

    fn define_alias(&mut self, entity: Entity, symbol: SymbolId, target_name: &str) {
        let unit = self.unit;
        let definer = self.symbols.definers.get(target_name).copied();
        let target = definer.filter(|&definer| self.leads_to_definition(definer)).map(|definer| self.symbol(definer));
        match (symbol, target) {
            (SymbolId::Function(alias), Some(SymbolId::Function(target))) => {
                self.module.functions[alias].definition = ir::Definition::Alias(target)
            }
            (SymbolId::Global(alias), Some(SymbolId::Global(target))) => {
                self.module.globals[alias].contents = ir::Contents::Alias(target)
            }
            _ => {
                let message =
                    format!("this is an alias of '{target_name}', which this file does not define as such a thing");
                self.diagnostics.error(unit.linkage_and_span(entity).1, message);
            }
        }
    }

    /// False for a cycle of aliases.
    fn leads_to_definition(&self, mut entity: Entity) -> bool {
        let mut seen = FxHashSet::default();
        while seen.insert(entity) {
            let target = self.unit.attributes(entity).rare().alias.map(|target| self.unit.text(target));
            match target.and_then(|target| self.symbols.definers.get(target.as_str()).copied()) {
                Some(next) => entity = next,
                None => return true,
            }
        }
        false
    }
}
