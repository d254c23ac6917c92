//! The built-in operations that are left after checking. Each comment lists the arguments in brackets.

use ferry_ir::AtomicOp;

use super::BinaryOp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Builtin {
    /// \[pointer to the list\], as for `VaArg`.
    VaStart,
    VaArg,
    /// \[to, from\]
    VaCopy,
    /// The unnamed arguments of the function's caller, or their number.
    VaArgPack,
    /// \[size, alignment in bytes\]
    Alloca,
    /// \[value, expected value\]
    Expect,
    Unreachable,
    Trap,
    FrameAddress,
    ReturnAddress,
    /// \[integer\]
    Bits(BitOp),
    /// \[a, b, pointer to the result\], each with its own integer type. Gives whether the result did not fit.
    Overflow(BinaryOp),
    /// \[a, b, value of the result's type\] Only gives whether it would not.
    WouldOverflow(BinaryOp),
    /// \[floating value\]
    Test(FloatTest),
    /// \[the five answers, floating value\]
    Classify,
    /// \[a, b\]
    Unordered,
    LessOrGreater,
    /// \[real part, imaginary part\]
    MakeComplex,
    /// The memory order is the last argument.
    Atomic(Atomic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BitOp {
    LeadingZeros,
    TrailingZeros,
    RedundantSignBits,
    FirstSet,
    PopCount,
    Parity,
    ByteSwap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FloatTest {
    Nan,
    /// Gives -1 for negative infinity.
    Infinite,
    Finite,
    Normal,
    SignBit,
}

/// Values have the type of the object, which may be any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Atomic {
    /// \[pointer\]
    Load,
    /// \[pointer, value\]
    Store,
    /// \[pointer, value\] Gives the old value.
    Exchange,
    /// \[pointer, pointer to the expected value, new value\] Gives success; on failure the expected value is updated.
    CompareExchange,
    /// \[pointer, expected value, new value\] Gives success, or else the old value.
    CompareAndSwap {
        gives_old: bool,
    },
    /// \[pointer, operand\] An operand for a pointer is a number of bytes.
    Update {
        op: AtomicOp,
        gives_new: bool,
    },
    ThreadFence,
    SignalFence,
}

impl Builtin {
    pub(crate) fn has_side_effects(self) -> bool {
        use Builtin::*;
        matches!(self, VaStart | VaArg | VaCopy | Alloca | Unreachable | Trap | Overflow(_) | Atomic(_))
    }
}
