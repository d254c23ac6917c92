//! The operations. Each comment lists the arguments in brackets.

use crate::parallel::{Fork, Loop, Reduce, ReduceOp};
use crate::{FuncId, GlobalId, Signature};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Unary(UnaryOp),
    /// Both arguments and the result have one type, shift counts included.
    Binary(BinaryOp, ArithFlags),
    /// Gives a `Bool`. Integer conditions also compare pointers.
    Compare(Condition),
    /// To the result's type.
    Cast(Cast),
    /// \[a, b, c\] `a * b + c`, rounded once.
    Fma,
    /// \[a, b, c\] `a * b + c`, rounded once where the target can do that quickly, and otherwise twice.
    MulAdd,
    /// \[a, b\] Gives the wrapped result of `Add`, `Sub` or `Mul`, and a `Bool` for overflow.
    Overflowing {
        op: BinaryOp,
        signed: bool,
    },
    /// \[condition, if true, if false\]
    Select,
    /// \[pointer, bytes as `I64`\] The result points into the same object.
    PtrAdd,

    /// \[address\]
    Load(Access),
    /// \[address, value\]
    Store(Access),
    /// \[to, from, bytes as `I64`\] Without `may_overlap` the two are apart or exactly the same.
    Copy {
        align: u32,
        may_overlap: bool,
        volatile: bool,
    },
    /// \[to, byte as `I8`, bytes as `I64`\]
    Fill {
        align: u32,
        volatile: bool,
    },
    /// \[address\]
    AtomicLoad(Ordering),
    /// \[address, value\]
    AtomicStore(Ordering),
    /// \[address, operand\] Gives the old value.
    AtomicUpdate(AtomicOp, Ordering),
    /// \[address, expected, new\] On integers and pointers. Gives the old value and a `Bool` for success.
    CompareExchange(Ordering),
    /// With `Relaxed`, it orders only what the compiler does.
    Fence(Ordering),
    ThreadLocalAddress(GlobalId),

    /// \[bytes as `I64`\] Memory that lasts until the function returns or the stack is restored.
    Alloca {
        align: u32,
    },
    /// Gives a `Ptr` that only `StackRestore` may use.
    StackSave,
    StackRestore,
    FrameAddress,
    ReturnAddress,

    /// Has exactly the callee's own signature. Any other call, each variadic one too, is a `CallPointer`.
    Call(FuncId),
    /// \[callee, arguments…\] Still a direct call if the callee is a constant.
    CallPointer(Box<Signature>),
    /// \[address of a 24-byte list\]
    VaStart,
    /// \[list\] for a scalar, or \[list, destination\] for an aggregate.
    VaArg(Box<crate::Passed>),
    /// \[inputs…\]
    Asm(Box<Asm>),

    /// A `Bool`: whether a device runs this code. Lowering for a target folds it.
    OnDevice,
    /// \[teams, threads, lanes, thread limit, trip count, captures…\]
    Fork(Box<Fork>),
    /// \[begin, end, then first, step and count for each dimension\] Gives a `Bool`.
    LoopBegin(Box<Loop>),
    /// \[result of `LoopBegin`\] The iteration's value of that dimension's variable.
    LoopVariable(u8),
    /// \[result of `LoopBegin`\] Gives a `Bool`.
    LoopNext,
    /// \[shared address, private address, element count as `I64`\]
    Reduce(Box<Reduce>),
    /// Names the loop that holds it, for analyses. It touches no memory, and is neither moved nor dropped.
    LoopMarker(u32),

    /// In a lane function: this lane's number, an `I32`.
    LaneIndex,
    /// In a lane function: the number of lanes, an `I32` that is constant once the back end has chosen it.
    LaneCount,
    /// \[value\] In a lane function, with all lanes active: gives each lane the combination of all lanes' values.
    LaneReduce(ReduceOp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// The three counts give the width for zero.
    LeadingZeros,
    TrailingZeros,
    PopCount,
    ByteSwap,
    FNeg,
    FAbs,
    Sqrt,
    Floor,
    Ceil,
    FTrunc,
    RoundEven,
}

/// Division by zero or overflow may trap; a shift by the width or more gives any value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// The upper half of the double-width product.
    SMulHigh,
    UMulHigh,
    SDiv,
    UDiv,
    SRem,
    URem,
    /// `And`, `Or` and `Xor` also take `Bool`s.
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    /// The count is taken modulo the width.
    RotateLeft,
    SMin,
    SMax,
    UMin,
    UMax,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// Given one NaN, these two give the other argument.
    FMin,
    FMax,
    CopySign,
}

bitflags::bitflags! {
    /// Promises about an operation. A result that breaks one is any value, which is harmless until it is used.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ArithFlags: u8 {
        const NO_SIGNED_WRAP = 1;
        const NO_UNSIGNED_WRAP = 2;
        /// A division or right shift drops no bits.
        const EXACT = 4;
        /// Floating-point operations may be reordered.
        const REASSOCIATE = 8;
    }
}

/// Of the floating-point conditions only `FNe` and `FUnordered` hold for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    SLt,
    SLe,
    SGt,
    SGe,
    ULt,
    ULe,
    UGt,
    UGe,
    FEq,
    FNe,
    FLt,
    FLe,
    FGt,
    FGe,
    FUnordered,
}

/// A float that is out of the integer's range converts to any value, and never traps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    /// Between integers; never to `Bool`.
    Truncate,
    /// From an integer or a `Bool`.
    ZeroExtend,
    SignExtend,
    /// Between floating-point types.
    Float,
    SignedToFloat,
    UnsignedToFloat,
    FloatToSigned,
    FloatToUnsigned,
    /// The same bits, between an integer and a float or pointer of its width.
    Bits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: u32,
    pub volatile: bool,
    /// Accesses of two different classes never overlap, unless one class is 0.
    pub alias_class: u16,
}

impl Access {
    pub fn aligned(align: u32) -> Access {
        Access { align, volatile: false, alias_class: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ordering {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Exchange,
    Add,
    Sub,
    And,
    Or,
    Xor,
    Nand,
    SMin,
    SMax,
    UMin,
    UMax,
    FAdd,
}

/// Inline assembly, with GNU templates and constraints. Operands are numbered outputs first.
///
/// The instruction's results are the outputs that are not in memory. Its arguments are, in operand order: the address
/// of each operand in memory, the value of each other input, and the old value of each other `+` output.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Asm {
    /// Named operands are already replaced by their numbers.
    pub template: String,
    pub outputs: Vec<AsmOperand>,
    pub inputs: Vec<AsmOperand>,
    pub clobbers: Vec<String>,
    /// Without this, memory operands or a `memory` clobber, it is a pure function of its inputs.
    pub volatile: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AsmOperand {
    pub constraint: String,
    pub in_memory: bool,
}

impl UnaryOp {
    pub fn is_float(self) -> bool {
        !matches!(self, UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::PopCount | UnaryOp::ByteSwap)
    }
}

impl BinaryOp {
    pub fn is_float(self) -> bool {
        use BinaryOp::*;
        matches!(self, FAdd | FSub | FMul | FDiv | FMin | FMax | CopySign)
    }

    /// `FMin` and `FMax` are not, since either zero may come of two that differ in sign.
    pub fn is_commutative(self) -> bool {
        use BinaryOp::*;
        matches!(self, Add | Mul | SMulHigh | UMulHigh | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul)
    }
}

impl Condition {
    pub fn is_float(self) -> bool {
        use Condition::*;
        matches!(self, FEq | FNe | FLt | FLe | FGt | FGe | FUnordered)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Condition::SLt | Condition::SLe | Condition::SGt | Condition::SGe)
    }

    /// The condition that gives the same answer with the arguments exchanged.
    pub fn swapped(self) -> Condition {
        use Condition::*;
        self.partner(&[(SLt, SGt), (SLe, SGe), (ULt, UGt), (ULe, UGe), (FLt, FGt), (FLe, FGe)]).unwrap_or(self)
    }

    /// The condition that gives the opposite answer. Because of NaNs, a floating-point order has none.
    pub fn negated(self) -> Option<Condition> {
        use Condition::*;
        self.partner(&[(Eq, Ne), (SLt, SGe), (SLe, SGt), (ULt, UGe), (ULe, UGt), (FEq, FNe)])
    }

    fn partner(self, pairs: &[(Condition, Condition)]) -> Option<Condition> {
        pairs.iter().find_map(|&(a, b)| if self == a { Some(b) } else { (self == b).then_some(a) })
    }
}
