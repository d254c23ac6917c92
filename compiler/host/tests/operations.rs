//! Runs every arithmetic operation at every type on edge values, beside the system compiler's version of it.
//!
//! Each case is an IR function that loads its operands, does one operation and stores the result, and a C expression.

use std::fmt::Write;
use std::process::Command;

use ferry_host::{Features, Options};

#[derive(Clone, Copy, PartialEq)]
struct Ty {
    ir: &'static str,
    /// A typedef of `operations.c`; an integer type is unsigned.
    c: &'static str,
    bits: u32,
    /// Of `<math.h>` functions.
    suffix: &'static str,
}

const fn ty(ir: &'static str, c: &'static str, bits: u32, suffix: &'static str) -> Ty {
    Ty { ir, c, bits, suffix }
}

const BYTE: Ty = ty("i8", "u8", 8, "");
const INTEGERS: [Ty; 5] =
    [BYTE, ty("i16", "u16", 16, ""), ty("i32", "u32", 32, ""), ty("i64", "u64", 64, ""), ty("i128", "u128", 128, "")];
const FLOATS: [Ty; 4] =
    [ty("f32", "f32", 32, "f"), ty("f64", "f64", 64, ""), ty("f80", "f80", 80, "l"), ty("f128", "f128", 128, "f128")];

/// The operation, when it is defined, and its value. `sa` and `sb` are `a` and `b` read as signed; `W` is the width.
const INTEGER_BINARY: &[(&str, &str, &str)] = &[
    ("add", "1", "a + b"),
    ("sub", "1", "a - b"),
    ("mul", "1", "(u128)a * b"),
    ("smul_high", "1", "mul_high(sa, sb, W, 1)"),
    ("umul_high", "1", "mul_high(a, b, W, 0)"),
    ("sdiv", "b && sb != -1", "sa / sb"),
    ("udiv", "b", "a / b"),
    ("srem", "b && sb != -1", "sa % sb"),
    ("urem", "b", "a % b"),
    ("and", "1", "a & b"),
    ("or", "1", "a | b"),
    ("xor", "1", "a ^ b"),
    ("shl", "b < W", "(u128)a << b"),
    ("lshr", "b < W", "a >> b"),
    ("ashr", "b < W", "sa >> b"),
    ("rotl", "1", "(u128)a << b % W | a >> (W - b % W) % W"),
    ("smin", "1", "sa < sb ? a : b"),
    ("smax", "1", "sa > sb ? a : b"),
    ("umin", "1", "a < b ? a : b"),
    ("umax", "1", "a > b ? a : b"),
];
const INTEGER_UNARY: &[(&str, &str)] =
    &[("clz", "leading(a, W)"), ("ctz", "trailing(a, W)"), ("popcount", "ones(a)"), ("bswap", "swapped(a, W)")];
const ORDERS: &[(&str, &str)] = &[("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")];
const ATOMICS: &[(&str, &str)] = &[("exchange", "b"), ("nand", "~(a & b)")];

#[derive(Default)]
struct Cases {
    ir: String,
    c: String,
    count: usize,
}

impl Cases {
    /// `code` computes `%r` from `%a`, `%b` and `%c`.
    fn add(&mut self, from: Ty, to: Ty, code: &str, guard: &str, expected: &str) {
        let (number, ty) = (self.count, from.ir);
        self.count += 1;
        let loads = ["a", "b", "c"].map(|name| format!("%{name}: {ty} = load align 1 %p{name}\n")).concat();
        _ = writeln!(
            self.ir,
            "function @case{number} (ptr, ptr, ptr, ptr) {{\n$0 = size 16 align 16\n\
             b0(%out: ptr, %pa: ptr, %pb: ptr, %pc: ptr):\n{loads}{code}\nstore align 1 %out, %r\nreturn\n}}"
        );
        let signed = if FLOATS.contains(&from) { from.c.into() } else { from.c.replace('u', "s") };
        _ = writeln!(self.c, "CASE(case{number}, {code:?}, {}, {signed}, {}, {guard}, {expected})", from.c, to.c);
    }

    fn binary(&mut self, ty: Ty, op: &str, guard: &str, expected: &str) {
        self.add(ty, ty, &format!("%r: {} = {op} %a, %b", ty.ir), guard, expected);
    }

    fn unary(&mut self, from: Ty, to: Ty, op: &str, guard: &str, expected: &str) {
        self.add(from, to, &format!("%r: {} = {op} %a", to.ir), guard, expected);
    }

    fn condition(&mut self, ty: Ty, op: &str, expected: &str) {
        let test = format!("%t: bool = {op} %a, %b\n");
        self.add(ty, BYTE, &format!("{test}%r: i8 = sext %t"), "1", &format!("-({expected})"));
        for (x, y) in [("a", "b"), ("b", "a"), ("c", "a")] {
            let select = format!("{test}%r: {} = select %t, %{x}, %{y}", ty.ir);
            self.add(ty, ty, &select, "1", &format!("{expected} ? {x} : {y}"));
        }
    }

    fn atomic(&mut self, ty: Ty, op: &str, expected: &str) {
        let name = ty.ir;
        let update = format!("atomic_store seq_cst $0, %a\n%old: {name} = atomic_update {op} relaxed $0, %b");
        self.add(ty, ty, &format!("{update}\n%r: {name} = atomic_load acquire $0"), "1", expected);
        self.add(ty, ty, &update.replace("%old", "%r"), "1", "a");
    }

    fn integer(&mut self, ty: Ty) {
        for &(op, guard, expected) in INTEGER_BINARY {
            self.binary(ty, op, guard, expected);
            if ["add", "sub", "and", "or", "xor", "smin", "smax", "umin", "umax"].contains(&op) {
                self.atomic(ty, op, expected);
            }
        }
        ATOMICS.iter().for_each(|(op, expected)| self.atomic(ty, op, expected));
        INTEGER_UNARY.iter().for_each(|(op, expected)| self.unary(ty, ty, op, "1", expected));
        self.condition(ty, "eq", "a == b");
        self.condition(ty, "ne", "a != b");
        for (order, operator) in ORDERS {
            self.condition(ty, &format!("s{order}"), &format!("sa {operator} sb"));
            self.condition(ty, &format!("u{order}"), &format!("a {operator} b"));
        }
        for op in ["add", "sub", "mul"] {
            for (sign, s) in [("signed", "s"), ("", "")] {
                let code = format!("%v: {}, %t: bool = overflowing {sign} {op} %a, %b\n%r: i8 = zext %t", ty.ir);
                self.add(ty, BYTE, &code, "1", &format!("__builtin_{op}_overflow({s}a, {s}b, &{s}a)"));
            }
        }
    }

    fn float(&mut self, ty: Ty) {
        let suffix = ty.suffix;
        for (op, operator) in [("fadd", "+"), ("fsub", "-"), ("fmul", "*"), ("fdiv", "/")] {
            self.binary(ty, op, "1", &format!("a {operator} b"));
        }
        for (op, guard) in [("fmin", "a != b"), ("fmax", "a != b"), ("copysign", "1")] {
            self.binary(ty, op, guard, &format!("{op}{suffix}(a, b)"));
        }
        self.unary(ty, ty, "fneg", "1", "-a");
        for op in ["fabs", "sqrt", "floor", "ceil", "ftrunc", "round_even"] {
            let function = op.replace("ftrunc", "trunc").replace("round_even", "rint");
            self.unary(ty, ty, op, "1", &format!("{function}{suffix}(a)"));
        }
        let fused = format!("fma{suffix}(a, b, c)");
        self.add(ty, ty, &format!("%r: {} = fma %a, %b, %c", ty.ir), "1", &fused);
        let either = format!("FUSES && sizeof a <= 8 ? {fused} : a * b + c");
        self.add(ty, ty, &format!("%r: {} = mul_add %a, %b, %c", ty.ir), "1", &either);
        for (order, operator) in ORDERS.iter().chain(&[("eq", "=="), ("ne", "!=")]) {
            self.condition(ty, &format!("f{order}"), &format!("a {operator} b"));
        }
        self.condition(ty, "funordered", "(a != a || b != b)");
        self.atomic(ty, "fadd", "a + b");
    }

    fn casts(&mut self, integer: Ty) {
        for other in INTEGERS.into_iter().filter(|other| other.bits > integer.bits) {
            self.unary(integer, other, "zext", "1", "a");
            self.unary(integer, other, "sext", "1", "sa");
            self.unary(other, integer, "trunc", "1", "a");
        }
        let (limit, signed) = (format!("0x1p{}L", integer.bits), integer.c.replace('u', "s"));
        for float in FLOATS {
            self.unary(integer, float, "signed_to_float", "1", "sa");
            self.unary(integer, float, "unsigned_to_float", "1", "a");
            let in_range = format!("a >= -{limit} / 2 && a < {limit} / 2");
            self.unary(float, integer, "float_to_signed", &in_range, &format!("({signed})a"));
            self.unary(float, integer, "float_to_unsigned", &format!("a > -1 && a < {limit}"), "a");
        }
    }

    fn all() -> Cases {
        let mut cases = Cases::default();
        for ty in INTEGERS {
            cases.integer(ty);
            cases.casts(ty);
        }
        for ty in FLOATS {
            cases.float(ty);
            FLOATS.into_iter().filter(|&to| to != ty).for_each(|to| cases.unary(ty, to, "fconvert", "1", "a"));
        }
        cases
    }
}

fn run(command: &mut Command) {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {}\n{text}", output.status);
}

#[test]
fn every_operation_agrees_with_c() {
    let cases = Cases::all();
    let module = ferry_ir::text::parse(&cases.ir).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    std::fs::write(path("cases.h"), &cases.c).unwrap();
    let harness = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/operations.c");
    run(Command::new("cc").args(["-c", "-w", "-I.", harness]).current_dir(&folder));

    let mut configurations = vec![(false, Features::empty()), (true, Features::empty())];
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("fma") {
        configurations.push((true, Features::X86_64_V3));
    }
    for (optimize, features) in configurations {
        let object = ferry_host::emit_object(&module, &Options { optimize, features, ..Options::default() }).unwrap();
        std::fs::write(path("cases.o"), object).unwrap();
        run(Command::new("cc").args(["operations.o", "cases.o", "-lm"]).current_dir(&folder));
        run(Command::new(path("a.out")).args(features.contains(Features::FMA).then_some("fused")));
    }
}
