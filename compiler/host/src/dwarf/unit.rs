//! The compilation unit, with its functions and variables.

use ferry_ir::debug::{self, Variable};
use ferry_ir::{Function, GlobalId, Linkage, Loc, Module, SecondaryMap, SymbolId};
use gimli::write::{AttributeValue as Value, DwarfUnit, Expression, Range, RangeList, UnitEntryId};
use gimli::{DwAt, DwLang, DwTag, Encoding, Format};
use object::elf;

use super::Addresses;
use super::lines::Lines;
use crate::elf::{Base, Definition, File, Routine};
use crate::{DebugOptions, Options};

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 5, address_size: 8 };

pub(super) struct Unit<'a> {
    pub module: &'a Module,
    pub dwarf: DwarfUnit,
    pub addresses: &'a mut Addresses,
    lines: Lines<'a>,
    pub types: SecondaryMap<debug::TypeId, Option<UnitEntryId>>,
    /// Types that have an empty entry so far. A list, since chains of types can be longer than the stack is deep.
    pub unfinished_types: Vec<(debug::TypeId, UnitEntryId)>,
}

pub(super) fn build(
    module: &Module,
    options: &Options,
    debug: &DebugOptions,
    routines: &[Routine],
    file: &File,
    addresses: &mut Addresses,
) -> DwarfUnit {
    let mut unit = Unit {
        module,
        dwarf: DwarfUnit::new(ENCODING),
        addresses,
        lines: Lines::new(module, ENCODING, &debug.directory),
        types: SecondaryMap::new(),
        unfinished_types: Vec::new(),
    };
    let root = unit.root();
    unit.set_text(root, gimli::DW_AT_producer, &options.producer);
    unit.set_text(root, gimli::DW_AT_name, module.files.first().map_or("", String::as_str));
    unit.set_text(root, gimli::DW_AT_comp_dir, &debug.directory);
    let language = module.debug.as_ref().map_or(gimli::DW_LANG_C11, |debug| DwLang(debug.language));
    unit.set(root, gimli::DW_AT_language, Value::Language(language));

    let mut ranges = Vec::new();
    for routine in routines {
        let begin = unit.addresses.of_code(routine.position, 0);
        ranges.push(Range::StartLength { begin, length: routine.code.bytes.len() as u64 });
        unit.add_function(&module.functions[routine.function], routine);
    }
    unit.set_ranges(root, ranges);
    for (global, variable) in module.debug.iter().flat_map(|debug| &debug.globals) {
        unit.add_global(*global, variable, file);
    }
    unit.finish_types(&Default::default());
    unit.dwarf.unit.line_program = unit.lines.program;
    unit.dwarf
}

impl Unit<'_> {
    pub fn root(&self) -> UnitEntryId {
        self.dwarf.unit.root()
    }

    pub fn add(&mut self, parent: UnitEntryId, tag: DwTag) -> UnitEntryId {
        self.dwarf.unit.add(parent, tag)
    }

    pub fn set(&mut self, entry: UnitEntryId, attribute: DwAt, value: Value) {
        self.dwarf.unit.get_mut(entry).set(attribute, value);
    }

    pub fn set_text(&mut self, entry: UnitEntryId, attribute: DwAt, text: &str) {
        let text = self.dwarf.strings.add(text.replace('\0', ""));
        self.set(entry, attribute, Value::StringRef(text));
    }

    pub fn set_ranges(&mut self, entry: UnitEntryId, ranges: Vec<Range>) {
        if !ranges.is_empty() {
            let ranges = self.dwarf.unit.ranges.add(RangeList(ranges));
            self.set(entry, gimli::DW_AT_ranges, Value::RangeListRef(ranges));
        }
    }

    fn declare(&mut self, parent: UnitEntryId, tag: DwTag, name: &str, loc: Loc) -> UnitEntryId {
        let entry = self.add(parent, tag);
        self.set_text(entry, gimli::DW_AT_name, name);
        if let Some(file) = self.lines.file(loc) {
            self.set(entry, gimli::DW_AT_decl_file, Value::FileIndex(Some(file)));
            self.set(entry, gimli::DW_AT_decl_line, Value::Udata(loc.line.into()));
        }
        entry
    }

    pub fn add_variable(&mut self, parent: UnitEntryId, tag: DwTag, variable: &Variable) -> UnitEntryId {
        let entry = self.declare(parent, tag, &variable.name, variable.loc);
        self.set_type(entry, Some(variable.ty));
        entry
    }

    fn set_linkage(&mut self, entry: UnitEntryId, linkage: Linkage) {
        if linkage != Linkage::Internal {
            self.set(entry, gimli::DW_AT_external, Value::FlagPresent);
        }
    }

    fn add_function(&mut self, function: &Function, routine: &Routine) {
        let symbol = &function.symbol;
        let start = self.addresses.of_code(routine.position, 0);
        self.lines.add_function(start, symbol.loc, &routine.code);

        let entry = self.declare(self.root(), gimli::DW_TAG_subprogram, &symbol.name, symbol.loc);
        self.set_linkage(entry, symbol.linkage);
        self.set(entry, gimli::DW_AT_low_pc, Value::Address(start));
        self.set(entry, gimli::DW_AT_high_pc, Value::Udata(routine.code.bytes.len() as u64));
        let mut frame_base = Expression::new();
        frame_base.op(gimli::DW_OP_call_frame_cfa);
        self.set(entry, gimli::DW_AT_frame_base, Value::Exprloc(frame_base));

        let Some(debug) = function.body().and_then(|body| body.debug.as_deref()) else { return };
        self.set(entry, gimli::DW_AT_prototyped, Value::FlagPresent);
        self.set_type(entry, debug.result);
        self.add_locals(entry, &debug.locals, routine);
        if function.signature.variadic.is_some() {
            self.add(entry, gimli::DW_TAG_unspecified_parameters);
        }
    }

    fn add_global(&mut self, id: GlobalId, variable: &Variable, file: &File) {
        let symbol = self.module.symbol(SymbolId::Global(id));
        let defined = |&index: &usize| !matches!(file.symbols[index].definition, Definition::Undefined);
        let Some(index) = file.find_symbol(&symbol.name).filter(defined) else { return };
        let entry = self.add_variable(self.root(), gimli::DW_TAG_variable, variable);
        self.set_linkage(entry, symbol.linkage);
        let mut location = Expression::new();
        if self.module.globals[id].thread_local {
            location.op_addr(self.addresses.add(Base::Symbol(index), elf::R_X86_64_DTPOFF64, 0));
            location.op(gimli::DW_OP_GNU_push_tls_address);
        } else {
            location.op_addr(self.addresses.add(Base::Symbol(index), elf::R_X86_64_64, 0));
        }
        self.set(entry, gimli::DW_AT_location, Value::Exprloc(location));
    }
}
