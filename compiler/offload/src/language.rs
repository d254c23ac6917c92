//! What a front end provides. Its expressions, statements, variables and types are opaque numbers here.

use std::collections::BTreeMap;
use std::rc::Rc;

use ferry_ir::parallel::Levels;
use ferry_ir::{Block, Body, Builder, FuncId, Loc, Module, Signature, Type, Value};
use ferry_source::{Diagnostics, Span};

use crate::State;
use crate::directive::{Construct, Directive, Operator};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expr(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stmt(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty(pub u32);

#[derive(Clone, Copy, Debug)]
pub enum Code {
    Expr(Expr),
    Stmt(Stmt),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Boolean(Type),
    Integer {
        ty: Type,
        signed: bool,
    },
    Float(Type),
    Complex(Type),
    Pointer(Ty),
    Array(Ty),
    Record,
    /// A type with no objects, such as a function's.
    Other,
}

impl Shape {
    /// The type of the one IR value that holds it, if that fits an 8-byte word.
    pub fn word(self) -> Option<Type> {
        match self {
            Shape::Boolean(ty) | Shape::Integer { ty, .. } | Shape::Float(ty) => (ty.bytes() <= 8).then_some(ty),
            Shape::Pointer(_) => Some(Type::Ptr),
            Shape::Complex(_) | Shape::Array(_) | Shape::Record | Shape::Other => None,
        }
    }

    pub fn is_array(self) -> bool {
        matches!(self, Shape::Array(_))
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self, Shape::Array(_) | Shape::Record)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Shape::Integer { signed: true, .. })
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u16 {
        /// It lives in a function's frame.
        const AUTOMATIC = 1;
        const THREAD_LOCAL = 1 << 1;
        /// A pointer may lead to it.
        const ADDRESS_TAKEN = 1 << 2;
        const CONSTANT = 1 << 3;
        /// Every access counts: it is volatile or atomic.
        const VOLATILE = 1 << 4;
        /// A pointer whose target is reached in no other way.
        const RESTRICTED = 1 << 5;
        /// The front end made it, to hold an array's length for example. It is set once.
        const HIDDEN = 1 << 6;
        /// A directive gave it a lasting copy on each device.
        const ON_DEVICE = 1 << 7;
        /// `declare target link`: a region that uses it maps it.
        const LINKED = 1 << 8;
        /// Some data clause names the variable itself.
        const LISTED = 1 << 9;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub ty: Ty,
    pub traits: Traits,
}

/// What a piece of code needs from outside itself.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    /// The variables declared outside it, with those that hold the lengths in its types.
    pub variables: BTreeMap<Var, Use>,
    /// It calls a function that may touch memory.
    pub calls: bool,
    /// It reads through a pointer or a subscript, or has side effects.
    pub impure: bool,
    /// The levels that the OpenACC routines which it calls share work among.
    pub routine_levels: Levels,
    /// The outermost constructs in it.
    pub nested: Vec<Rc<Construct>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub span: Span,
    /// It is assigned, in whole or part, or its address is taken.
    pub written: bool,
}

impl Uses {
    pub fn add(&mut self, variable: Var, span: Span, written: bool) {
        self.variables.entry(variable).or_insert(Use { span, written }).written |= written;
    }

    pub fn merge(&mut self, other: &Uses) {
        for (&variable, used) in &other.variables {
            self.add(variable, used.span, used.written);
        }
        self.calls |= other.calls;
        self.impure |= other.impure;
        self.routine_levels |= other.routine_levels;
        self.nested.extend(other.nested.iter().cloned());
    }

    pub fn add_expressions(&mut self, exprs: impl IntoIterator<Item = Expr>, facts: &dyn Facts) {
        for expr in exprs {
            self.merge(&facts.uses(Code::Expr(expr)));
        }
    }

    /// Adds the variables that a variable's size and layout depend on.
    pub fn add_lengths(&mut self, variable: Var, span: Span, facts: &dyn Facts) {
        for length in facts.length_variables(facts.variable(variable).ty) {
            self.add(length, span, false);
        }
    }

    pub fn writes(&self, variable: Var) -> bool {
        self.variables.get(&variable).is_some_and(|used| used.written)
    }

    /// Whether any construct in it, at any depth, passes the test.
    pub fn holds(&self, test: &dyn Fn(&Construct) -> bool) -> bool {
        self.nested.iter().any(|construct| test(construct) || construct.body_uses.holds(test))
    }
}

/// How the iterations of a loop use a scalar that they assign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// No iteration reads what another left. With `always`, every iteration assigns it.
    Temporary {
        always: bool,
    },
    /// It is assigned and never read.
    Flag,
    /// It is only ever combined with this operator.
    Accumulator(Operator),
    Carried,
}

#[derive(Clone, Copy, Debug)]
pub struct MovedAccess {
    pub span: Span,
    /// It moves to the next element when the variable grows by one.
    pub is_contiguous: bool,
}

/// One statement of a block.
#[derive(Clone, Debug)]
pub enum Part {
    Declaration(Stmt),
    Construct(Stmt, Rc<Construct>),
    Other(Stmt),
}

/// What is known of a parsed program.
pub trait Facts {
    fn variable(&self, variable: Var) -> Variable;
    fn name(&self, variable: Var) -> String;
    fn shape(&self, ty: Ty) -> Shape;
    fn fixed_size(&self, ty: Ty) -> Option<u64>;
    fn align(&self, ty: Ty) -> u32;
    /// With what its declaration adds to its type's.
    fn variable_align(&self, variable: Var) -> u32;
    fn is_complete(&self, ty: Ty) -> bool;
    /// Apart from qualifiers.
    fn same_type(&self, a: Ty, b: Ty) -> bool;
    /// The offset and type of each member of a record, bit-fields left out.
    fn members(&self, ty: Ty) -> Vec<(u64, Ty)>;
    /// The variables that hold the lengths in a type.
    fn length_variables(&self, ty: Ty) -> Vec<Var>;
    /// For a pointer that was declared as an array, that array's length.
    fn declared_length(&self, variable: Var) -> Option<Expr>;
    fn type_of(&self, expr: Expr) -> Ty;
    fn constant(&self, expr: Expr) -> Option<i128>;
    fn uses(&self, code: Code) -> Uses;
    /// Whether the code cannot tell which thread runs it: all that it calls is known, and holds no construct but
    /// `atomic`, and no thread-local variable.
    fn is_self_contained(&self, code: Code) -> bool;
    /// Whether a directive in the code, or in a function of this file that it calls, passes the test.
    fn reaches_directive(&self, code: Code, test: &dyn Fn(&Directive) -> bool) -> bool;
    /// How repeated runs of `body` use a scalar.
    fn role(&self, body: Stmt, variable: Var) -> Role;
    /// Whether a loop may get at a scalar other than by naming it in its own code.
    fn has_other_way_to(&self, nest: Stmt, variable: Var) -> bool;
    /// The statements that run one after the other, or `None` if a jump or a scope's end ties them together.
    fn parts(&self, stmt: Stmt) -> Option<Vec<Part>>;
    /// The subscripts in `body` that move in step with the variable.
    fn accesses_moved_by(&self, body: Stmt, variable: Var) -> Vec<MovedAccess>;

    fn shape_of(&self, variable: Var) -> Shape {
        self.shape(self.variable(variable).ty)
    }

    fn has(&self, variable: Var, traits: Traits) -> bool {
        self.variable(variable).traits.intersects(traits)
    }

    /// What is left of a type without its array dimensions.
    fn element(&self, mut ty: Ty) -> Ty {
        while let Shape::Array(element) = self.shape(ty) {
            ty = element;
        }
        ty
    }
}

/// A front end in the middle of building a function.
pub trait Language {
    fn facts(&self) -> &dyn Facts;
    fn diagnostics(&self) -> &Diagnostics;
    fn state(&mut self) -> &mut State;
    fn module(&mut self) -> &mut Module;
    fn ir(&mut self) -> &mut Builder;
    fn loc(&mut self, span: Span) -> Loc;
    /// The external function of this name, declared if need be.
    fn import(&mut self, name: &str, signature: &Signature) -> FuncId;
    /// The name of the source function that is being built.
    fn function_name(&self) -> String;
    /// Its levels, if it is an OpenACC routine.
    fn routine_levels(&self) -> Option<Levels>;
    /// Whether the value that the loop `nest` leaves in a variable may be read.
    fn is_read_after(&self, nest: Stmt, variable: Var) -> bool;

    /// Builds the functions that have been referred to so far.
    fn define_callees(&mut self);
    /// Sets the current function aside, and builds another with `builder` until [`Language::end_function`].
    fn begin_function(&mut self, builder: Builder);
    fn end_function(&mut self) -> Body;

    fn address(&mut self, variable: Var) -> Value;
    /// Moves a variable to `address`, until the matching [`Language::unbind`].
    fn bind(&mut self, variable: Var, address: Value);
    fn unbind(&mut self, variable: Var);

    /// In bytes, as an `I64`.
    fn size(&mut self, ty: Ty) -> Value;
    /// Evaluates a scalar.
    fn value(&mut self, expr: Expr) -> Value;
    fn condition(&mut self, expr: Expr) -> Value;
    fn lvalue_address(&mut self, expr: Expr) -> Value;
    fn statement(&mut self, stmt: Stmt);
    /// Builds a statement in which "go on with the next iteration" leads to `next`.
    fn loop_body(&mut self, stmt: Stmt, next: Block);
    /// Builds a statement, and a call of `cleanup` on every way out of it.
    fn statement_then(&mut self, stmt: Stmt, cleanup: FuncId, arguments: &[Value]);
}
