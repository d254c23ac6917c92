//! GCC's built-in functions whose arguments are all expressions. Those that take types are in the parser.

use ferry_preprocessor::Symbol;
use ferry_source::Span;

use super::atomic::{self, AtomicCall};
use super::{Purpose, library};
use crate::constant::{Constant, Real};
use crate::parse::Parser;
use crate::tree::*;
use crate::types::{FloatKind, IntKind, Length, Type, TypeKind};

/// How a call of a built-in function is checked.
#[derive(Clone, Copy)]
pub(crate) enum Intrinsic {
    /// It has these parameter types, and this result type.
    Fixed(Builtin, &'static [Type], Type),
    Bits(BitOp, IntKind),
    VaList(Builtin),
    /// Its arguments are evaluated, and that is all.
    Hint,
    /// It gives its first argument, as a `void *`.
    SamePointer,
    Expect,
    Alloca,
    /// It asks about the frame of the running function, or of one of its callers.
    Frame(Builtin),
    ConstantP,
    ObjectSize,
    ClassifyType,
    /// With the operands' type, unless it is generic.
    Overflow(Builtin, Option<IntKind>),
    Infinity(FloatKind),
    Nan(FloatKind, bool),
    /// Its last so many arguments are floating values, of any one type.
    Floating(Builtin, usize),
    Compare(BinaryOp),
    Line,
    File,
    Function,
    Pause,
    CpuInit,
    CpuSupports,
    /// It takes a floating value and an `int`.
    Power(FloatKind),
    Atomic(AtomicCall),
}

pub(crate) fn find(name: &str) -> Option<Intrinsic> {
    let Some(name) = name.strip_prefix("__builtin_") else { return atomic::find(name).map(Intrinsic::Atomic) };
    Some(match name {
        "va_start" | "c23_va_start" => Intrinsic::VaList(Builtin::VaStart),
        "va_copy" => Intrinsic::VaList(Builtin::VaCopy),
        "va_end" | "prefetch" | "__clear_cache" => Intrinsic::Hint,
        "va_arg_pack" | "va_arg_pack_len" => Intrinsic::Fixed(Builtin::VaArgPack, &[], Type::INT),
        "unreachable" => Intrinsic::Fixed(Builtin::Unreachable, &[], Type::VOID),
        "trap" => Intrinsic::Fixed(Builtin::Trap, &[], Type::VOID),
        "assume_aligned" | "extract_return_addr" => Intrinsic::SamePointer,
        "expect" | "expect_with_probability" => Intrinsic::Expect,
        "alloca" | "alloca_with_align" => Intrinsic::Alloca,
        "frame_address" => Intrinsic::Frame(Builtin::FrameAddress),
        "return_address" => Intrinsic::Frame(Builtin::ReturnAddress),
        "constant_p" => Intrinsic::ConstantP,
        "object_size" | "dynamic_object_size" => Intrinsic::ObjectSize,
        "classify_type" => Intrinsic::ClassifyType,
        "bswap16" => Intrinsic::Bits(BitOp::ByteSwap, IntKind::UShort),
        "bswap32" => Intrinsic::Bits(BitOp::ByteSwap, IntKind::UInt),
        "bswap64" => Intrinsic::Bits(BitOp::ByteSwap, IntKind::ULong),
        "bswap128" => Intrinsic::Bits(BitOp::ByteSwap, IntKind::UInt128),
        "isinf_sign" => Intrinsic::Floating(Builtin::Test(FloatTest::Infinite), 1),
        "fpclassify" => Intrinsic::Floating(Builtin::Classify, 1),
        "isunordered" => Intrinsic::Floating(Builtin::Unordered, 2),
        "islessgreater" => Intrinsic::Floating(Builtin::LessOrGreater, 2),
        "complex" => Intrinsic::Floating(Builtin::MakeComplex, 2),
        "isgreater" => Intrinsic::Compare(BinaryOp::Gt),
        "isgreaterequal" => Intrinsic::Compare(BinaryOp::Ge),
        "isless" => Intrinsic::Compare(BinaryOp::Lt),
        "islessequal" => Intrinsic::Compare(BinaryOp::Le),
        "LINE" => Intrinsic::Line,
        "FILE" => Intrinsic::File,
        "FUNCTION" => Intrinsic::Function,
        "cpu_init" => Intrinsic::CpuInit,
        "cpu_supports" => Intrinsic::CpuSupports,
        "ia32_pause" => Intrinsic::Pause,
        _ => return find_bits(name).or_else(|| find_overflow(name)).or_else(|| find_floating(name)),
    })
}

/// Splits off the `l` or `ll` that gives an integer builtin's width.
fn split_width(name: &str, stems: &[&str]) -> Option<(usize, IntKind)> {
    let widths = [("", IntKind::Int), ("l", IntKind::Long), ("ll", IntKind::LongLong)];
    widths.iter().find_map(|&(suffix, kind)| {
        let stem = name.strip_suffix(suffix)?;
        Some((stems.iter().position(|&known| known == stem)?, kind))
    })
}

fn find_bits(name: &str) -> Option<Intrinsic> {
    use BitOp::*;
    let (index, kind) = split_width(name, &["clz", "ctz", "popcount", "parity", "ffs", "clrsb"])?;
    let op = [LeadingZeros, TrailingZeros, PopCount, Parity, FirstSet, RedundantSignBits][index];
    Some(Intrinsic::Bits(op, if matches!(op, FirstSet | RedundantSignBits) { kind } else { kind.to_unsigned() }))
}

fn find_overflow(name: &str) -> Option<Intrinsic> {
    const STEMS: [&str; 3] = ["add", "sub", "mul"];
    const OPS: [BinaryOp; 3] = [BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul];
    let (stem, suffix) = name.split_once("_overflow")?;
    match (STEMS.iter().position(|&known| known == stem), suffix) {
        (Some(index), "") => Some(Intrinsic::Overflow(Builtin::Overflow(OPS[index]), None)),
        (Some(index), "_p") => Some(Intrinsic::Overflow(Builtin::WouldOverflow(OPS[index]), None)),
        (None, "") => {
            let (index, kind) = split_width(stem.strip_prefix(['s', 'u'])?, &STEMS)?;
            let kind = if stem.starts_with('u') { kind.to_unsigned() } else { kind };
            Some(Intrinsic::Overflow(Builtin::Overflow(OPS[index]), Some(kind)))
        }
        _ => None,
    }
}

fn find_floating(name: &str) -> Option<Intrinsic> {
    let test = |test| Intrinsic::Floating(Builtin::Test(test), 1);
    library::float_variants(name).find_map(|(stem, kind)| {
        Some(match stem {
            "inf" | "huge_val" => Intrinsic::Infinity(kind),
            "nan" | "nans" => Intrinsic::Nan(kind, stem == "nan"),
            "isnan" => test(FloatTest::Nan),
            "isinf" => test(FloatTest::Infinite),
            "isfinite" | "finite" => test(FloatTest::Finite),
            "isnormal" => test(FloatTest::Normal),
            "signbit" => test(FloatTest::SignBit),
            "powi" => Intrinsic::Power(kind),
            _ => return None,
        })
    })
}

impl Intrinsic {
    /// The fewest and the most arguments.
    fn arity(self) -> (usize, usize) {
        use Intrinsic::*;
        let exactly = match self {
            Hint | SamePointer | Expect | Alloca => return (usize::from(!matches!(self, Hint)), 3),
            VaList(Builtin::VaStart) => return (1, 2),
            Atomic(call) => return call.arity(),
            Fixed(_, parameters, _) => parameters.len(),
            Infinity(_) | Line | File | Function | Pause | CpuInit => 0,
            Bits(..) | Frame(_) | ConstantP | ClassifyType | Nan(..) | CpuSupports => 1,
            VaList(_) | ObjectSize | Compare(_) | Power(_) => 2,
            Overflow(..) => 3,
            Floating(Builtin::Classify, _) => 6,
            Floating(_, count) => count,
        };
        (exactly, exactly)
    }
}

/// A call that is being checked.
pub(super) struct Call {
    pub name: Symbol,
    pub arguments: Vec<ExprId>,
    pub span: Span,
}

impl Parser<'_> {
    pub(crate) fn intrinsic_call(
        &mut self,
        intrinsic: Intrinsic,
        name: Symbol,
        arguments: Vec<ExprId>,
        span: Span,
    ) -> ExprId {
        let (fewest, most) = intrinsic.arity();
        if !(fewest..=most).contains(&arguments.len()) {
            let problem = if arguments.len() < fewest { "few" } else { "many" };
            return self.invalid(span, format!("too {problem} arguments to '{}'", self.unit.name(name)));
        }
        let arguments: Vec<_> = arguments.into_iter().map(|argument| self.rvalue(argument)).collect();
        if arguments.iter().any(|&argument| self.type_of(argument).is_error()) {
            return self.poisoned(span);
        }
        self.checked_intrinsic(intrinsic, &Call { name, arguments, span }).unwrap_or_else(|rule| {
            let message = format!("'{}' {rule}", self.unit.name(name));
            self.invalid(span, message)
        })
    }

    /// An error is what the function needs, to be said after its name.
    fn checked_intrinsic(&mut self, intrinsic: Intrinsic, call: &Call) -> Result<ExprId, &'static str> {
        let (arguments, span) = (&call.arguments[..], call.span);
        Ok(match intrinsic {
            Intrinsic::Fixed(builtin, parameters, result) => self.typed_builtin(builtin, call, parameters, result),
            Intrinsic::Bits(op, kind) => {
                let result = if op == BitOp::ByteSwap { Type::int(kind) } else { Type::INT };
                self.typed_builtin(Builtin::Bits(op), call, &[Type::int(kind)], result)
            }
            Intrinsic::VaList(builtin) => self.va_list_builtin(builtin, call)?,
            Intrinsic::Hint => {
                let nothing = self.int_constant(0, Type::INT, span);
                let nothing = self.convert(nothing, Type::VOID);
                self.after_effects_of(arguments, nothing)
            }
            Intrinsic::SamePointer if !self.types().is_pointer(self.type_of(arguments[0])) => {
                return Err("needs a pointer");
            }
            Intrinsic::SamePointer => {
                let pointer = self.convert(arguments[0], Type::VOID_POINTER);
                self.after_effects_of(&arguments[1..], pointer)
            }
            Intrinsic::Expect if arguments.len() < 2 => return Err("needs a value and what it is expected to be"),
            Intrinsic::Expect => self.typed_builtin(Builtin::Expect, call, &[Type::LONG, Type::LONG], Type::LONG),
            Intrinsic::Alloca => {
                let bits = arguments.get(1).map_or(Some(128), |&bits| self.unit.evaluate_int(bits));
                let align = bits.and_then(|bits| u32::try_from(bits / 8).ok()).filter(|align| align.is_power_of_two());
                let align =
                    self.int_constant(align.ok_or("needs a constant alignment, in bits")?.into(), Type::UINT, span);
                let size = self.argument(call, 0, Type::ULONG);
                self.unit.allocas.push(self.unit.stmts.next_key());
                self.builtin(Builtin::Alloca, &[size, align], Type::VOID_POINTER, span)
            }
            Intrinsic::Frame(builtin) => self.frame_query(builtin, arguments[0], span)?,
            Intrinsic::ConstantP => {
                let is_constant = match self.unit.evaluate(arguments[0]) {
                    Some(Constant::Address(base, offset)) => {
                        matches!((base, offset), (crate::constant::Base::String(_), 0))
                    }
                    value => value.is_some(),
                };
                self.int_constant(is_constant.into(), Type::INT, span)
            }
            Intrinsic::ObjectSize => {
                let mode = self.unit.evaluate_int(arguments[1]).filter(|mode| (0..4).contains(mode));
                let unknown =
                    if mode.ok_or("needs a constant from 0 to 3 as its second argument")? < 2 { -1 } else { 0 };
                let size = self.size_of_pointed_object(arguments[0]).map_or(unknown, i128::from);
                self.int_constant(size, Type::ULONG, span)
            }
            Intrinsic::ClassifyType => self.int_constant(self.type_class(self.type_of(arguments[0])), Type::INT, span),
            Intrinsic::Overflow(builtin, kind) => self.overflow_builtin(builtin, kind, call)?,
            Intrinsic::Infinity(kind) => {
                self.add_expr(ExprKind::Float(Real::infinity(kind.format())), Type::float(kind), span)
            }
            Intrinsic::Nan(kind, quiet) => {
                let payload = self.nan_payload(arguments[0]).ok_or("needs a string that is empty or holds a number")?;
                self.add_expr(ExprKind::Float(Real::nan(kind.format(), quiet, payload)), Type::float(kind), span)
            }
            Intrinsic::Floating(builtin, count) => self.floating_builtin(builtin, count, call)?,
            Intrinsic::Compare(op) => self.binary(op, arguments[0], arguments[1], span),
            Intrinsic::Line => self.int_constant(self.diagnostics.sources.locate(span).line.into(), Type::INT, span),
            Intrinsic::File => self.string_constant(self.diagnostics.sources.locate(span).file, span),
            Intrinsic::Function => self.function_name(span),
            Intrinsic::Pause => self.pause(span),
            Intrinsic::CpuInit => self.cpu_init(span)?,
            Intrinsic::CpuSupports => self.cpu_supports(arguments[0], span)?,
            Intrinsic::Power(kind) => {
                let name = ["powf", "pow", "powl", "powf128"][kind.format() as usize];
                let callee = self.library_function(name, span).ok_or("has no library function")?;
                let exponent = self.argument(call, 1, Type::INT);
                self.call(callee, vec![arguments[0], exponent], span)
            }
            Intrinsic::Atomic(atomic) => self.atomic_call(atomic, call)?,
        })
    }

    /// Folds it, if it is an integer constant.
    pub(crate) fn builtin(&mut self, builtin: Builtin, arguments: &[ExprId], ty: Type, span: Span) -> ExprId {
        let expr = self.add_expr(ExprKind::Builtin(builtin, arguments.into()), ty, span);
        let is_literal = |&argument: &ExprId| matches!(self.unit[argument].kind, ExprKind::Int(_) | ExprKind::Float(_));
        match arguments.iter().all(is_literal).then(|| self.unit.evaluate_strictly(expr)).flatten() {
            Some(value) if self.types().bits(ty) <= 64 => self.int_constant(value, ty, span),
            _ => expr,
        }
    }

    pub(super) fn argument(&mut self, call: &Call, index: usize, ty: Type) -> ExprId {
        self.convert_for(Purpose::Argument(index, Some(call.name)), call.arguments[index], ty)
    }

    fn typed_builtin(&mut self, builtin: Builtin, call: &Call, parameters: &[Type], result: Type) -> ExprId {
        let arguments: Vec<_> =
            parameters.iter().enumerate().map(|(index, &ty)| self.argument(call, index, ty)).collect();
        self.builtin(builtin, &arguments, result, call.span)
    }

    pub(super) fn after_effects_of(&mut self, ignored: &[ExprId], mut value: ExprId) -> ExprId {
        for &argument in ignored {
            if self.unit.has_side_effects(argument) {
                value = self.comma(argument, value);
            }
        }
        value
    }

    pub(crate) fn is_va_list(&self, value: ExprId) -> bool {
        let element = self.types().pointee(self.type_of(value));
        element.is_some_and(|element| self.types().plain(element) == self.va_list_element)
    }

    fn va_list_builtin(&mut self, builtin: Builtin, call: &Call) -> Result<ExprId, &'static str> {
        let lists = &call.arguments[..if builtin == Builtin::VaCopy { 2 } else { 1 }];
        if !lists.iter().all(|&list| self.is_va_list(list)) {
            return Err("needs a 'va_list'");
        }
        let signature = self.current_function().and_then(|function| self.types().signature(self.unit[function].ty));
        if builtin == Builtin::VaStart && !signature.is_some_and(|signature| signature.variadic) {
            return Err("can only be used in a function with '...' among its parameters");
        }
        Ok(self.builtin(builtin, lists, Type::VOID, call.span))
    }

    fn overflow_builtin(
        &mut self,
        builtin: Builtin,
        kind: Option<IntKind>,
        call: &Call,
    ) -> Result<ExprId, &'static str> {
        if let Some(ty) = kind.map(Type::int) {
            let pointer = self.unit.types.pointer_to(ty);
            return Ok(self.typed_builtin(builtin, call, &[ty, ty, pointer], Type::BOOL));
        }
        let types = self.types();
        let [a, b, third] = [0, 1, 2].map(|index| self.type_of(call.arguments[index]));
        let result = if matches!(builtin, Builtin::Overflow(_)) { types.pointee(third) } else { Some(third) };
        if !types.is_integer(a) || !types.is_integer(b) {
            return Err("needs integer operands");
        }
        if !result.is_some_and(|ty| types.is_integer(ty) && !types.is_bool(ty) && !ty.is_const()) {
            return Err("needs a result of a modifiable integer type");
        }
        Ok(self.builtin(builtin, &call.arguments, Type::BOOL, call.span))
    }

    fn floating_builtin(&mut self, builtin: Builtin, count: usize, call: &Call) -> Result<ExprId, &'static str> {
        let first = call.arguments.len() - count;
        let (a, b) = (self.type_of(call.arguments[first]), self.type_of(call.arguments[first + count - 1]));
        let common = if self.types().is_arithmetic(a) && self.types().is_arithmetic(b) {
            self.types().common(a, b)
        } else {
            Type::ERROR
        };
        let TypeKind::Float(kind) = self.types().kind(common) else {
            return Err("needs a real floating-point argument");
        };
        let parameters = [vec![Type::INT; first], vec![common; count]].concat();
        let result = if builtin == Builtin::MakeComplex { Type::complex(kind) } else { Type::INT };
        Ok(self.typed_builtin(builtin, call, &parameters, result))
    }

    fn nan_payload(&self, argument: ExprId) -> Option<Option<u128>> {
        let ExprKind::String(string) = self.unit[self.unit.as_written(argument)].kind else { return None };
        let text = self.unit.text(string);
        match text.strip_prefix("0x") {
            Some(digits) => u128::from_str_radix(digits, 16).ok().map(Some),
            None if text.is_empty() => Some(None),
            None => text.parse().ok().map(Some),
        }
    }

    /// Known only for a whole variable that the expression names.
    pub(super) fn size_of_pointed_object(&self, mut pointer: ExprId) -> Option<u64> {
        while let ExprKind::Convert(inner) | ExprKind::Cast(inner) = self.unit[pointer].kind {
            pointer = inner;
        }
        let (ExprKind::Decay(object) | ExprKind::AddressOf(object)) = self.unit[pointer].kind else { return None };
        let ty = self.unit[self.unit.as_variable(object)?].ty;
        let last_member = self.types().record_id(ty).and_then(|id| self.types().records[id].fields.last());
        let is_flexible =
            last_member.is_some_and(|last| matches!(self.types().kind(last.ty), TypeKind::Array(_, Length::Unknown)));
        self.types().size(ty).filter(|_| !is_flexible)
    }

    /// The numbers are GCC's.
    fn type_class(&self, ty: Type) -> i128 {
        match self.types().kind(ty) {
            TypeKind::Void => 0,
            TypeKind::Int(_) | TypeKind::Enum(_) => 1,
            TypeKind::Pointer(_) => 5,
            TypeKind::Float(_) => 8,
            TypeKind::Complex(_) => 9,
            TypeKind::Record(id) => 12 + i128::from(self.types().records[id].is_union),
            _ => -1,
        }
    }
}
