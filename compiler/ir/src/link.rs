//! Which symbols refer to which, and copying definitions from one module to another.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::*;

/// The id that each copied symbol got.
pub type SymbolMap = FxHashMap<SymbolId, SymbolId>;

impl From<FuncId> for SymbolId {
    fn from(function: FuncId) -> SymbolId {
        SymbolId::Function(function)
    }
}

impl From<GlobalId> for SymbolId {
    fn from(global: GlobalId) -> SymbolId {
        SymbolId::Global(global)
    }
}

impl SymbolId {
    pub fn function(self) -> Option<FuncId> {
        match self {
            SymbolId::Function(function) => Some(function),
            SymbolId::Global(_) => None,
        }
    }

    pub fn global(self) -> Option<GlobalId> {
        match self {
            SymbolId::Function(_) => None,
            SymbolId::Global(global) => Some(global),
        }
    }
}

impl Op {
    /// The symbol that the operation itself names.
    #[inline]
    pub fn symbol(&self) -> Option<SymbolId> {
        match self {
            Op::Call(callee) => Some((*callee).into()),
            Op::Fork(fork) => Some(fork.body.into()),
            Op::Reduce(reduce) => Some(reduce.combiner.into()),
            Op::ThreadLocalAddress(global) => Some((*global).into()),
            _ => None,
        }
    }

    fn set_symbol(&mut self, symbol: SymbolId) {
        match (self, symbol) {
            (Op::Call(callee), SymbolId::Function(function)) => *callee = function,
            (Op::Fork(fork), SymbolId::Function(function)) => fork.body = function,
            (Op::Reduce(reduce), SymbolId::Function(function)) => reduce.combiner = function,
            (Op::ThreadLocalAddress(old), SymbolId::Global(global)) => *old = global,
            _ => unreachable!("a symbol is replaced by one of its kind"),
        }
    }
}

impl Body {
    /// Visits each reference to a symbol in the layout's blocks, with its location.
    pub fn for_each_reference(&self, mut visit: impl FnMut(SymbolId, Loc)) {
        let symbol = |value| match self.as_constant(value) {
            Some(Constant::Symbol(symbol)) => Some(symbol),
            _ => None,
        };
        for &block in &self.layout {
            let block = &self.blocks[block];
            for &inst in &block.insts {
                let inst = &self.insts[inst];
                let named = inst.op.symbol().into_iter().chain(inst.args.iter().filter_map(|&arg| symbol(arg)));
                named.for_each(|symbol| visit(symbol, inst.loc));
            }
            block.terminator.uses().filter_map(symbol).for_each(|symbol| visit(symbol, block.loc));
        }
    }

    /// Replaces each symbol that the body refers to by another of the same kind. It also compacts the body.
    pub fn map_symbols(&mut self, mut map: impl FnMut(SymbolId) -> SymbolId) {
        for data in self.values.values_mut() {
            if let ValueDef::Constant(Constant::Symbol(symbol)) = &mut data.def {
                *symbol = map(*symbol);
            }
        }
        self.compact();
        for inst in self.insts.values_mut() {
            if let Some(symbol) = inst.op.symbol() {
                inst.op.set_symbol(map(symbol));
            }
        }
    }
}

impl Module {
    /// The functions, then the variables.
    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> + use<> {
        self.functions.keys().map(SymbolId::from).chain(self.globals.keys().map(SymbolId::from))
    }

    pub fn symbols_by_name(&self) -> FxHashMap<&str, SymbolId> {
        self.symbols().map(|id| (self.symbol(id).name.as_str(), id)).collect()
    }

    pub fn has_symbol(&self, id: SymbolId) -> bool {
        match id {
            SymbolId::Function(function) => self.functions.is_valid(function),
            SymbolId::Global(global) => self.globals.is_valid(global),
        }
    }

    pub fn is_defined(&self, id: SymbolId) -> bool {
        match id {
            SymbolId::Function(function) => !matches!(self.functions[function].definition, Definition::Declared),
            SymbolId::Global(global) => !matches!(self.globals[global].contents, Contents::Declared),
        }
    }

    /// Visits each reference that a symbol's definition makes, with its location.
    pub fn for_each_reference(&self, id: SymbolId, mut visit: impl FnMut(SymbolId, Loc)) {
        let loc = self.symbol(id).loc;
        match id {
            SymbolId::Function(function) => match &self.functions[function].definition {
                Definition::Declared => {}
                Definition::Body(body) => body.for_each_reference(visit),
                Definition::Machine(code) => code.references.iter().for_each(|field| visit(field.target, loc)),
                Definition::Alias(target) => visit((*target).into(), loc),
            },
            SymbolId::Global(global) => match &self.globals[global].contents {
                Contents::Declared => {}
                Contents::Data { pointers, .. } => pointers.iter().for_each(|pointer| visit(pointer.target, loc)),
                Contents::Alias(target) => visit((*target).into(), loc),
            },
        }
    }

    /// The definitions that matter even if nothing refers to them: exported and `used` ones, those placed on a
    /// device, kernels, constructors and destructors.
    pub fn roots(&self) -> Vec<SymbolId> {
        let is_root = |&id: &SymbolId| {
            let symbol = self.symbol(id);
            let exported = !matches!(symbol.linkage, Linkage::Internal | Linkage::InlineOnly);
            let on_device = matches!(symbol.placement, Placement::Both | Placement::Link) && id.global().is_some();
            self.is_defined(id) && (exported || symbol.used || on_device)
        };
        let kernels = self.kernels.iter().map(|kernel| kernel.fork.body);
        let startup = self.constructors.iter().chain(&self.destructors).map(|entry| entry.0);
        self.symbols().filter(is_root).chain(kernels.chain(startup).map(SymbolId::from)).collect()
    }

    /// The roots and all that they lead to, in id order. The search enters only the definitions that `enter` accepts.
    pub fn reachable(&self, roots: &[SymbolId], enter: impl Fn(SymbolId) -> bool) -> Vec<SymbolId> {
        let mut seen: FxHashSet<SymbolId> = roots.iter().copied().collect();
        let mut stack = roots.to_vec();
        while let Some(id) = stack.pop() {
            if enter(id) {
                self.for_each_reference(id, |target, _| stack.extend(seen.insert(target).then_some(target)));
            }
        }
        let mut found: Vec<_> = seen.into_iter().collect();
        found.sort_unstable();
        found
    }

    /// A new module with the same files and what the roots lead to. A symbol that `keep_definition` rejects is only
    /// declared there. The kernels whose bodies were copied come along, in order.
    pub fn extract(&self, roots: &[SymbolId], keep_definition: impl Fn(SymbolId) -> bool) -> (Module, SymbolMap) {
        let mut part = Module { files: self.files.clone(), ..Module::default() };
        let reached = self.reachable(roots, &keep_definition);
        let map: SymbolMap = reached.iter().map(|&id| (id, part.declare_like(self, id))).collect();
        for &id in reached.iter().filter(|&&id| keep_definition(id)) {
            part.define_like(self, id, &map);
        }
        for kernel in &self.kernels {
            if let Some(&SymbolId::Function(body)) = map.get(&kernel.fork.body.into()) {
                part.kernels.push(kernel.clone());
                part.kernels.last_mut().expect("just pushed").fork.body = body;
            }
        }
        (part, map)
    }

    /// Gives a definition from `library` to each symbol that this module refers to, only declares, and `wanted`
    /// accepts; and likewise to all that those definitions need. Returns the symbols that it defined, now internal.
    ///
    /// Symbols match by name. What this module defines wins, unless it is internal or only for inlining. A function
    /// takes the library's signature, and calls that assumed another become `CallPointer`s.
    pub fn link_from(&mut self, library: &Module, wanted: impl Fn(&str) -> bool) -> Vec<SymbolId> {
        let (needed, mut map) = self.match_with(library, wanted);
        let copied = library.reachable(&needed, |id| map.get(&id).is_none_or(|&ours| self.lacks(ours)));
        let mut names: FxHashSet<String> = self.symbols().map(|id| self.symbol(id).name.clone()).collect();
        for &id in &copied {
            map.entry(id).or_insert_with(|| {
                let new = self.declare_like(library, id);
                let symbol = self.symbol_mut(new);
                symbol.loc = Loc::default();
                while !names.insert(symbol.name.clone()) {
                    symbol.name.push_str(".lib");
                }
                new
            });
        }
        let old_signatures: SecondaryMap<FuncId, Signature> =
            self.functions.iter().map(|(id, function)| (id, function.signature.clone())).collect();
        let files: Vec<u32> = library.files.iter().map(|path| self.add_file(path)).collect();
        let mut defined = Vec::new();
        for id in copied {
            if library.is_defined(id) && self.lacks(map[&id]) {
                self.adopt(library, id, &map, &files);
                defined.push(map[&id]);
            }
        }
        self.loosen_calls(library, &map, &defined, &old_signatures);
        defined
    }

    /// The index of a path in [`Module::files`], which is added if it is new.
    pub fn add_file(&mut self, path: &str) -> u32 {
        let index = self.files.iter().position(|file| file == path).unwrap_or_else(|| {
            self.files.push(path.to_owned());
            self.files.len() - 1
        });
        index as u32
    }

    fn lacks(&self, id: SymbolId) -> bool {
        !self.is_defined(id) || self.symbol(id).linkage == Linkage::InlineOnly
    }

    /// The library's definitions that this module asks for, and this module's id for each symbol that both name.
    fn match_with(&self, library: &Module, wanted: impl Fn(&str) -> bool) -> (Vec<SymbolId>, SymbolMap) {
        let mut referenced = FxHashSet::default();
        self.symbols().for_each(|id| self.for_each_reference(id, |target, _| _ = referenced.insert(target)));
        let names = self.symbols_by_name();
        let (mut needed, mut map) = (Vec::new(), SymbolMap::default());
        for theirs in library.symbols().filter(|&id| library.symbol(id).linkage != Linkage::Internal) {
            let name = library.symbol(theirs).name.as_str();
            let Some(&ours) = names.get(name) else { continue };
            if ours.function().is_some() != theirs.function().is_some() {
                continue;
            }
            if self.symbol(ours).linkage != Linkage::Internal {
                map.insert(theirs, ours);
                if self.lacks(ours) && library.is_defined(theirs) && referenced.contains(&ours) && wanted(name) {
                    needed.push(theirs);
                }
            }
        }
        (needed, map)
    }

    fn adopt(&mut self, library: &Module, theirs: SymbolId, map: &SymbolMap, files: &[u32]) {
        let relocate = |loc: &mut Loc| loc.file = files.get(loc.file as usize).copied().unwrap_or(0);
        self.define_like(library, theirs, map);
        let symbol = self.symbol_mut(map[&theirs]);
        let name = std::mem::take(&mut symbol.name);
        *symbol = Symbol { name, linkage: Linkage::Internal, ..library.symbol(theirs).clone() };
        relocate(&mut symbol.loc);
        if let Some(body) = map[&theirs].function().and_then(|id| self.functions[id].body_mut()) {
            body.insts.values_mut().for_each(|inst| relocate(&mut inst.loc));
            body.blocks.values_mut().for_each(|block| relocate(&mut block.loc));
        }
    }

    /// Turns each `Call` whose callee does not have the signature that its author saw into a `CallPointer`.
    fn loosen_calls(
        &mut self,
        library: &Module,
        map: &SymbolMap,
        defined: &[SymbolId],
        old_signatures: &SecondaryMap<FuncId, Signature>,
    ) {
        let (mut seen_by_library, mut seen_by_us) = (FxHashMap::default(), FxHashMap::default());
        for (theirs, ours) in map.iter().filter_map(|(theirs, ours)| theirs.function().zip(ours.function())) {
            let actual = &self.functions[ours].signature;
            for (seen, views) in
                [(&library.functions[theirs].signature, &mut seen_by_library), (&old_signatures[ours], &mut seen_by_us)]
            {
                if seen != actual {
                    views.insert(ours, seen);
                }
            }
        }
        if seen_by_library.is_empty() && seen_by_us.is_empty() {
            return;
        }
        for (id, function) in self.functions.iter_mut() {
            let views = if defined.contains(&id.into()) { &seen_by_library } else { &seen_by_us };
            let Some(body) = function.body_mut() else { continue };
            for inst in body.insts.keys() {
                if let Op::Call(callee) = body.insts[inst].op
                    && let Some(&signature) = views.get(&callee)
                {
                    let address = body.constant(Type::Ptr, Constant::Symbol(callee.into()));
                    body.insts[inst].op = Op::CallPointer(Box::new(signature.clone()));
                    body.insts[inst].args.insert(0, address);
                }
            }
        }
    }

    fn declare_like(&mut self, other: &Module, id: SymbolId) -> SymbolId {
        let symbol = other.symbol(id).clone();
        match id {
            SymbolId::Function(id) => {
                let Function { signature, attributes, .. } = &other.functions[id];
                let (signature, attributes) = (signature.clone(), *attributes);
                self.functions.push(Function { symbol, signature, attributes, ..Function::default() }).into()
            }
            SymbolId::Global(id) => {
                self.globals.push(Global { symbol, contents: Contents::Declared, ..other.globals[id] }).into()
            }
        }
    }

    /// Copies a definition to the symbol that `map` gives. Debug variables stay behind with their types.
    fn define_like(&mut self, other: &Module, id: SymbolId, map: &SymbolMap) {
        const KIND: &str = "a symbol is copied to one of its kind";
        match id {
            SymbolId::Function(from) => {
                let mut function = other.functions[from].clone();
                match &mut function.definition {
                    Definition::Declared => {}
                    Definition::Body(body) => {
                        body.debug = None;
                        // A dead constant may name a symbol that was not copied.
                        body.map_symbols(|symbol| map.get(&symbol).copied().unwrap_or(symbol));
                    }
                    Definition::Machine(code) => code.references.iter_mut().for_each(|r| r.target = map[&r.target]),
                    Definition::Alias(target) => *target = map[&(*target).into()].function().expect(KIND),
                }
                let to = &mut self.functions[map[&id].function().expect(KIND)];
                *to = Function { symbol: std::mem::take(&mut to.symbol), ..function };
            }
            SymbolId::Global(from) => {
                let mut global = other.globals[from].clone();
                match &mut global.contents {
                    Contents::Declared => {}
                    Contents::Data { pointers, .. } => pointers.iter_mut().for_each(|p| p.target = map[&p.target]),
                    Contents::Alias(target) => *target = map[&(*target).into()].global().expect(KIND),
                }
                let to = &mut self.globals[map[&id].global().expect(KIND)];
                *to = Global { symbol: std::mem::take(&mut to.symbol), ..global };
            }
        }
    }
}
