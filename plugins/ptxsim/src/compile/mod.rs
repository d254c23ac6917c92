//! Checks a parsed module and turns each instruction into a closure over its operands' slots.

mod arithmetic;
mod bits;
mod collective;
mod compare;
mod control;
mod convert;
mod float;
mod function;
mod layout;
mod memory;
mod opcode;
mod operands;
mod rounding;
mod special;
mod variables;

use crate::config::{BLOCK_SHARED_BYTES, MAX_BLOCK_THREADS, MAX_PARAMETER_BYTES};
use crate::exec::system::{SYSTEM_CALLS, SystemCall};
use crate::exec::{ROW_BYTES, Row, Slot};
use crate::memory::Arena;
use crate::program::{CALL_STACK_BYTES, Kernel, Program};
use crate::ptx::LoadError;
use crate::ptx::syntax::{self, Signature, Variable};
use crate::ptx::types::Space;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// The error is a message, to which the caller adds the line.
type Result<T = ()> = std::result::Result<T, String>;

pub enum Failure {
    Invalid(LoadError),
    OutOfMemory,
}

impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Failure {
        Failure::Invalid(error)
    }
}

/// Loads PTX text. Its variables are allocated in `arena`, and `unload` frees them.
pub fn load(text: &[u8], id: u32, arena: &Arena) -> std::result::Result<Program, Failure> {
    let syntax = crate::ptx::parse(text)?;
    let program = Program { id, files: syntax.files.iter().cloned().collect(), ..Program::default() };
    let mut module =
        Module { program, arena, symbols: Default::default(), constants: Default::default(), uses: vec![] };
    match module.build(&syntax) {
        Ok(()) => Ok(module.program),
        Err(failure) => {
            unload(&module.program, arena);
            Err(failure)
        }
    }
}

pub use variables::unload;

/// What a name outside any function stands for.
#[derive(Clone, Copy)]
enum Symbol<'a> {
    Global(Space, u64),
    /// An index into `Program::shared`.
    Shared(usize),
    Function(usize, &'a syntax::Function<'a>),
    System(&'static SystemCall),
    /// Declared, but defined nowhere. Only using it is an error.
    Unresolved,
}

/// What a function refers to, or, for the last of `Module::uses`, what calls through pointers may.
#[derive(Default)]
struct Uses {
    calls: Vec<usize>,
    calls_indirectly: bool,
    shared: Vec<usize>,
}

struct Module<'a> {
    program: Program,
    arena: &'a Arena,
    symbols: FxHashMap<&'a str, Symbol<'a>>,
    constants: FxHashMap<(u64, bool), Slot>,
    uses: Vec<Uses>,
}

impl<'a> Module<'a> {
    fn build(&mut self, syntax: &'a syntax::Module<'a>) -> std::result::Result<(), Failure> {
        let definitions: Vec<_> = syntax.functions.iter().filter(|function| function.body.is_some()).collect();
        self.uses.resize_with(definitions.len() + 1, Uses::default);
        for (index, &function) in definitions.iter().enumerate() {
            self.define(function.name, Symbol::Function(index, function), function.line)?;
        }
        for prototype in syntax.functions.iter().filter(|function| function.body.is_none()) {
            let system = SYSTEM_CALLS.iter().find(|call| call.name == prototype.name);
            self.symbols.entry(prototype.name).or_insert(system.map_or(Symbol::Unresolved, Symbol::System));
        }
        self.define_variables(&syntax.variables)?;
        for (index, function) in definitions.iter().enumerate() {
            function::compile(self, index, function)?;
        }
        let stacks = self.static_stacks();
        for (index, function) in definitions.iter().enumerate().filter(|(_, function)| function.is_kernel) {
            let kernel = self.kernel(index, function, stacks[index]).map_err(at(function.line))?;
            self.program.kernels.push(kernel);
        }
        Ok(())
    }

    fn define(&mut self, name: &'a str, symbol: Symbol<'a>, line: u32) -> std::result::Result<(), LoadError> {
        match self.symbols.insert(name, symbol) {
            None | Some(Symbol::Unresolved) => Ok(()),
            _ => Err(LoadError { line, message: format!("`{name}` is defined twice") }),
        }
    }

    fn constant(&mut self, value: u64, wide: bool) -> Slot {
        let (value, bytes) = if wide { (value, 8) } else { (value & 0xffff_ffff, 4) };
        let rows = &mut self.program.constants;
        *self.constants.entry((value, wide)).or_insert_with(|| {
            let slot = Slot::constant(rows.len() * ROW_BYTES);
            let row = Row(std::array::from_fn(|byte| value.to_le_bytes()[byte % bytes]));
            rows.extend(std::iter::repeat_n(row, bytes / 4));
            slot
        })
    }

    /// The address of a function, which calls through pointers may then reach.
    fn take_address(&mut self, function: usize) -> u64 {
        self.uses.last_mut().expect("one more than there are functions").calls.push(function);
        self.program.function_address(function)
    }

    fn kernel(&self, index: usize, function: &syntax::Function, stack_bytes: usize) -> Result<Kernel> {
        let shared = self.reachable_shared(index);
        let shared_bytes = shared.iter().filter_map(|&variable| self.program.shared[variable].bytes).sum();
        let required = function.required_threads.map(|extents| extents.into_iter().fold(1, u32::saturating_mul));
        let kernel = Kernel {
            function: index,
            parameters: parameter_layout(&function.signature),
            shared,
            shared_bytes,
            stack_bytes,
            max_threads: function.max_threads.or(required).unwrap_or(u32::MAX).min(MAX_BLOCK_THREADS),
            required_threads: function.required_threads,
        };
        let sizes = [
            ("shared memory", shared_bytes, BLOCK_SHARED_BYTES),
            ("parameters", kernel.parameter_bytes(), MAX_PARAMETER_BYTES),
        ];
        match sizes.into_iter().find(|(_, bytes, limit)| bytes > limit) {
            Some((what, bytes, limit)) => Err(format!("`{}` has {bytes} bytes of {what}; {limit} fit", function.name)),
            None => Ok(kernel),
        }
    }

    fn reachable_shared(&self, kernel: usize) -> Vec<usize> {
        let (mut seen, mut pending, mut shared) = (FxHashSet::default(), vec![kernel], Vec::new());
        while let Some(function) = pending.pop() {
            if seen.insert(function) {
                let uses = &self.uses[function];
                shared.extend(&uses.shared);
                pending.extend(uses.calls.iter().copied().chain(uses.calls_indirectly.then_some(self.uses.len() - 1)));
            }
        }
        shared.sort_unstable();
        shared.dedup();
        shared
    }

    /// The stack that each function needs for its direct calls. One that closes a cycle counts as needing none.
    fn static_stacks(&self) -> Vec<usize> {
        let functions = &self.program.functions;
        let (mut stacks, mut seen) = (vec![0; functions.len()], vec![false; functions.len()]);
        let mut pending: Vec<_> = (0..functions.len()).map(|function| (function, false)).collect();
        while let Some((function, callees_done)) = pending.pop() {
            let calls = &self.uses[function].calls;
            if callees_done {
                let deepest = calls.iter().map(|&callee| stacks[callee] + CALL_STACK_BYTES).max().unwrap_or(0);
                stacks[function] = functions[function].local_bytes + functions[function].local_align - 1 + deepest;
            } else if !std::mem::replace(&mut seen[function], true) {
                pending.push((function, true));
                pending.extend(calls.iter().map(|&callee| (callee, false)));
            }
        }
        stacks
    }
}

/// Where each of a kernel's parameters lies in their block.
fn parameter_layout(signature: &Signature) -> Vec<Range<usize>> {
    let mut end = 0_usize;
    let place = |parameter: &Variable| {
        let start = end.next_multiple_of(parameter.align);
        end = start + parameter.bytes;
        start..end
    };
    signature.parameters.iter().map(place).collect()
}

fn at(line: u32) -> impl Fn(String) -> LoadError {
    move |message| LoadError { line, message }
}
