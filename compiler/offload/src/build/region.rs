//! A compute region of either family: its captures, its kernel, its launch, and its run on the host.

use ferry_abi::construct::{Flags, Kind, MAX_WORDS, Operand};
use ferry_abi::entry::{EntryPoint, HOST_REGION_END, LAUNCH, Scalar};
use ferry_ir::parallel::{Family, Kernel, Levels};
use ferry_ir::{FuncId, Op, Placement, SymbolId, Type, Value};
use ferry_source::{Diagnostic, Span};

use crate::build::Emitter;
use crate::build::data::descriptor::{Entry, Runs};
use crate::build::data::maps::Maps;
use crate::build::emitter::{Binding, Storage};
use crate::build::outline::{Capture, Members, Sizes};
use crate::capture::{Category, Enclosed, Rule, rule};
use crate::directive::{ClauseKind, Construct, Item, Leaf};
use crate::sharing::{Private, Start};
use crate::{Role, Shape, Traits, Uses, Var};

/// The device library's way to have the host run a region.
const RUN_ON_HOST: EntryPoint = EntryPoint {
    name: "ferry_run_on_host",
    parameters: &[Scalar::Pointer, Scalar::Pointer, Scalar::I64],
    result: None,
};

const MAPPED: Binding = Binding { team_shared: true, storage: Storage::Elsewhere };

pub(crate) struct Region<'a> {
    pub construct: &'a Construct,
    pub members: Members,
    pub sizes: Sizes,
    /// The copies that its members make.
    pub privates: &'a [Private],
    /// What its code uses, once those are made.
    pub uses: Uses,
}

/// A region's items, and the variables that they feed.
struct Passing<'a> {
    maps: Maps<'a>,
    /// The items that have entries so far, each with its entry's index.
    named: Vec<(&'a Item, usize)>,
    captures: Vec<Capture>,
    /// The captures of which a run on the host needs a copy of its own.
    host_copies: Vec<usize>,
}

impl Passing<'_> {
    fn feed(&mut self, entry: usize, capture: Capture) {
        self.maps.entries[entry].word = self.captures.len() as u16;
        self.captures.push(capture);
    }

    fn add(&mut self, entry: Entry, capture: Capture) {
        self.maps.entries.push(entry);
        self.feed(self.maps.entries.len() - 1, capture);
    }
}

impl Emitter<'_> {
    pub fn region(&mut self, mut region: Region, body: impl FnOnce(&mut Self)) {
        let directive = &region.construct.directive;
        for pair in directive.all(ClauseKind::UsesAllocators).flat_map(|clause| clause.items.chunks(2)) {
            pair[0].variable().map(|handle| region.uses.variables.remove(&handle));
            pair[1].variable().into_iter().for_each(|traits| region.uses.add(traits, pair[1].span, false));
        }
        let passing = self.pass_variables(&region);
        if passing.captures.len() > MAX_WORDS {
            return self.error(directive.span, format!("a region can use at most {MAX_WORDS} variables from outside"));
        }
        let (function, mut words) = self.outline_with("region", &passing.captures, &region.uses, &[], |emitter, _| {
            let context = emitter.context();
            (context.region, context.enclosing) = (Some(directive.leaves[0]), None);
            context.frame.is_kernel = true;
            body(emitter);
        });
        self.locate_at(directive.span);
        let entries = &passing.maps.entries;
        let is_reverse = directive.clause(ClauseKind::Device).is_some_and(|clause| clause.has("ancestor"));
        let is_done = if is_reverse {
            self.ask_host(&region, entries, function)
        } else {
            self.launch(&region, entries, function)
        };
        self.free_lists(entries);
        self.either(
            is_done,
            |_| {},
            |emitter| {
                let copies: Vec<_> =
                    passing.host_copies.iter().map(|&index| emitter.copy_for_host(&passing.captures[index])).collect();
                passing.host_copies.iter().zip(&copies).for_each(|(&index, copy)| words[index] = copy.start);
                emitter.start(region.members.running(function), region.sizes, &words);
                copies.into_iter().for_each(|copy| emitter.free(copy));
                if !is_reverse {
                    emitter.perform(HOST_REGION_END, &[]);
                }
            },
        );
    }

    fn launch(&mut self, region: &Region, entries: &[Entry], function: FuncId) -> Value {
        let directive = &region.construct.directive;
        let kernel = Kernel { fork: region.members.running(function), loc: self.ir().loc };
        let kernels = &mut self.language.module().kernels;
        kernels.push(kernel);
        let runs = Runs::Kernel(kernels.len() as u32 - 1);
        let construct = SymbolId::Global(self.construct_record(directive, entries, runs));
        let trip_count = self.affordable_trip_count(region.privates, region.sizes.trip_count);
        let sizes = Sizes { trip_count, ..region.sizes };
        let arguments =
            [self.ir().address_of(construct), self.operands(entries), self.dispatch(directive, Some(sizes))];
        self.ask_whether(LAUNCH, &arguments)
    }

    /// Reverse offload (OpenMP 5.2, 13.2). Code that is on the host already just runs the region.
    fn ask_host(&mut self, region: &Region, entries: &[Entry], function: FuncId) -> Value {
        let entry = crate::lower::add_word_entry(self.language.module(), function);
        let construct = self.construct_record(&region.construct.directive, entries, Runs::OnHost(entry));
        self.language.module().globals[construct].symbol.placement = Placement::HostOnly;
        let on_device = self.ir().value(Op::OnDevice, &[], Type::Bool);
        self.when(on_device, |emitter| {
            let (construct, operands) =
                (emitter.ir().address_of(SymbolId::Global(construct)), emitter.operands(entries));
            let bytes = emitter.i64((entries.len() * size_of::<Operand>()) as u64);
            emitter.perform(RUN_ON_HOST, &[construct, operands, bytes]);
        });
        self.ir().value(Op::OnDevice, &[], Type::Bool)
    }

    fn copy_for_host(&mut self, capture: &Capture) -> crate::build::private::Storage {
        let ty = self.facts().variable(capture.variable).ty;
        let (bytes, align) = (self.language.size(ty), self.facts().variable_align(capture.variable));
        let copy = self.temporary(bytes, align);
        self.ir().copy(copy.start, capture.word, bytes, align);
        copy
    }

    fn pass_variables<'a>(&mut self, region: &Region<'a>) -> Passing<'a> {
        let mut maps = Maps::new(region.construct);
        let mut named = self.map_clauses(&mut maps);
        let results = region.privates.iter().filter(|private| private.mapped).map(|private| &private.item);
        for item in results.chain(region.construct.directive.items(ClauseKind::InReduction)) {
            if named.iter().all(|(other, _)| other.root != item.root) {
                let is_result = item.is_whole()
                    && !self.facts().shape(item.ty(self.facts())).is_aggregate()
                    && region.members.levels.contains(Levels::LANE)
                    && region.privates.iter().any(|private| private.item.root == item.root && private.is_reduction());
                let flags = Flags::TO | Flags::FROM | if is_result { Flags::RESULT } else { Flags::empty() };
                // The members keep the rest of a record, so all of it must be there.
                let whole = item.variable().filter(|&root| self.facts().shape_of(root) == Shape::Record);
                let whole = whole.map(|root| Item::whole(root, item.span, self.facts()));
                named.push((item, self.map_item(&mut maps, whole.as_ref().unwrap_or(item), flags)));
            }
        }
        let mut passing = Passing { maps, named, captures: Vec::new(), host_copies: Vec::new() };
        for (&variable, used) in &region.uses.variables {
            self.pass(region, &mut passing, variable, used.span);
        }
        passing
    }

    fn pass(&mut self, region: &Region, passing: &mut Passing, variable: Var, span: Span) {
        let directive = &region.construct.directive;
        let names_it = |item: &&Item| item.variable() == Some(variable);
        let listed = |kind| directive.items(kind).find(names_it);
        let entry_where = |test: fn(&Item) -> bool| {
            passing.named.iter().find(|(item, _)| names_it(item) && test(item)).map(|&(_, entry)| entry)
        };
        let own_storage = entry_where(|item| item.indirections() == 0);
        let target = entry_where(|item| {
            item.steps.first().is_some_and(|step| step.is_follow()) && {
                item.steps.iter().skip(1).take_while(|step| !step.is_section()).all(|step| !step.is_follow())
            }
        });
        let is_named = entry_where(|_| true).is_some() || listed(ClauseKind::Map).is_some();
        let copied = listed(ClauseKind::Firstprivate).or(listed(ClauseKind::Private));
        if self.binding(variable).is_none() && copied.is_none() {
            let traits = self.facts().variable(variable).traits;
            if traits.contains(Traits::THREAD_LOCAL) {
                let name = self.facts().name(variable);
                return self.error(span, format!("thread-local variable '{name}' cannot be used in a compute region"));
            }
            if traits.contains(Traits::LINKED) && own_storage.is_none() {
                let whole = Item::whole(variable, span, self.facts());
                self.map_item(&mut passing.maps, &whole, Flags::TO | Flags::FROM | Flags::IMPLICIT);
            }
            if traits.intersects(Traits::ON_DEVICE | Traits::LINKED) && listed(ClauseKind::DevicePointer).is_none() {
                return;
            }
        }
        if let Some(entry) = own_storage.filter(|_| copied.is_none()) {
            let word = self.language.address(variable);
            passing.feed(entry, Capture { variable, word, inside: MAPPED });
        } else if let Some(entry) = target {
            passing.feed(entry, self.by_value(region, variable, Type::Ptr));
        } else if let Some(item) = listed(ClauseKind::DevicePointer).or(listed(ClauseKind::DeviceAddress)) {
            let is_pointer = matches!(self.facts().shape_of(variable), Shape::Pointer(_))
                && (listed(ClauseKind::DevicePointer).is_some() || !item.is_whole());
            let capture = if is_pointer {
                self.by_value(region, variable, Type::Ptr)
            } else {
                Capture { variable, word: self.language.address(variable), inside: MAPPED }
            };
            passing.add(
                Entry { base: Some(capture.word), ..Entry::new(&item.name, Kind::Value, Flags::empty()) },
                capture,
            );
        } else if let Some(item) = copied {
            self.pass_copy(region, passing, variable, item);
        } else {
            self.pass_implicitly(region, passing, variable, span, is_named);
        }
    }

    fn pass_implicitly(&mut self, region: &Region, passing: &mut Passing, variable: Var, span: Span, is_named: bool) {
        let directive = &region.construct.directive;
        let item = Item::whole(variable, span, self.facts());
        let category = Category::of(self.facts().shape_of(variable));
        let enclosed = self.enclosed(variable);
        let default =
            directive.clause(ClauseKind::Default).map(|clause| clause.words[0]).or(self.context().default_data);
        let default = default.filter(|_| !self.context().frame.split_locals.contains(&variable));
        let mut rule = rule(directive, category, enclosed, default);
        let is_ours = self.facts().has(variable, Traits::HIDDEN);
        if rule == Rule::Forbidden
            && !is_named
            && !is_ours
            && region.construct.body_uses.variables.contains_key(&variable)
        {
            let error = Diagnostic::error(span, format!("'{}' needs a data clause", item.name));
            self.language.diagnostics().report(error.note(directive.span, "this construct's default is 'none'"));
        }
        // No one can tell a copy of these from a mapping.
        let is_unseen = directive.has(Leaf::Kernels)
            && enclosed == Enclosed::No
            && !region.uses.writes(variable)
            && !self.facts().has(variable, Traits::ADDRESS_TAKEN | Traits::LISTED);
        let is_fixed =
            is_ours || category == Category::Scalar && (is_unseen || self.facts().has(variable, Traits::CONSTANT));
        if is_fixed || rule == Rule::Forbidden {
            rule = [Rule::Firstprivate, Rule::Translated, Rule::Mapped(Flags::TO | Flags::FROM)][category as usize];
        }
        match rule {
            Rule::Firstprivate | Rule::Forbidden => self.pass_copy(region, passing, variable, &item),
            Rule::Translated => {
                let capture = self.by_value(region, variable, Type::Ptr);
                let start = self.visible_start(variable, capture.word).or_else(|| self.map_links(passing, variable));
                let kind = if start.is_some() { Kind::Map } else { Kind::Pointer };
                passing.add(
                    Entry { start, base: Some(capture.word), ..Entry::new(&item.name, kind, Flags::empty()) },
                    capture,
                );
            }
            Rule::Mapped(flags) => {
                let motion = match (flags.contains(Flags::TO), flags.contains(Flags::FROM)) {
                    (true, true) => "is copied to the device and back, unless it is present",
                    (true, false) => "is copied to the device, unless it is present",
                    (false, true) => "is copied back from the device, unless it is present",
                    (false, false) => "is not copied",
                };
                if enclosed == Enclosed::No {
                    self.remark(directive.span, format!("'{}' is in no data clause: it {motion}", item.name));
                }
                // An array of unknown size can only be found, not mapped.
                let entry = self.map_item(&mut passing.maps, &item, flags | Flags::IMPLICIT);
                let word = self.language.address(variable);
                passing.feed(entry, Capture { variable, word, inside: MAPPED });
            }
        }
    }

    /// `map(p->a[0:n])` needs the pointers on the way to the section. Maps them, and gives the first one's address.
    fn map_links(&mut self, passing: &mut Passing, variable: Var) -> Option<Value> {
        let mut first = None;
        let size = Some(self.i64(8));
        let items: Vec<&Item> = passing.named.iter().map(|&(item, _)| item).collect();
        for item in items.into_iter().filter(|item| item.variable() == Some(variable)) {
            let pointers = self.locate(item).pointers;
            for pair in pointers.windows(2) {
                let (pointer, (start, base)) = (first.and(Some(pair[0].0)), pair[1]);
                let flags = Flags::TO | Flags::IMPLICIT | Flags::SIBLING;
                let entry = Entry::new(&item.name, Kind::Map, flags);
                passing.maps.entries.push(Entry {
                    start: Some(start),
                    size,
                    base: Some(base),
                    pointer,
                    align: 8,
                    ..entry
                });
                first.get_or_insert(start);
            }
        }
        first
    }

    pub fn enclosed(&mut self, variable: Var) -> Enclosed {
        let visible = &self.context().frame.visible_data;
        let named: Vec<_> = visible.iter().filter(|visible| visible.variable == variable).collect();
        match named.iter().all(|visible| visible.target_only) {
            _ if named.is_empty() => Enclosed::No,
            true => Enclosed::ItsTarget,
            false => Enclosed::Itself,
        }
    }

    fn by_value(&mut self, region: &Region, variable: Var, ty: Type) -> Capture {
        let storage = if region.uses.writes(variable) { Storage::Own } else { Storage::Snapshot };
        Capture { variable, word: self.read(variable, ty), inside: Binding { team_shared: false, storage } }
    }

    /// Passes the host's value: in a word if it fits and each member may have its own, else in fresh device memory.
    fn pass_copy(&mut self, region: &Region, passing: &mut Passing, variable: Var, item: &Item) {
        let shape = self.facts().shape_of(variable);
        if let Some(ty) = shape.word().filter(|_| item.is_whole() && !self.members_share_writes(region, variable)) {
            let capture = self.by_value(region, variable, ty);
            let entry = Entry { base: Some(capture.word), ..Entry::new(&item.name, Kind::Value, Flags::empty()) };
            return passing.add(entry, capture);
        }
        let whole = Item::whole(variable, item.span, self.facts());
        let located = self.locate(if shape == Shape::Record { &whole } else { item });
        let (start, size, base) = (Some(located.run.start), Some(self.span_of(&located.run)), Some(located.base));
        let align = self.facts().align(item.ty(self.facts())).max(self.facts().variable_align(variable));
        let entry = Entry { start, size, base, align, ..Entry::new(&item.name, Kind::Private, Flags::empty()) };
        if item.indirections() > 0 {
            return passing.add(entry, self.by_value(region, variable, Type::Ptr));
        }
        let members_copy =
            region.privates.iter().any(|private| private.variable == variable && private.start == Start::Original);
        if !members_copy && (region.uses.writes(variable) || self.facts().has(variable, Traits::ADDRESS_TAKEN)) {
            passing.host_copies.push(passing.captures.len());
        }
        let team_shared = region.members.levels.intersects(Levels::TEAM | Levels::THREAD);
        passing.add(entry, Capture { variable, word: located.base, inside: Binding { team_shared, ..MAPPED } });
    }

    /// OpenMP shares a region's scalars among its teams and threads. A temporary of the loop need not be.
    fn members_share_writes(&self, region: &Region, variable: Var) -> bool {
        let facts = self.facts();
        let is_temporary = region.construct.nest().is_some_and(|nest| {
            region.privates.iter().all(|private| private.variable != variable)
                && matches!(facts.role(nest.loops[0].body, variable), Role::Temporary { .. })
        });
        region.members.family == Family::OpenMp
            && !region.members.levels.is_empty()
            && region.uses.writes(variable)
            && !is_temporary
    }
}
