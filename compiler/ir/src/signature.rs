//! How values are passed to and from functions. Each back end applies its own calling convention to this.

use crate::Type;

/// A call of a variadic function carries a signature that lists every argument actually passed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    pub params: Vec<Passed>,
    /// Nothing, one scalar, two 64-bit integers, or one aggregate. For an aggregate, the call's first argument and
    /// the entry block's first parameter are an extra pointer to its unaliased storage, and there is no result value.
    pub results: Vec<Passed>,
    /// For a variadic function, the number of named parameters. A call may have [`Signature::UNPROTOTYPED`] instead.
    pub variadic: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Passed {
    Scalar(Type, Extension),
    /// Passed by value. The IR value is a pointer: to the caller's original, and to the callee's own copy.
    Aggregate(Box<Layout>),
}

/// How an integer narrower than 32 bits is widened for a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extension {
    None,
    Signed,
    Unsigned,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub size: u64,
    pub align: u32,
    /// The offset and type of every scalar inside, overlapping for unions; bit-fields are the bytes that they touch.
    /// Left empty above [`Layout::MAX_DESCRIBED`] bytes, where every convention uses memory.
    pub fields: Vec<(u32, Type)>,
    /// A complex number, which some conventions tell from a pair of floats.
    pub complex: bool,
}

impl Layout {
    pub const MAX_DESCRIBED: u64 = 32;
}

impl Passed {
    /// The type of the IR value that stands for it.
    pub fn value_type(&self) -> Type {
        match self {
            Passed::Scalar(ty, _) => *ty,
            Passed::Aggregate(_) => Type::Ptr,
        }
    }
}

impl Signature {
    /// The caller does not know whether the callee is variadic. A target that cannot serve both assumes that it is not.
    pub const UNPROTOTYPED: u32 = u32::MAX;

    pub fn of_scalars(params: &[Type], results: &[Type]) -> Signature {
        let passed = |types: &[Type]| types.iter().map(|&ty| Passed::Scalar(ty, Extension::None)).collect();
        Signature { params: passed(params), results: passed(results), variadic: None }
    }

    pub fn aggregate_result(&self) -> Option<&Layout> {
        match self.results.first() {
            Some(Passed::Aggregate(layout)) => Some(layout),
            _ => None,
        }
    }

    /// The types of a call's arguments, and of the entry block's parameters.
    pub fn argument_types(&self) -> impl Iterator<Item = Type> + '_ {
        self.aggregate_result().map(|_| Type::Ptr).into_iter().chain(self.params.iter().map(Passed::value_type))
    }

    /// The types of a call's results, and of the values that the function returns.
    pub fn result_types(&self) -> impl Iterator<Item = Type> + '_ {
        self.results.iter().filter(|result| matches!(result, Passed::Scalar(..))).map(Passed::value_type)
    }
}
