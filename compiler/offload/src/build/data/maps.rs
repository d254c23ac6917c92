//! Turns the list items of data clauses into the runtime's items.

use std::rc::Rc;

use ferry_abi::construct::{Flags, Kind};
use ferry_abi::entry::{LIST_FREE, LIST_PUSH};
use ferry_ir::parallel::Levels;
use ferry_ir::{Condition, Type, Value};

use crate::build::Emitter;
use crate::build::data::descriptor::Entry;
use crate::build::data::locate::{Located, Run};
use crate::build::emitter::Binding;
use crate::directive::{Clause, ClauseKind, Construct, CountedLoop, Directive, Item, Leaf, Mapper};
use crate::{Shape, Traits, Ty};

const BOTH_WAYS: Flags = Flags::TO.union(Flags::FROM);

/// The items of one construct.
pub(crate) struct Maps<'a> {
    construct: &'a Construct,
    pub entries: Vec<Entry>,
    /// While items are made in a loop, the slot of the list that they are added to.
    list: Option<Value>,
    /// The mappers being applied. A mapper does not apply to its own items.
    active: Vec<Rc<Mapper>>,
}

impl<'a> Maps<'a> {
    pub fn new(construct: &'a Construct) -> Maps<'a> {
        Maps { construct, entries: Vec::new(), list: None, active: Vec::new() }
    }

    fn is_update(&self) -> bool {
        self.construct.directive.has_any(&[Leaf::Update, Leaf::TargetUpdate])
    }
}

/// What a clause does with its items, if it maps or moves them.
pub(crate) fn clause_flags(directive: &Directive, clause: &Clause) -> Option<Flags> {
    let when = |holds: bool, flags: Flags| if holds { flags } else { Flags::empty() };
    let motion = match clause.kind {
        ClauseKind::Copy => BOTH_WAYS,
        ClauseKind::MapIn | ClauseKind::To => Flags::TO,
        ClauseKind::MapOut | ClauseKind::From => Flags::FROM,
        ClauseKind::Create | ClauseKind::Delete | ClauseKind::DeviceResident => Flags::empty(),
        ClauseKind::NoCreate => Flags::NO_CREATE,
        ClauseKind::Present => Flags::PRESENT,
        ClauseKind::Map if clause.has("to") => Flags::TO,
        ClauseKind::Map if clause.has("from") => Flags::FROM,
        ClauseKind::Map if ["alloc", "release", "delete", "storage"].iter().any(|word| clause.has(word)) => {
            Flags::empty()
        }
        ClauseKind::Map if directive.has(Leaf::TargetEnterData) => Flags::TO,
        ClauseKind::Map if directive.has(Leaf::TargetExitData) => Flags::FROM,
        ClauseKind::Map => BOTH_WAYS,
        _ => return None,
    };
    Some(
        motion
            | when(clause.has("always"), Flags::ALWAYS)
            | when(clause.has("present"), Flags::PRESENT)
            | when(clause.has("zero"), Flags::ZERO)
            | when(clause.spelling.is_empty(), Flags::IMPLICIT)
            | when(clause.has("delete") || directive.says(ClauseKind::Finalize), Flags::FINALIZE)
            | when(directive.says(ClauseKind::IfPresent), Flags::IF_PRESENT),
    )
}

impl Emitter<'_> {
    /// Adds the items of all data clauses. Gives each item that is made outside a loop, with its entry's index.
    pub fn map_clauses<'a>(&mut self, maps: &mut Maps<'a>) -> Vec<(&'a Item, usize)> {
        let directive = &maps.construct.directive;
        let is_mapped = |clause: &&Clause| clause_flags(directive, clause).is_some();
        let all_items = || directive.clauses.iter().filter(is_mapped).flat_map(|clause| &clause.items);
        let is_structured = directive.has_any(&[Leaf::Target, Leaf::TargetData]);
        let is_beside = |section: &Item, member: &Item| is_structured && member.is_member_beside_pointer_of(section);
        let mut made = Vec::new();
        for clause in &directive.clauses {
            if matches!(clause.kind, ClauseKind::Attach | ClauseKind::Detach) {
                let flags = if directive.says(ClauseKind::Finalize) { Flags::FINALIZE } else { Flags::empty() };
                for item in &clause.items {
                    let pointer = Some(self.locate(item).run.start);
                    maps.entries.push(Entry { pointer, ..Entry::new(&item.name, Kind::Attach, flags) });
                }
            }
            let Some(flags) = clause_flags(directive, clause) else { continue };
            if !clause.iterators.is_empty() {
                self.in_list(maps, |emitter, maps| emitter.map_clause(maps, clause, flags));
                continue;
            }
            for item in &clause.items {
                let is_sibling = |other: &&Item| other.root == item.root && other.indirections() == item.indirections();
                let has_siblings =
                    all_items().filter(is_sibling).count() > 1 || all_items().any(|other| is_beside(other, item));
                let flags = if has_siblings { flags | Flags::SIBLING } else { flags };
                made.push((item, self.map_item(maps, item, flags)));
                if all_items().any(|other| is_beside(item, other)) {
                    self.map_base_pointer(maps, item);
                }
            }
        }
        made
    }

    /// `map(s.n, s.p[0:n])` maps only part of `s`. That part must hold `s.p`, or the section could not be reached.
    fn map_base_pointer(&mut self, maps: &mut Maps, item: &Item) {
        let Some(&(pointer, base)) = self.locate(item).pointers.last() else { return };
        let entry = Entry::new(&item.name, Kind::Map, Flags::TO | Flags::SIBLING);
        let (start, size, base) = (Some(pointer), Some(self.i64(8)), Some(base));
        maps.entries.push(Entry { start, size, base, element_size: 8, align: 8, ..entry });
    }

    fn map_clause(&mut self, maps: &mut Maps, clause: &Clause, flags: Flags) {
        self.for_iterators(&clause.iterators, &mut |emitter| {
            clause.items.iter().for_each(|item| _ = emitter.map_item(maps, item, flags | Flags::SIBLING));
        });
    }

    /// Runs `body` for each value of the iterators (OpenMP 5.2, 3.2.6).
    pub fn for_iterators(&mut self, iterators: &[CountedLoop], body: &mut dyn FnMut(&mut Self)) {
        if iterators.is_empty() {
            return body(self);
        }
        self.scoped(|emitter| {
            let dimensions: Vec<_> = iterators.iter().map(|range| emitter.dimension(range)).collect();
            for range in iterators {
                let slot = emitter.ir().slot(16, 16);
                emitter.bind(range.variable, slot, Binding::PRIVATE);
            }
            emitter.counted(Levels::empty(), &dimensions, None, |emitter, values| {
                dimensions.iter().zip(values).for_each(|(dimension, &value)| emitter.set_variable(dimension, value));
                body(emitter);
            });
        });
    }

    /// Gives the index of the entry that holds the item's base.
    pub fn map_item(&mut self, maps: &mut Maps, item: &Item, mut flags: Flags) -> usize {
        let located = self.locate(item);
        let facts = self.facts();
        if item.indirections() == 0 && item.variable().is_some_and(|root| facts.has(root, Traits::CONSTANT)) {
            flags -= Flags::FROM;
        }
        let element = facts.element(item.ty(facts));
        let mapper = item.mapper.clone().filter(|_| located.rows.is_empty());
        let is_mapped_itself = mapper.is_none() && self.default_mapper(maps, element).is_none();
        // New storage starts with the host's value, so that members which the mapper leaves out can be read.
        let left_to_mapper = if maps.is_update() || flags.contains(Flags::ALWAYS) { BOTH_WAYS } else { Flags::FROM };
        let index = maps.entries.len();
        self.add_storage(maps, item, &located, if is_mapped_itself { flags } else { flags - left_to_mapper });
        if located.rows.is_empty() && (!is_mapped_itself || self.has_mapped_members(maps, element)) {
            let (Run { start, dimensions, element_size }, flags) = (located.run, flags - Flags::IMPLICIT);
            self.in_list(maps, |emitter, maps| {
                emitter.each_in_section(start, &dimensions, &mut |emitter, start| {
                    emitter.apply_mappers(maps, mapper.clone(), element, start, element_size, flags);
                });
            });
        }
        index
    }

    /// Visits the address of each element that a section names, and none of those in its gaps.
    fn each_in_section(
        &mut self,
        start: Value,
        dimensions: &[(Value, Value)],
        visit: &mut dyn FnMut(&mut Self, Value),
    ) {
        let Some((&(count, distance), inner)) = dimensions.split_first() else { return visit(self, start) };
        self.repeat(count, |emitter, index| {
            let offset = emitter.mul(index, distance);
            let start = emitter.ir().ptr_add(start, offset);
            emitter.each_in_section(start, inner, visit);
        });
    }

    fn add_storage(&mut self, maps: &mut Maps, item: &Item, located: &Located, flags: Flags) {
        let directive = &maps.construct.directive;
        let holds_rows = !located.rows.is_empty();
        let element = self.facts().element(item.ty(self.facts()));
        let (element_size, align) = match self.facts().fixed_size(element).filter(|_| !holds_rows) {
            Some(size) => (size, self.facts().align(element)),
            None => (8, 8),
        };
        // Handing a region the address of a local pointer would keep that pointer out of registers for nothing.
        let is_named = |variable| {
            let mut mapped = directive.clauses.iter().flat_map(|clause| &clause.items);
            mapped.any(|other| other.variable() == Some(variable) && other.is_whole())
        };
        let is_plain_local = item.is_behind_root()
            && directive.is_compute()
            && item.variable().is_some_and(|root| self.facts().has(root, Traits::AUTOMATIC) && !is_named(root));
        let pointer = located.pointers.last().map(|&(pointer, _)| pointer).filter(|_| !is_plain_local);
        let (start, base) = (Some(located.run.start), Some(located.base));
        let entry = Entry {
            element_size,
            align: align.max(64),
            start,
            base,
            pointer,
            ..Entry::new(&item.name, Kind::Map, flags)
        };
        if maps.is_update() && !holds_rows {
            return self.add_strided(maps, entry, &located.run);
        }
        let size = Some(self.span_of(&located.run));
        self.add_entry(maps, Entry { size, ..entry });
        for row in &located.rows {
            let (start, size) = (Some(row.start), Some(self.span_of(row)));
            self.add_entry(maps, Entry { start, size, align: 64, ..Entry::new(&item.name, Kind::Rows, flags) });
        }
    }

    /// An update moves only the elements that it names. Dimensions that turn out to be contiguous are one transfer.
    fn add_strided(&mut self, maps: &mut Maps, entry: Entry, run: &Run) {
        let (mut bytes, one) = (run.element_size, self.i64(1));
        let mut is_contiguous = self.ir().int(Type::Bool, 1);
        let mut strides = Vec::new();
        for &(count, distance) in run.dimensions.iter().rev() {
            let joined = self.mul(count, distance);
            if strides.is_empty() && distance == bytes {
                bytes = joined;
                continue;
            }
            let abuts = self.ir().compare(Condition::Eq, distance, bytes);
            is_contiguous = self.ir().binary(ferry_ir::BinaryOp::And, is_contiguous, abuts);
            bytes = self.ir().select(is_contiguous, joined, bytes);
            let size = Some(self.ir().select(is_contiguous, one, count));
            strides.push(Entry { start: Some(distance), size, ..Entry::new(&entry.name, Kind::Stride, entry.flags) });
        }
        for entry in [Entry { size: Some(bytes), ..entry }].into_iter().chain(strides) {
            self.add_entry(maps, entry);
        }
    }

    fn add_entry(&mut self, maps: &mut Maps, entry: Entry) {
        let Some(slot) = maps.list else { return maps.entries.push(entry) };
        let entries = [entry];
        let item = self.item_records(&entries);
        let (item, list) = (self.ir().address_of(item), self.ir().load(Type::Ptr, slot));
        let arguments = [list, item, self.i32(BOTH_WAYS.bits()), self.operands(&entries)];
        let list = self.ask(LIST_PUSH, &arguments);
        self.ir().store(slot, list);
    }

    /// Lets `fill` make items in loops.
    fn in_list(&mut self, maps: &mut Maps, fill: impl FnOnce(&mut Self, &mut Maps)) {
        if maps.list.is_some() {
            return fill(self, maps);
        }
        let null = self.null();
        let slot = *maps.list.insert(self.slot_holding(null));
        fill(self, maps);
        maps.list = None;
        let start = Some(self.ir().load(Type::Ptr, slot));
        maps.entries.push(Entry { start, ..Entry::new("", Kind::List, Flags::empty()) });
    }

    /// To be called once the runtime has read the entries.
    pub fn free_lists(&mut self, entries: &[Entry]) {
        for list in entries.iter().filter(|entry| entry.kind == Kind::List).filter_map(|entry| entry.start) {
            self.perform(LIST_FREE, &[list]);
        }
    }

    fn default_mapper(&self, maps: &Maps, ty: Ty) -> Option<Rc<Mapper>> {
        let fits = |mapper: &&Rc<Mapper>| self.facts().same_type(mapper.ty, ty);
        maps.construct.mappers.iter().find(fits).filter(|_| !maps.active.iter().any(|active| fits(&active))).cloned()
    }

    fn has_mapped_members(&self, maps: &Maps, ty: Ty) -> bool {
        let facts = self.facts();
        !maps.construct.mappers.is_empty()
            && facts.shape(ty) == Shape::Record
            && facts
                .members(ty)
                .iter()
                .map(|&(_, member)| facts.element(member))
                .any(|member| self.default_mapper(maps, member).is_some() || self.has_mapped_members(maps, member))
    }

    /// Maps each record in `bytes` by its mapper (OpenMP 5.2, 5.8.8), or if it has none, its members by theirs.
    fn apply_mappers(
        &mut self,
        maps: &mut Maps,
        named: Option<Rc<Mapper>>,
        ty: Ty,
        start: Value,
        bytes: Value,
        flags: Flags,
    ) {
        let mapper = named.or_else(|| self.default_mapper(maps, ty));
        if mapper.is_none() && !self.has_mapped_members(maps, ty) {
            return;
        }
        let size = self.language.size(ty);
        let count = self.div(bytes, size);
        self.repeat(count, |emitter, index| {
            let offset = emitter.mul(index, size);
            let record = emitter.ir().ptr_add(start, offset);
            let Some(mapper) = mapper else {
                for (offset, member) in emitter.facts().members(ty) {
                    let (start, bytes) = (emitter.ir().offset(record, offset), emitter.facts().fixed_size(member));
                    let (element, bytes) = (emitter.facts().element(member), emitter.i64(bytes.unwrap_or(0)));
                    emitter.apply_mappers(maps, None, element, start, bytes, flags);
                }
                return;
            };
            maps.active.push(mapper.clone());
            emitter.scoped(|emitter| {
                emitter.bind(mapper.variable, record, Binding::PRIVATE);
                let declaration =
                    Directive { leaves: vec![Leaf::DeclareMapper], clauses: Vec::new(), ..maps.construct.directive };
                for clause in &mapper.clauses {
                    let own = clause_flags(&declaration, clause).unwrap_or_default();
                    emitter.map_clause(maps, clause, own.within(flags));
                }
            });
            maps.active.pop();
        });
    }
}
