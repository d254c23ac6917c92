//! Each operation on each type, with operands that vary and with operands that do not.

use crate::harness::{Fenced, element, kernels, lane_function, noise};

const INTEGERS: [&str; 4] = ["i8", "i16", "i32", "i64"];
const FLOATS: [&str; 2] = ["f32", "f64"];

fn bits(ty: &str) -> u32 {
    ty[1..].parse().unwrap()
}

fn low(ty: &str, word: u64) -> u64 {
    word & u64::MAX >> (64 - bits(ty))
}

fn signed(ty: &str, word: u64) -> i64 {
    (word << (64 - bits(ty))) as i64 >> (64 - bits(ty))
}

fn float(ty: &str, word: u64) -> f64 {
    if ty == "f32" { f32::from_bits(word as u32).into() } else { f64::from_bits(word) }
}

fn encode(ty: &str, value: f64) -> u64 {
    if ty == "f32" { (value as f32).to_bits().into() } else { value.to_bits() }
}

/// Edge cases, and numbers of every magnitude.
fn samples(ty: &str, seed: u64) -> Vec<u64> {
    let top = 1u64 << (bits(ty) - 1);
    let integers = [0, 1, u64::MAX, top, top - 1, 3, (1 << 60) + (1 << 36) + 1];
    let floats = [0.0, 2.5, -0.5, f64::NAN, f64::INFINITY, 4294967295.0, 1.5e19];
    let sample = |word: u64| {
        let (edge, number) =
            ((word % 23) as usize, signed(ty, word.rotate_right(8)) >> (word % 61 % u64::from(bits(ty))));
        match ty.starts_with('f') {
            true => encode(ty, floats.get(edge).copied().unwrap_or(number as f64 / 3.0)),
            false => low(ty, integers.get(edge).copied().unwrap_or(number as u64)),
        }
    };
    noise(seed, 203).into_iter().map(sample).collect()
}

/// `code` makes `%r` from `%x` and `%y`. Pairs for which `expect` gives nothing are left out.
fn check(code: &str, from: &str, to: &str, expect: impl Fn(u64, u64) -> Option<u64>) {
    let pairs = samples(from, 1).into_iter().zip(samples(from, 2));
    let cases: Vec<(u64, u64, u64)> = pairs.filter_map(|(x, y)| Some((x, y, low(to, expect(x, y)?)))).collect();
    assert!(cases.len() > 20, "{code}");
    let (size, out_size) = (bits(from) as usize / 8, bits(to) as usize / 8);
    let access = |index: &str| {
        let places =
            element("p", "%a", index, size) + &element("q", "%b", index, size) + &element("o", "%out", index, out_size);
        format!(
            "{places} %x: {from} = load align {size} %p\n %y: {from} = load align {size} %q\n {code}\n store align {out_size} %o, %r\n"
        )
    };
    let varying = access("%at") + "jump next";
    let uniform = format!(
        "jump each(0:i64)\n each(%k: i64):\n {} %k1: i64 = add %k, 1:i64\n %again: bool = slt %k1, %n\n branch %again, each(%k1), next",
        access("%k")
    );
    let [xs, ys] =
        [0, 1].map(|side| Fenced::of_words(&cases.iter().map(|it| [it.0, it.1][side]).collect::<Vec<_>>(), size));
    for body in [varying, uniform] {
        for kernel in kernels(&lane_function("", &body)) {
            let out = Fenced::new(&vec![0x55; cases.len() * out_size]);
            kernel.run(cases.len(), [&out, &xs, &ys]);
            for (&(x, y, expected), found) in cases.iter().zip(out.words(out_size)) {
                let both_nan = to.starts_with('f') && float(to, expected).is_nan() && float(to, found).is_nan();
                assert!(
                    found == expected || both_nan,
                    "{}: {x:#x}, {y:#x} gives {found:#x}, not {expected:#x}\n{body}",
                    kernel.name
                );
            }
        }
    }
}

type Oracle = fn(&str, u64, u64) -> Option<u64>;

const INTEGER_BINARY: [(&str, Oracle); 17] = [
    ("add", |_, x, y| Some(x.wrapping_add(y))),
    ("sub", |_, x, y| Some(x.wrapping_sub(y))),
    ("mul", |_, x, y| Some(x.wrapping_mul(y))),
    ("smul_high", |ty, x, y| Some(((i128::from(signed(ty, x)) * i128::from(signed(ty, y))) >> bits(ty)) as u64)),
    ("umul_high", |ty, x, y| Some(((u128::from(x) * u128::from(y)) >> bits(ty)) as u64)),
    ("sdiv", |ty, x, y| (y != 0 && signed(ty, y) != -1).then(|| (signed(ty, x) / signed(ty, y)) as u64)),
    ("srem", |ty, x, y| (y != 0 && signed(ty, y) != -1).then(|| (signed(ty, x) % signed(ty, y)) as u64)),
    ("udiv", |_, x, y| x.checked_div(y)),
    ("urem", |_, x, y| x.checked_rem(y)),
    ("and", |_, x, y| Some(x & y)),
    ("or", |_, x, y| Some(x | y)),
    ("xor", |_, x, y| Some(x ^ y)),
    ("smin", |ty, x, y| Some(signed(ty, x).min(signed(ty, y)) as u64)),
    ("smax", |ty, x, y| Some(signed(ty, x).max(signed(ty, y)) as u64)),
    ("umin", |_, x, y| Some(x.min(y))),
    ("umax", |_, x, y| Some(x.max(y))),
    ("rotl", |ty, x, y| {
        Some((u128::from(x) << bits(ty) | u128::from(x)) << (y % u64::from(bits(ty))) >> bits(ty)).map(|it| it as u64)
    }),
];

#[test]
fn integer_arithmetic() {
    for ty in INTEGERS {
        for (name, oracle) in INTEGER_BINARY {
            check(&format!("%r: {ty} = {name} %x, %y"), ty, ty, |x, y| oracle(ty, x, y));
        }
    }
}

#[test]
fn arithmetic_with_a_constant() {
    for (ty, constant) in [("i32", -7), ("i64", 11)] {
        for (name, oracle) in INTEGER_BINARY {
            check(&format!("%r: {ty} = {name} %x, {constant}:{ty}"), ty, ty, |x, _| {
                oracle(ty, x, low(ty, constant as u64))
            });
        }
    }
}

#[test]
fn division_of_small_long_integers() {
    const LOW: u64 = (1 << 52) - 1;
    for (name, oracle) in &INTEGER_BINARY[5..9] {
        let code = format!("%u: i64 = and %x, {LOW}:i64\n %v: i64 = and %y, {LOW}:i64\n %r: i64 = {name} %u, %v");
        check(&code, "i64", "i64", |x, y| oracle("i64", x & LOW, y & LOW));
    }
}

#[test]
fn shifts_and_bit_counts() {
    let shifts: [(&str, Oracle); 3] = [
        ("shl", |_, x, y| Some(x << y)),
        ("lshr", |_, x, y| Some(x >> y)),
        ("ashr", |ty, x, y| Some((signed(ty, x) >> y) as u64)),
    ];
    let counts: [(&str, Oracle); 4] = [
        ("popcount", |_, x, _| Some(x.count_ones().into())),
        ("clz", |ty, x, _| Some((x.leading_zeros() + bits(ty) - 64).into())),
        ("ctz", |ty, x, _| Some(x.trailing_zeros().min(bits(ty)).into())),
        ("bswap", |ty, x, _| Some(x.swap_bytes() >> (64 - bits(ty)))),
    ];
    for ty in INTEGERS {
        let last = u64::from(bits(ty) - 1);
        for (name, oracle) in shifts {
            check(&format!("%c: {ty} = and %y, {last}:{ty}\n %r: {ty} = {name} %x, %c"), ty, ty, |x, y| {
                oracle(ty, x, y & last)
            });
            check(&format!("%r: {ty} = {name} %x, 5:{ty}"), ty, ty, |x, _| oracle(ty, x, 5));
        }
        for (name, oracle) in counts {
            check(&format!("%r: {ty} = {name} %x"), ty, ty, |x, y| oracle(ty, x, y));
        }
    }
}

#[test]
fn float_arithmetic() {
    type Oracle = fn(f64, f64) -> f64;
    let all: [(&str, Oracle); 14] = [
        ("fadd %x, %y", |x, y| x + y),
        ("fsub %x, %y", |x, y| x - y),
        ("fmul %x, %y", |x, y| x * y),
        ("fdiv %x, %y", |x, y| x / y),
        ("fmin %x, %y", f64::min),
        ("fmax %x, %y", f64::max),
        ("copysign %x, %y", f64::copysign),
        ("fneg %x", |x, _| -x),
        ("fabs %x", |x, _| x.abs()),
        ("sqrt %x", |x, _| x.sqrt()),
        ("floor %x", |x, _| x.floor()),
        ("ceil %x", |x, _| x.ceil()),
        ("ftrunc %x", |x, _| x.trunc()),
        ("round_even %x", |x, _| x.round_ties_even()),
    ];
    for ty in FLOATS {
        for (code, oracle) in all {
            check(&format!("%r: {ty} = {code}"), ty, ty, |x, y| Some(encode(ty, oracle(float(ty, x), float(ty, y)))));
        }
    }
    for (args, signs) in [
        ("%x, %y, %x", [1.0, 1.0]),
        ("%m, %y, %x", [-1.0, 1.0]),
        ("%y, %x, %m", [1.0, -1.0]),
        ("%y, %m, %m", [-1.0, -1.0]),
    ] {
        let oracle = |x, y| (signs[0] * f64::from_bits(x)).mul_add(f64::from_bits(y), signs[1] * f64::from_bits(x));
        check(&format!("%m: f64 = fneg %x\n %r: f64 = fma {args}"), "f64", "f64", |x, y| Some(oracle(x, y).to_bits()));
    }
}

#[test]
fn comparisons() {
    use std::cmp::Ordering::*;
    let relations =
        [("eq", &[Equal][..]), ("lt", &[Less]), ("le", &[Less, Equal]), ("gt", &[Greater]), ("ge", &[Greater, Equal])];
    let test = |condition: &str, ty: &str, holds: &dyn Fn(u64, u64) -> bool| {
        let choose = "%d: bool = xor %c, 1:bool\n %r: i32 = zext %d";
        check(&format!("%c: bool = {condition} %x, %y\n {choose}"), ty, "i32", |x, y| Some((!holds(x, y)).into()));
        let code = format!("%c: bool = {condition} %x, %y\n %r: {ty} = select %c, %x, %y");
        check(&code, ty, ty, |x, y| Some(if holds(x, y) { x } else { y }));
    };
    for (name, orders) in relations {
        for ty in ["i8", "i32", "i64"] {
            let [s, u] = ["s", "u"].map(|sign| if name == "eq" { name.to_string() } else { format!("{sign}{name}") });
            test(&s, ty, &|x, y| orders.contains(&signed(ty, x).cmp(&signed(ty, y))));
            test(&u, ty, &|x, y| orders.contains(&x.cmp(&y)));
        }
        for ty in FLOATS {
            test(&format!("f{name}"), ty, &|x, y| {
                float(ty, x).partial_cmp(&float(ty, y)).is_some_and(|it| orders.contains(&it))
            });
        }
    }
    test("ne", "i32", &|x, y| x != y);
    test("fne", "f32", &|x, y| float("f32", x) != float("f32", y));
    test("funordered", "f64", &|x, y| float("f64", x).is_nan() || float("f64", y).is_nan());
}

#[test]
fn conversions() {
    let cast = |name: &str, from, to, oracle: &dyn Fn(u64) -> Option<u64>| {
        check(&format!("%r: {to} = {name} %x"), from, to, |x, _| oracle(x))
    };
    for (index, int) in INTEGERS.into_iter().enumerate() {
        for wider in INTEGERS.into_iter().skip(index + 1) {
            cast("zext", int, wider, &Some);
            cast("sext", int, wider, &|x| Some(signed(int, x) as u64));
            cast("trunc", wider, int, &Some);
        }
        for real in FLOATS {
            let nearest =
                |x: i128| Some(if real == "f32" { (x as f32).to_bits().into() } else { (x as f64).to_bits() });
            cast("signed_to_float", int, real, &|x| nearest(signed(int, x).into()));
            cast("unsigned_to_float", int, real, &|x| nearest(x.into()));
            let span = 2f64.powi(bits(int) as i32);
            let whole = |x, least: f64| {
                Some(float(real, x).trunc()).filter(|it| (least..least + span).contains(it)).map(|it| it as i128 as u64)
            };
            cast("float_to_signed", real, int, &|x| whole(x, -span / 2.0));
            cast("float_to_unsigned", real, int, &|x| whole(x, 0.0));
        }
    }
    cast("fconvert", "f32", "f64", &|x| Some(encode("f64", float("f32", x))));
    cast("fconvert", "f64", "f32", &|x| Some(encode("f32", float("f64", x))));
    cast("bits", "f32", "i32", &Some);
    cast("bits", "i64", "f64", &Some);
}
