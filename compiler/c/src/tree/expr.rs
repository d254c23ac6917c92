//! Typed expressions. Every conversion is explicit, and integer operators on constants are already folded.

use cranelift_entity::entity_impl;
use ferry_source::Span;

use super::{Builtin, FunctionId, LabelId, StmtId, StringId, Unit, VarId};
use crate::constant::Real;
use crate::types::{BitField, RecordId, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ExprId(u32);
entity_impl!(ExprId);

#[derive(Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum ExprKind {
    /// Stands for an expression that was reported as wrong.
    Error,
    /// An integer or pointer constant of up to 64 bits, extended as its type's sign says.
    Int(i64),
    /// A floating constant; with a complex type, an imaginary one.
    Float(Real),

    // These designate an object or a function.
    Var(VarId),
    Function(FunctionId),
    String(StringId),
    /// Declares and initialises an unnamed variable.
    CompoundLiteral(VarId),
    Deref(ExprId),
    /// `base` is the pointer, even in `2[a]`; `index` is a `long`.
    Index {
        base: ExprId,
        index: ExprId,
    },
    /// `p->m` is `(*p).m`, and a member of an anonymous member takes two steps. An lvalue if `base` is one.
    Member {
        base: ExprId,
        record: RecordId,
        field: u32,
    },
    /// `__real__` or `__imag__` of a complex operand. An lvalue if that is one.
    ComplexPart {
        base: ExprId,
        imaginary: bool,
    },

    /// Reads an lvalue.
    Load(ExprId),
    /// An array or a function becomes a pointer.
    Decay(ExprId),
    AddressOf(ExprId),
    /// An implicit conversion to this expression's type.
    Convert(ExprId),
    /// A written one.
    Cast(ExprId),
    Unary(UnaryOp, ExprId),
    /// The operands have one type, except in shifts, in `pointer ± long` (the pointer is on the left), and where a
    /// real operand meets a complex one.
    Binary(BinaryOp, ExprId, ExprId),
    Logical(LogicalOp, ExprId, ExprId),
    Conditional {
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
    },
    Comma(ExprId, ExprId),
    Assign {
        target: ExprId,
        value: ExprId,
    },
    /// `target = (T)((computed_in)target op value)`, with `target` evaluated once.
    CompoundAssign {
        op: BinaryOp,
        target: ExprId,
        value: ExprId,
        computed_in: Type,
    },
    /// `++` (`op` is `Add`) or `--` (`Sub`).
    Step {
        op: BinaryOp,
        target: ExprId,
        postfix: bool,
    },
    /// `callee` is a pointer to a function.
    Call {
        callee: ExprId,
        arguments: Box<[ExprId]>,
    },
    Builtin(Builtin, Box<[ExprId]>),
    /// The size of a variable-length array type.
    SizeOf(Type),
    /// `({ statements; value; })`; also holds the hidden variables that an expression declares.
    Statements {
        statements: Box<[StmtId]>,
        value: Option<ExprId>,
    },
    LabelAddress(LabelId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnaryOp {
    Negate,
    /// `~`, which conjugates a complex operand.
    Complement,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    And,
    Or,
    Xor,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LogicalOp {
    And,
    Or,
}

impl BinaryOp {
    pub(crate) fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Eq | Ne | Lt | Le | Gt | Ge)
    }

    pub(crate) fn spelling(self) -> &'static str {
        ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "==", "!=", "<", "<=", ">", ">="][self as usize]
    }
}

impl Unit {
    /// Whether the expression designates an object or a function.
    pub(crate) fn is_lvalue(&self, expr: ExprId) -> bool {
        use ExprKind::*;
        let kind = &self[self.containing_object(expr)].kind;
        matches!(kind, Error | Var(_) | Function(_) | String(_) | CompoundLiteral(_) | Deref(_) | Index { .. })
    }

    /// The whole object in `object.a.b`.
    pub(crate) fn containing_object(&self, mut expr: ExprId) -> ExprId {
        while let ExprKind::Member { base, .. } | ExprKind::ComplexPart { base, .. } = self[expr].kind {
            expr = base;
        }
        expr
    }

    /// The expression as it was written, without the loads, decays and implicit conversions round it.
    pub(crate) fn as_written(&self, mut expr: ExprId) -> ExprId {
        while let ExprKind::Load(inner) | ExprKind::Decay(inner) | ExprKind::Convert(inner) = self[expr].kind {
            expr = inner;
        }
        expr
    }

    /// The variable that the expression names, if that is all it does.
    pub(crate) fn as_variable(&self, expr: ExprId) -> Option<VarId> {
        match self[self.as_written(expr)].kind {
            ExprKind::Var(variable) => Some(variable),
            _ => None,
        }
    }

    /// The function that a callee names.
    pub(crate) fn as_function(&self, mut callee: ExprId) -> Option<FunctionId> {
        loop {
            match self[callee].kind {
                ExprKind::Function(function) => return Some(function),
                ExprKind::Decay(inner) | ExprKind::AddressOf(inner) | ExprKind::Deref(inner) => callee = inner,
                _ => return None,
            }
        }
    }

    /// The value of a folded integer constant.
    pub(crate) fn as_int(&self, expr: ExprId) -> Option<i128> {
        match self[expr].kind {
            ExprKind::Int(value) if self.types.is_signed(self[expr].ty) => Some(value.into()),
            ExprKind::Int(value) => Some((value as u64).into()),
            _ => None,
        }
    }

    /// The bit-field that the expression designates, or whose value it has.
    pub(crate) fn bit_field(&self, mut expr: ExprId) -> Option<BitField> {
        loop {
            expr = match self[expr].kind {
                ExprKind::Member { record, field, .. } => return self.types.field(record, field).bits,
                ExprKind::Load(inner) | ExprKind::Comma(_, inner) => inner,
                ExprKind::Assign { target, .. }
                | ExprKind::CompoundAssign { target, .. }
                | ExprKind::Step { target, .. } => target,
                _ => return None,
            };
        }
    }
}
