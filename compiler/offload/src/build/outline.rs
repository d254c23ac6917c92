//! Moves code into a function of its own, and passes it the variables that it uses.

use ferry_ir::parallel::{Family, Fork, LanePromise, Levels};
use ferry_ir::{Builder, Definition, FuncId, Function, Linkage, Op, Signature, Symbol, Type, Value};

use crate::build::Emitter;
use crate::build::emitter::{Binding, Frame, Storage};
use crate::directive::Leaf;
use crate::{Shape, Traits, Uses, Var};

/// A variable on its way into an outlined function.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capture {
    pub variable: Var,
    /// Its address, if `inside.storage` is `Elsewhere`, and otherwise its value.
    pub word: Value,
    pub inside: Binding,
}

/// The members that a fork starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Members {
    pub levels: Levels,
    pub family: Family,
    pub promise: LanePromise,
}

/// The first arguments of a fork, in its order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sizes {
    pub teams: Value,
    pub threads: Value,
    pub lanes: Value,
    pub thread_limit: Value,
    pub trip_count: Value,
}

impl Members {
    pub fn running(self, body: FuncId) -> Fork {
        Fork { body, levels: self.levels, family: self.family, promise: self.promise }
    }
}

impl Emitter<'_> {
    pub fn free_sizes(&mut self) -> Sizes {
        let free = self.i32(0);
        Sizes { teams: free, threads: free, lanes: free, thread_limit: free, trip_count: self.i64(0) }
    }

    /// Has new members run `body`, which uses `uses` and gets its own names for the `passed` values.
    pub fn fork(
        &mut self,
        members: Members,
        sizes: Sizes,
        uses: &Uses,
        passed: &[Value],
        body: impl FnOnce(&mut Self, &[Value]),
    ) {
        let starts_team = members.family == Family::OpenMp && members.levels != Levels::LANE;
        let captures = self.shared_captures(uses, starts_team);
        let (function, arguments) = self.outline_with("members", &captures, uses, passed, body);
        self.start(members.running(function), sizes, &arguments);
    }

    pub fn start(&mut self, fork: Fork, sizes: Sizes, arguments: &[Value]) {
        let Sizes { teams, threads, lanes, thread_limit, trip_count } = sizes;
        let all = [&[teams, threads, lanes, thread_limit, trip_count], arguments].concat();
        self.ir().effect(Op::Fork(Box::new(fork)), &all);
    }

    /// Shares each variable: by value where no one can tell, since that frees the optimiser from aliasing.
    fn shared_captures(&mut self, uses: &Uses, starts_team: bool) -> Vec<Capture> {
        let mut captures = Vec::new();
        for (&variable, used) in &uses.variables {
            let Some(outside) = self.binding(variable) else { continue };
            // A team can wait for a thread of another, which may change what both share.
            let others_may_write = self.facts().has(variable, Traits::ADDRESS_TAKEN | Traits::VOLATILE)
                || starts_team && outside.storage == Storage::Elsewhere;
            let is_steady = !used.written && (!others_may_write || self.facts().has(variable, Traits::HIDDEN));
            let team_shared = starts_team || outside.team_shared;
            captures.push(match self.facts().shape_of(variable).word().filter(|_| is_steady) {
                Some(ty) => {
                    let inside = Binding { team_shared, storage: Storage::Snapshot };
                    Capture { variable, word: self.read(variable, ty), inside }
                }
                None => {
                    let inside = Binding { team_shared, storage: Storage::Elsewhere };
                    Capture { variable, word: self.language.address(variable), inside }
                }
            });
        }
        captures
    }

    /// Gives the function and its arguments: the captures' words, then the `passed` values that are not constants.
    pub fn outline_with(
        &mut self,
        purpose: &str,
        captures: &[Capture],
        uses: &Uses,
        passed: &[Value],
        body: impl FnOnce(&mut Self, &[Value]),
    ) -> (FuncId, Vec<Value>) {
        let outer = &self.ir().body;
        let constants: Vec<_> = passed.iter().map(|&value| Some((outer.ty(value), outer.as_bits(value)?))).collect();
        let variable_passed = passed.iter().zip(&constants).filter(|(_, constant)| constant.is_none());
        let words = captures.iter().map(|capture| capture.word);
        let arguments: Vec<Value> = words.chain(variable_passed.map(|(&value, _)| value)).collect();
        let types: Vec<Type> = arguments.iter().map(|&value| outer.ty(value)).collect();
        let function = self.outline(purpose, &types, |emitter, parameters| {
            let (words, rest) = parameters.split_at(captures.len());
            for (capture, &word) in captures.iter().zip(words) {
                emitter.receive(capture, word);
                if emitter.is_unaliased(capture, uses) {
                    emitter.ir().body.unaliased.push(word);
                }
            }
            let mut rest = rest.iter().copied();
            let mut received = |constant: &Option<(Type, u128)>| match *constant {
                Some((ty, bits)) => Some(emitter.ir().int(ty, bits as i128)),
                None => rest.next(),
            };
            let passed: Vec<Value> = constants.iter().filter_map(&mut received).collect();
            body(emitter, &passed);
        });
        (function, arguments)
    }

    pub fn receive(&mut self, capture: &Capture, word: Value) {
        match capture.inside.storage {
            Storage::Elsewhere => self.bind(capture.variable, word, capture.inside),
            Storage::Own | Storage::Snapshot => self.bind_value(capture.variable, word, capture.inside),
        }
    }

    /// Whether code with these uses can reach what the capture's word points to only through that word.
    fn is_unaliased(&self, capture: &Capture, uses: &Uses) -> bool {
        let facts = self.facts();
        let may_synchronise = uses.calls || uses.holds(&|inner| !inner.directive.has_any(&[Leaf::AccLoop, Leaf::Simd]));
        if may_synchronise || facts.has(capture.variable, Traits::VOLATILE) {
            return false;
        }
        if capture.inside.storage != Storage::Elsewhere {
            return facts.has(capture.variable, Traits::RESTRICTED) && !uses.writes(capture.variable);
        }
        let is_number = |variable: &Var| {
            !matches!(facts.shape(facts.element(facts.variable(*variable).ty)), Shape::Pointer(_) | Shape::Record)
        };
        let has_other_name =
            facts.has(capture.variable, Traits::ADDRESS_TAKEN) || !facts.has(capture.variable, Traits::AUTOMATIC);
        !has_other_name || uses.variables.keys().all(is_number)
    }

    /// Builds an internal function that returns nothing.
    pub fn outline(&mut self, purpose: &str, types: &[Type], body: impl FnOnce(&mut Self, &[Value])) -> FuncId {
        let signature = Signature::of_scalars(types, &[]);
        let mut builder = Builder::new(&signature);
        let (loc, parameters) = (self.ir().loc, builder.body.params().to_vec());
        builder.loc = loc;
        self.language.begin_function(builder);
        self.scoped(|emitter| {
            emitter.context().frame = Frame::default();
            body(emitter, &parameters);
        });
        self.ir().ret(&[]);
        let definition = Definition::Body(Box::new(self.language.end_function()));
        let name = format!("{}.{purpose}.{}", self.language.function_name(), self.language.module().functions.len());
        let symbol = Symbol { name, linkage: Linkage::Internal, loc, ..Symbol::default() };
        self.language.module().functions.push(Function { symbol, signature, definition, ..Function::default() })
    }
}
