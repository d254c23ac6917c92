//! Directives that move data or manage devices, and run no code on them.

use std::mem::offset_of;

use ferry_abi::api::device_type;
use ferry_abi::construct::{ABSENT, Flags, Kind, Operand};
use ferry_abi::entry;
use ferry_ir::{SymbolId, Type, Value};

use crate::build::Emitter;
use crate::build::data::descriptor::{Entry, Runs};
use crate::build::data::maps::Maps;
use crate::build::emitter::{Binding, Storage};
use crate::directive::{ClauseKind, Construct, Directive, Item, Leaf};
use crate::{Shape, Var};

/// A variable that an enclosing data construct names.
#[derive(Clone, Copy, Debug)]
pub(crate) struct VisibleData {
    pub variable: Var,
    /// The construct names what it points to, and not the variable itself.
    pub target_only: bool,
    /// How far the section starts from where the pointer points.
    pub offset: Option<Value>,
}

impl Emitter<'_> {
    pub fn data_region(&mut self, construct: &Construct) {
        match self.open_data(construct) {
            Some(region) => self.block_then(construct, entry::DATA_END, &[region]),
            None => self.block(construct),
        }
    }

    /// Gives the handle that closes the region, if it needs closing.
    pub fn open_data(&mut self, construct: &Construct) -> Option<Value> {
        let directive = &construct.directive;
        self.await_dependences(directive);
        let mut maps = Maps::new(construct);
        for (item, index) in self.map_clauses(&mut maps) {
            let Entry { start: Some(start), base: Some(base), .. } = maps.entries[index] else { continue };
            let offset = item.steps.first().is_some_and(|step| step.is_follow()) && item.indirections() == 1;
            let offset = offset.then(|| self.distance(base, start));
            self.make_visible(item, item.steps.first().is_some_and(|step| step.is_follow()), offset);
        }
        directive.items(ClauseKind::DevicePointer).for_each(|item| self.make_visible(item, true, None));
        if let Some(clause) = directive.clause(ClauseKind::Default) {
            self.context().default_data = Some(clause.words[0]);
        }
        let first_use = maps.entries.len();
        let uses = self.device_address_entries(directive, &mut maps.entries);
        let arguments = self.describe(directive, &maps.entries);
        let region = if directive.has(Leaf::HostData) {
            self.perform(entry::USE_DEVICE, &arguments);
            None
        } else {
            Some(self.ask(entry::DATA_BEGIN, &arguments))
        };
        self.free_lists(&maps.entries);
        for (index, (variable, is_pointer)) in uses.into_iter().enumerate() {
            let offset = (first_use + index) * size_of::<Operand>() + offset_of!(Operand, base);
            let translated = self.load_at(Type::Ptr, arguments[1], offset);
            if is_pointer {
                self.bind_value(variable, translated, Binding::PRIVATE);
            } else {
                self.bind(variable, translated, Binding { team_shared: true, storage: Storage::Elsewhere });
            }
        }
        region
    }

    fn make_visible(&mut self, item: &Item, target_only: bool, offset: Option<Value>) {
        let visible = item.variable().map(|variable| VisibleData { variable, target_only, offset });
        self.context().frame.visible_data.extend(visible);
    }

    /// Gives each variable, and whether it is its value that gets translated and not its address.
    fn device_address_entries(&mut self, directive: &Directive, entries: &mut Vec<Entry>) -> Vec<(Var, bool)> {
        let flags = if directive.says(ClauseKind::IfPresent) { Flags::IF_PRESENT } else { Flags::empty() };
        let mut variables = Vec::new();
        for kind in [ClauseKind::UseDevice, ClauseKind::UseDeviceAddress] {
            for item in directive.items(kind) {
                let Some(variable) = item.variable().filter(|_| item.indirections() == 0 || item.is_behind_root())
                else {
                    self.error(item.span, format!("'{}' must be a variable or a section of one", item.name));
                    continue;
                };
                let located = self.locate(item);
                let (mut start, mut base) = (located.run.start, located.base);
                let is_whole_pointer = kind == ClauseKind::UseDevice
                    && item.is_whole()
                    && matches!(self.facts().shape_of(variable), Shape::Pointer(_));
                if is_whole_pointer {
                    base = self.read(variable, Type::Ptr);
                    start = self.visible_start(variable, base).unwrap_or(base);
                }
                entries.push(Entry {
                    start: Some(start),
                    base: Some(base),
                    ..Entry::new(&item.name, Kind::UseDevice, flags)
                });
                variables.push((variable, is_whole_pointer || item.is_behind_root()));
            }
        }
        variables
    }

    /// Where the section of a pointer that an enclosing construct names starts. `p[5:n]` does not hold `p[0]`.
    pub fn visible_start(&mut self, variable: Var, pointer: Value) -> Option<Value> {
        let visible = self.context().frame.visible_data.iter().rev().filter(|visible| visible.variable == variable);
        let offset = { visible }.find_map(|visible| visible.offset)?;
        Some(self.ir().ptr_add(pointer, offset))
    }

    pub fn move_data(&mut self, construct: &Construct) {
        let directive = &construct.directive;
        self.await_dependences(directive);
        // With a false condition the items are not evaluated: their pointers may be null.
        let condition = directive.condition(directive.leaves[0]).map(|condition| self.language.condition(condition));
        let mut unconditional = construct.clone();
        unconditional.directive.clauses.retain(|clause| clause.kind != ClauseKind::If);
        self.if_any(condition, |emitter| {
            let mut maps = Maps::new(&unconditional);
            emitter.map_clauses(&mut maps);
            let arguments = emitter.describe(&unconditional.directive, &maps.entries);
            let entry = match directive.leaves[0] {
                Leaf::EnterData | Leaf::TargetEnterData => entry::ENTER_DATA,
                Leaf::ExitData | Leaf::TargetExitData => entry::EXIT_DATA,
                _ => entry::UPDATE,
            };
            emitter.perform(entry, &arguments);
            emitter.free_lists(&maps.entries);
        });
    }

    pub fn wait(&mut self, directive: &Directive) {
        let [construct, _, dispatch] = self.describe(directive, &[]);
        self.perform(entry::WAIT, &[construct, dispatch]);
    }

    /// `init`, `shutdown` and `set`.
    pub fn manage_device(&mut self, directive: &Directive) {
        let names = directive.all(ClauseKind::DeviceTypes).flat_map(|clause| &clause.names);
        let mut types: Vec<i64> = names.filter_map(|(name, span)| self.device_type(name, *span)).collect();
        if types.is_empty() {
            types.push(ABSENT);
        }
        let condition = directive.condition(directive.leaves[0]).map(|condition| self.language.condition(condition));
        self.if_any(condition, |emitter| {
            let construct = SymbolId::Global(emitter.construct_record(directive, &[], Runs::Nothing));
            let construct = emitter.ir().address_of(construct);
            let [number, queue] = [ClauseKind::DeviceNum, ClauseKind::DefaultAsync]
                .map(|kind| emitter.integer_or(directive.expr(kind), Type::I64, ABSENT));
            for ty in types {
                let ty = emitter.i64(ty);
                match directive.leaves[0] {
                    Leaf::Init => emitter.perform(entry::DEVICE_INIT, &[construct, ty, number]),
                    Leaf::Shutdown => emitter.perform(entry::DEVICE_SHUTDOWN, &[construct, ty, number]),
                    _ => emitter.perform(entry::DEVICE_SET, &[construct, ty, number, queue]),
                }
            }
        });
    }

    fn device_type(&self, name: &str, span: ferry_source::Span) -> Option<i64> {
        let ty = match name.trim_start_matches("acc_device_") {
            "nvidia" => device_type::NVIDIA,
            "host" | "multicore" => device_type::HOST,
            "default" | "*" => device_type::DEFAULT,
            "not_host" => device_type::NOT_HOST,
            "radeon" => device_type::RADEON,
            _ => {
                self.error(span, format!("'{name}' is not a device type; Ferry's are 'nvidia' and 'host'"));
                return None;
            }
        };
        Some(ty.into())
    }
}
