//! What the builders of all constructs share: the front end, and what the enclosing constructs have set up.

use std::rc::Rc;

use ferry_abi::entry::EntryPoint;
use ferry_abi::threads::Cancel;
use ferry_ir::parallel::Levels;
use ferry_ir::{Block, Builder, FuncId, GlobalId, Ordering, SymbolId, Type, Value};
use ferry_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use crate::build::acc::levels::Verdicts;
use crate::build::acc::probe::Probe;
use crate::build::data::directives::VisibleData;
use crate::build::omp::sync::Doacross;
use crate::build::private::Copy;
use crate::directive::{Body, Construct, Leaf, Operator};
use crate::records::{Record, signature_of};
use crate::{Expr, Facts, Language, Shape, Traits, Ty, Var};

/// What the front end keeps for this crate while it builds a module.
#[derive(Default)]
pub struct State {
    /// The order of an atomic construct that names none, if `requires` set it.
    pub atomic_order: Option<Ordering>,
    /// Whether to say what became of each loop and region.
    pub remarks: bool,
    pub(crate) probe: Option<Probe>,
    pub(crate) context: Context,
    bindings: Vec<(Var, Binding)>,
    strings: FxHashMap<String, GlobalId>,
    pub(crate) combiners: FxHashMap<(Operator, Ty), FuncId>,
    pub(crate) critical_locks: FxHashMap<String, GlobalId>,
    pub(crate) image: Option<GlobalId>,
}

/// What the constructs round the current point have set up.
#[derive(Clone, Default)]
pub(crate) struct Context {
    /// The innermost OpenMP leaf that starts members or shares work.
    pub enclosing: Option<Leaf>,
    /// In an OpenACC region, the levels that a loop here may still use.
    pub free_levels: Option<Levels>,
    /// In an OpenACC region, the leaf that made it.
    pub region: Option<Leaf>,
    /// The word of the innermost `default` clause on an OpenACC `data` construct.
    pub default_data: Option<&'static str>,
    pub verdicts: Rc<Verdicts>,
    /// The code has been built before, and remarked on then.
    pub is_quiet: bool,
    pub frame: Frame,
}

/// The part of the context that refers to the current function's values and blocks.
#[derive(Clone, Default)]
pub(crate) struct Frame {
    /// The function is a compute region.
    pub is_kernel: bool,
    /// The device and queue of a `kernels` region, for all its launches.
    pub destination: Option<(Value, Value)>,
    /// The variables that such a region makes for itself and hands to its launches. No `default` clause is about them.
    pub split_locals: Vec<Var>,
    pub visible_data: Vec<VisibleData>,
    /// Where the thread goes if a construct is cancelled.
    pub cancel_targets: Vec<(Cancel, Block)>,
    pub doacross: Option<Doacross>,
    /// A gang's running totals for the reductions of its loops.
    pub gang_totals: Vec<Copy>,
}

/// What a construct has made of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Binding {
    /// All threads of the team see one value.
    pub team_shared: bool,
    pub storage: Storage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    /// In the current frame.
    Own,
    /// A copy of a value that nothing changes meanwhile.
    Snapshot,
    /// Outside the frame, where others may write it.
    Elsewhere,
}

impl Binding {
    pub const PRIVATE: Binding = Binding { team_shared: false, storage: Storage::Own };
}

pub(crate) struct Emitter<'a> {
    pub language: &'a mut dyn Language,
}

impl Emitter<'_> {
    pub fn ir(&mut self) -> &mut Builder {
        self.language.ir()
    }

    pub fn facts(&self) -> &dyn Facts {
        self.language.facts()
    }

    pub fn context(&mut self) -> &mut Context {
        &mut self.language.state().context
    }

    pub fn error(&self, span: Span, message: impl Into<String>) {
        self.language.diagnostics().error(span, message);
    }

    pub fn remark(&mut self, span: Span, text: String) {
        if self.language.state().remarks && !self.context().is_quiet {
            self.language.diagnostics().report(Diagnostic::remark(span, text));
        }
    }

    /// Has the front end build the functions that the code so far calls, none of which is inside these constructs.
    pub fn define_callees(&mut self) {
        let state = self.language.state();
        let outer = (std::mem::take(&mut state.context), std::mem::take(&mut state.bindings));
        self.language.define_callees();
        let state = self.language.state();
        (state.context, state.bindings) = outer;
    }

    pub fn locate_at(&mut self, span: Span) {
        let loc = self.language.loc(span);
        self.ir().loc = loc;
    }

    /// Runs `inside`, then forgets the bindings and context that it set up.
    pub fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let (context, depth) = (self.context().clone(), self.language.state().bindings.len());
        let result = inside(self);
        for (variable, _) in self.language.state().bindings.split_off(depth).into_iter().rev() {
            self.language.unbind(variable);
        }
        *self.context() = context;
        result
    }

    pub fn bind(&mut self, variable: Var, address: Value, binding: Binding) {
        self.language.bind(variable, address);
        self.language.state().bindings.push((variable, binding));
    }

    /// Binds a scalar to a new slot that holds `value`.
    pub fn bind_value(&mut self, variable: Var, value: Value, binding: Binding) {
        let slot = self.slot_holding(value);
        self.bind(variable, slot, binding);
    }

    /// `None` for a static variable that is still where the program declared it.
    pub fn binding(&mut self, variable: Var) -> Option<Binding> {
        let bindings = &self.language.state().bindings;
        let bound = bindings.iter().rev().find(|(bound, _)| *bound == variable).map(|&(_, binding)| binding);
        bound.or(self.facts().has(variable, Traits::AUTOMATIC).then_some(Binding::PRIVATE))
    }

    /// Builds the construct's code as it is written.
    pub fn block(&mut self, construct: &Construct) {
        let loc = self.ir().loc;
        match &construct.body {
            Body::Block(statement) => self.language.statement(*statement),
            Body::Nest(nest) => self.language.statement(nest.statement),
            Body::Sections(statements) => statements.iter().for_each(|&statement| self.language.statement(statement)),
            Body::None | Body::Atomic(_) => {}
        }
        self.ir().loc = loc;
    }

    /// Builds the construct's code, and a call of `cleanup` on every way out of it.
    pub fn block_then(&mut self, construct: &Construct, cleanup: EntryPoint, arguments: &[Value]) {
        let cleanup = self.import(cleanup);
        if let Body::Block(statement) = construct.body {
            self.language.statement_then(statement, cleanup, arguments);
        }
    }

    pub fn import(&mut self, entry: EntryPoint) -> FuncId {
        self.language.import(entry.name, &signature_of(entry))
    }

    /// Calls an entry point that has a result.
    pub fn ask(&mut self, entry: EntryPoint, arguments: &[Value]) -> Value {
        let function = self.import(entry);
        self.ir().call(function, &signature_of(entry), arguments)[0]
    }

    pub fn ask_whether(&mut self, entry: EntryPoint, arguments: &[Value]) -> Value {
        let answer = self.ask(entry, arguments);
        self.is_nonzero(answer)
    }

    pub fn perform(&mut self, entry: EntryPoint, arguments: &[Value]) {
        let function = self.import(entry);
        self.ir().call(function, &signature_of(entry), arguments);
    }

    pub fn i32(&mut self, value: impl Into<i128>) -> Value {
        self.ir().int(Type::I32, value.into())
    }

    pub fn i64(&mut self, value: impl Into<i128>) -> Value {
        self.ir().int(Type::I64, value.into())
    }

    pub fn null(&mut self) -> Value {
        self.ir().int(Type::Ptr, 0)
    }

    /// An integer expression, converted to `ty`.
    pub fn integer(&mut self, expr: Expr, ty: Type) -> Value {
        if let Some(constant) = self.facts().constant(expr) {
            return self.ir().int(ty, constant);
        }
        let signed = self.shape_of_expr(expr).is_signed();
        let value = self.language.value(expr);
        self.ir().resize(value, ty, signed)
    }

    pub fn integer_or(&mut self, expr: Option<Expr>, ty: Type, default: impl Into<i128>) -> Value {
        match expr {
            Some(expr) => self.integer(expr, ty),
            None => self.ir().int(ty, default.into()),
        }
    }

    pub fn shape_of_expr(&self, expr: Expr) -> Shape {
        self.facts().shape(self.facts().type_of(expr))
    }

    pub fn slot_holding(&mut self, value: Value) -> Value {
        let bytes = self.ir().ty(value).bytes();
        let slot = self.ir().slot(bytes.into(), bytes);
        self.ir().store(slot, value);
        slot
    }

    pub fn store_at(&mut self, base: Value, offset: usize, value: Value) {
        let address = self.ir().offset(base, offset as u64);
        self.ir().store(address, value);
    }

    pub fn load_at(&mut self, ty: Type, base: Value, offset: usize) -> Value {
        let address = self.ir().offset(base, offset as u64);
        self.ir().load(ty, address)
    }

    /// The value of a variable that fits a word.
    pub fn read(&mut self, variable: Var, ty: Type) -> Value {
        let address = self.language.address(variable);
        self.ir().load(ty, address)
    }

    pub fn string(&mut self, text: &str) -> SymbolId {
        if let Some(&known) = self.language.state().strings.get(text) {
            return SymbolId::Global(known);
        }
        let global = Record::of([text.as_bytes(), &[0]].concat()).define(self.language.module(), "text");
        self.language.state().strings.insert(text.to_owned(), global);
        SymbolId::Global(global)
    }

    pub fn function_address(&mut self, function: FuncId) -> Value {
        self.ir().address_of(SymbolId::Function(function))
    }
}
