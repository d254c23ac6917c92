//! Whatever it is given, the front end gives valid IR or a located error: no panic, hang or blown stack.

use ferry_preprocessor::{Preprocessed, TokenKind};
use ferry_source::Diagnostics;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Valid, and dense in the language's corners.
const SAMPLE: &str = include_str!("sample.c");

fn preprocess(text: &str, diagnostics: &mut Diagnostics) -> Preprocessed {
    let options = ferry_preprocessor::Options { predefine: false, hosted: false, ..Default::default() };
    ferry_preprocessor::preprocess("input.c", text.into(), &options, diagnostics)
}

/// Gives the errors, if there are any.
fn compile_tokens(source: Preprocessed, diagnostics: &Diagnostics) -> Result<(), String> {
    let options = ferry_c::Options { debug_info: true, ..Default::default() };
    let Some(module) = ferry_c::compile(source, &options, diagnostics) else {
        let errors = diagnostics.take_output();
        assert!(errors.contains("input.c:"), "no error has a place: {errors}");
        return Err(errors);
    };
    ferry_ir::verify(&module).unwrap_or_else(|error| panic!("{error}"));
    Ok(())
}

fn compile(text: &str) -> Result<(), String> {
    let mut diagnostics = Diagnostics::default();
    compile_tokens(preprocess(text, &mut diagnostics), &diagnostics)
}

fn spellings() -> Vec<String> {
    let Preprocessed { tokens, interner, .. } = preprocess(SAMPLE, &mut Diagnostics::default());
    let spelt = tokens.iter().filter(|token| token.kind != TokenKind::Eof);
    spelt.map(|token| interner.name(token.symbol).to_owned()).collect()
}

#[test]
fn the_sample_is_valid() {
    assert_eq!(compile(SAMPLE), Ok(()));
}

#[test]
fn a_file_that_is_cut_within_braces_is_refused() {
    let words = spellings();
    let mut depth = 0;
    for (index, word) in words.iter().enumerate() {
        depth += i32::from(word == "{") - i32::from(word == "}");
        let outcome = compile(&words[..=index].join(" "));
        assert!(depth == 0 || outcome.is_err(), "accepted up to token {index}");
    }
}

#[derive(Clone, Debug)]
enum Slip {
    Delete,
    Insert(prop::sample::Index),
    /// With the next token of the same sort, which more often leaves the syntax whole.
    Replace(prop::sample::Index),
}

fn slip() -> impl Strategy<Value = (prop::sample::Index, Slip)> {
    let index = any::<prop::sample::Index>;
    (
        index(),
        prop_oneof![1 => Just(Slip::Delete), 1 => index().prop_map(Slip::Insert), 4 => index().prop_map(Slip::Replace)],
    )
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn slips_of_the_hand_are_survived(slips in prop::collection::vec(slip(), 1..3)) {
        let mut words = spellings();
        let is_word = |word: &String| word.starts_with(|c: char| !c.is_ascii_punctuation() || c == '_');
        for (position, slip) in slips {
            let position = position.index(words.len());
            match slip {
                Slip::Delete => drop(words.remove(position)),
                Slip::Insert(other) => words.insert(position, other.get(&words).clone()),
                Slip::Replace(other) => {
                    let alike = words[other.index(words.len())..].iter().find(|word| is_word(word) == is_word(&words[position]));
                    words[position] = alike.cloned().unwrap_or_default();
                }
            }
        }
        // `compile` makes the checks; the text may well be valid still.
        compile(&words.join(" ")).ok();
    }
}

/// Each is what comes before, what opens a level, the middle, what closes a level, and what comes after.
const NESTINGS: &[[&str; 5]] = &[
    ["int f(int x) { return ", "(", "x", ")", "; }"],
    ["int f(int x) { return ", "- ", "x", "", "; }"],
    ["int f(int x) { return ", "(int)", "x", "", "; }"],
    ["int f(int x) { return ", "sizeof ", "x", "", "; }"],
    ["int f(int x) { return ", "x = ", "x", "", "; }"],
    ["int f(int x) { return ", "f(", "x", ")", "; }"],
    ["int f(int *x) { return ", "x[", "0", "]", "; }"],
    ["int f(int x) { return ", "x ? ", "x", " : 0", "; }"],
    ["int f(int x) { return ", "({", "x", ";})", "; }"],
    ["int f(int x) { return ", "(int){", "x", "}", "; }"],
    ["void f(int x) ", "{", "x++;", "}", ""],
    ["void f(int x) { ", "if (x) ", "x++;", "", "}"],
    ["void f(int x) { ", "while (x) ", "x++;", "", "}"],
    ["int x = ", "{", "1", "}", ";"],
    ["int ", "(", "x", ")", ";"],
    ["int ", "*", "x", "", ";"],
    ["int x", "", "", "[1]", ";"],
    ["void f", "(void (*)", "(void)", ")", ";"],
    ["", "struct { ", "int x;", " } m;", ""],
    ["", "typeof(", "int", ")", " x;"],
    ["", "enum : ", "int", " { A }", " x;"],
];

#[test]
fn nesting_is_accepted_up_to_a_limit_and_then_refused() {
    for [before, open, middle, close, after] in NESTINGS {
        let nested =
            |depth| compile(&[before, open.repeat(depth).as_str(), middle, &close.repeat(depth), after].concat());
        if !open.starts_with("enum") {
            assert_eq!(nested(100), Ok(()), "{open}{close}");
        }
        assert!(nested(20_000).is_err_and(|error| error.contains("levels deep")), "{open}{close}");
    }
}

#[test]
fn long_chains_are_not_nesting() {
    let chains = [
        ["int f(int x) { return x", " + x", "; }"],
        ["int f(int x) { return x", " && x", "; }"],
        ["int f(int x) { return x", ", x++", "; }"],
        ["int f(int x) { return ", "x ? 1 : ", "0; }"],
        ["void f(int x) { ", "if (x) x++; else ", "; }"],
        ["struct s { struct s *p; } *f(struct s *x) { return x", "->p", "; }"],
        ["double x = 1.0", " + 1", ";"],
    ];
    for [before, link, after] in chains {
        assert_eq!(compile(&[before, link.repeat(10_000).as_str(), after].concat()), Ok(()), "{link}");
    }
}

#[test]
fn objects_too_large_to_build_are_refused() {
    for text in [
        "char a[1UL << 63];",
        "struct { char a[1UL << 62], b[1UL << 62], c[1UL << 62], d[1UL << 62]; } s;",
        "char a[] = {[1L << 40] = 1};",
        "char a[] = {[0 ... 1L << 40] = 1};",
        "_Alignas(1L << 40) char c;",
    ] {
        assert!(compile(text).is_err(), "{text}");
    }
}

#[test]
fn a_constant_cannot_be_its_own_value() {
    for text in ["const int a = a;", "const int a[] = {1, a[1], 1,}; int b = a[1];"] {
        assert!(compile(text).is_err_and(|error| error.contains("not a constant")), "{text}");
    }
}
