use ferry_preprocessor::{
    IncludeDir, MacroOption, Options, Standard, TextForm, TokenKind, preprocess, preprocess_to_text,
};
use ferry_source::Diagnostics;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The tokens with a space between them, and the diagnostics.
fn run(source: impl AsRef<[u8]>, options: &Options) -> (String, String) {
    let mut diagnostics = Diagnostics::default();
    let unit = preprocess("t.c", source.as_ref().to_vec(), options, &mut diagnostics);
    let spellings = unit.tokens[..unit.tokens.len() - 1].iter().map(|token| match token.kind {
        TokenKind::PragmaStart => "<pragma".into(),
        TokenKind::PragmaEnd => "pragma>".into(),
        _ => String::from_utf8_lossy(unit.interner.bytes(token.symbol)),
    });
    (spellings.collect::<Vec<_>>().join(" "), diagnostics.take_output())
}

#[track_caller]
fn gives_with(options: &Options, source: impl AsRef<[u8]>, expected: &str) {
    assert_eq!(run(source, options), (expected.to_owned(), String::new()));
}

#[track_caller]
fn gives(source: impl AsRef<[u8]>, expected: &str) {
    gives_with(&Options::default(), source, expected);
}

#[track_caller]
fn reports(source: impl AsRef<[u8]>, expected: &str) {
    let (_, messages) = run(source, &Options::default());
    assert!(messages.contains(expected), "{messages}");
}

fn text(source: &str, form: TextForm, options: &Options) -> String {
    let (text, _) = preprocess_to_text("t.c", source.into(), form, options, &mut Diagnostics::default());
    String::from_utf8(text).unwrap()
}

fn with_headers(files: &[(&str, &str)], folders: &[&str]) -> (tempfile::TempDir, Options) {
    let root = tempfile::tempdir().unwrap();
    for (name, contents) in files {
        std::fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(root.path().join(name), contents).unwrap();
    }
    let include_path = folders.iter().map(|folder| IncludeDir::User(root.path().join(folder))).collect();
    (root, Options { include_path, ..Options::default() })
}

#[test]
fn tokens_are_the_longest_possible() {
    gives(
        "a+++b<<=c...d..e 1e+5f 0x1p-2.x .5 L'x' u8\"s\" x\"\\\"\"",
        "a ++ + b <<= c ... d . . e 1e+5f 0x1p-2.x .5 L'x' u8\"s\" x \"\\\"\"",
    );
    gives("%:define S(x) %:x\nS(<:%>) caf\\u00e9 café a$b", "\"<:%>\" café café a$b");
    gives_with(&Options { standard: Standard::C23, ..Options::default() }, "1'000 u8'a'", "1'000 u8'a'");
    gives_with(&Options { trigraphs: true, ..Options::default() }, "??=define A ??<\nA ???!", "{ ? |");
}

#[test]
fn files_are_taken_as_people_save_them() {
    gives(b"\xef\xbb\xbf#define A 1 \\ \r\n + 2 /* caf\xe9 */\r\nA __LINE__\r__LINE__", "1 + 2 3 4");
    gives("ab\\\ncd +\\\n= \"x\\\ny\" /\\\n* c *\\\n/ 1\\\n2 // a \\\n b\nz", "abcd += \"xy\" 12 z");
}

#[test]
fn a_macro_is_not_replaced_within_itself() {
    gives("#define a b a\n#define b a b\na", "a b a");
    gives("#define f(x) x*g\n#define g(x) f(x)\nf(2)(9)", "2 * 9 * g");
    gives("#define id(x) x\n#define m id(m) + 1\nid(id(m)) id(id)(3) id", "m + 1 id ( 3 ) id");
    gives(
        "#define E\n#define later(f) f E\n#define one() 1\n#define scan(x) x\nlater(one)() scan(later(one)())",
        "one ( ) 1",
    );
}

#[test]
fn stringifying_and_pasting() {
    gives("#define S(x) #x\nS( a  +\n b\"\\n\" '\\'' ) S() S(\\n)", r#""a + b\"\\n\" '\\''" "" "\n""#);
    gives(
        "#define C(a,b,c) a##b##c\nC(1,,3) C(,,) C(<,<,=) C(x y,,z w) C(L,,\"s\") C(1,e,+)",
        "13 <<= x yz w L\"s\" 1e+",
    );
    gives("#define N 4\n#define C(a,b) a##b\n#define X(a,b) C(a,b)\nC(v,N) X(v,N)", "vN v4");
    reports("#define C(a,b) a##b\nC(/,/)", "pasting '/' and '/' does not give one token");
}

#[test]
fn variable_arguments() {
    gives("#define P(f, ...) p(f, ##__VA_ARGS__)\nP(a) P(a,) P(a,b,c)", "p ( a ) p ( a , ) p ( a , b , c )");
    gives("#define P(rest...) p(0, ##rest)\nP() P(1)", "p ( 0 ) p ( 0 , 1 )");
    gives("#define E\n#define O(a, ...) a __VA_OPT__(: __VA_ARGS__)\nO(1) O(1,E) O(1,2,3)", "1 1 1 : 2 , 3");
    gives("#define O(a, ...) x##__VA_OPT__(a y)##z #__VA_OPT__(a b)\nO(1) O(1,2)", "xz \"\" x1 yz \"1 b\"");
    reports("#define F(a,b) a\nF(1)", "t.c:2:1: error: the macro 'F' takes 2 arguments, not 1");
}

#[test]
fn conditions() {
    let holds =
        |condition: &str| gives(format!("#define D defined(D)\n#if {condition}\nyes\n#else\nno\n#endif"), "yes");
    holds("-1 > 0u && -1 < 0 && (0 ? 1u : -1) > 0 && 0xffffffffffffffff > 0 && -8 >> 1 == -4 && 1 << 63 < 0");
    holds("D && defined D && !defined(U) && !U && 2 + 3 * 4 == 14 && 7 / -2 == -3 && 010 == 8 && 0b11 == 3");
    holds("(1 || 1 / 0) && !(0 && 1 % 0) && (1 ? 2 : 1 / 0)");
    holds(r"'a' == 97 && '\377' < 0 && L'\x100' == 256 && '\n' == 10 && 'ab' == 0x6162");
    holds("__has_include(<stddef.h>) && !__has_include(\"none.h\") && !__has_attribute(x) && defined __has_builtin");
    gives("#if 0\n don't /*\n#if 1\n#else\n#endif\n\"/*\"\n#elifdef U\n#elifndef U\na\n#elif 1/0\nb\n#endif", "a");
    reports("#if 1 +\n#endif", "t.c:1:8: error: expected a value in the condition, found the end of the line");
    reports("#if 1\n", "t.c:1:2: error: this conditional has no #endif");
}

#[test]
fn directives_work_within_arguments() {
    gives(
        "#define F(x) [x]\nF(\n#ifdef F\n1\n#else\n2\n#endif\n#pragma weak a, b\n)",
        "[ 1 <pragma weak a , b pragma> ]",
    );
}

#[test]
fn built_in_macros() {
    gives("#define L __LINE__\n\nL __COUNTER__ __COUNTER__\n#line 50 \"a\\\\b\"\nL __FILE__", "3 0 1 50 \"a\\\\b\"");
    let options = Options { time: 1_709_210_096, ..Options::default() };
    gives_with(&options, "__DATE__ __TIMESTAMP__", "\"Feb 29 2024\" \"Thu Feb 29 12:34:56 2024\"");
    let macros = vec![MacroOption::Undefine("__GNUC__".into()), MacroOption::Define("F(x)=x\n+1".into())];
    gives_with(&Options { macros, ..Options::default() }, "__GNUC__ F(2)", "__GNUC__ 2 + 1");
}

#[test]
fn only_the_pragmas_of_a_family_that_is_on_are_kept() {
    let source = "#define N 4\n#define P(x) _Pragma(#x)\n#pragma omp for collapse(N)\nP(acc loop gang(N)) x";
    gives(source, "x");
    gives_with(&Options { openmp: true, ..Options::default() }, source, "<pragma omp for collapse ( 4 ) pragma> x");
    gives_with(&Options { openacc: true, ..Options::default() }, source, "<pragma acc loop gang ( 4 ) pragma> x");
    gives("#define A 1\n#pragma push_macro(\"A\")\n#undef A\nA\n#pragma pop_macro(\"A\")\nA", "A 1");
}

#[test]
fn diagnostic_pragmas_hold_until_they_are_popped() {
    let source = "#pragma GCC diagnostic push\n#pragma GCC diagnostic error \"-Wundef\"\n#if A\n#endif\n\
                  #pragma GCC diagnostic pop\n#if B\n#endif\n";
    let (_, messages) = run(source, &Options::default());
    assert!(messages.contains("t.c:3:5: error: 'A' is not defined") && !messages.contains("'B'"), "{messages}");
}

#[test]
fn headers_are_searched_for_and_skipped_only_when_guarded() {
    let files = [
        ("a/x.h", "first\n#include_next <x.h>\n"),
        ("b/x.h", "second\n#include \"beside.h\"\n"),
        ("b/beside.h", "#pragma once\nonce\n"),
        ("a/guarded.h", "/* */\n#if !defined(G)\n#define G\nguarded\n#endif\n"),
        ("a/tail.h", "#ifndef T\n#define T\n#endif\ntail\n"),
        ("a/else.h", "#ifndef E\n#define E\n#else\nagain\n#endif\n"),
    ];
    let (_root, options) = with_headers(&files, &["a", "b"]);
    let source = "#define H <x.h>\n#include H\n#include <guarded.h>\n#include <tail.h>\n#include <else.h>\n".repeat(2);
    let source = source + "#undef G\n#include <guarded.h>\n#include <../b/beside.h>\n";
    gives_with(&options, source, "first second once guarded tail first second tail again guarded");
}

#[test]
fn an_error_shows_its_includes_and_macros() {
    let (root, options) = with_headers(&[("h.h", "#define IN(x) x##+\n#define OUT IN(a)\nint OUT;\n")], &[""]);
    let messages = run("\n#include <h.h>\n", &options).1.replace(&format!("{}/", root.path().display()), "");
    let expected = "\
In file included from t.c:2:
h.h:3:5: error: pasting 'a' and '+' does not give one token
    3 | int OUT;
      |     ^~~
h.h:2:16: note: expanded from macro 'OUT'
    2 | #define OUT IN(a)
      |                ^
";
    assert_eq!(messages, expected);
}

#[test]
fn text_keeps_lines_and_keeps_tokens_apart() {
    let options = Options { predefine: false, ..Options::default() };
    let source = "#define M -\n#define F(a, ...) #a __VA_OPT__(x ## a)\n\n  -M 1\n_Pragma(\"omp for\") y\n";
    assert_eq!(text(source, TextForm::Plain, &options), "  - - 1\n#pragma omp for\ny\n");
    assert!(
        text(source, TextForm::WithLineMarkers, &options).ends_with("\n\n  - - 1\n#pragma omp for\n# 5 \"t.c\"\ny\n")
    );
    assert_eq!(text(source, TextForm::Macros, &options), "#define M -\n#define F(a,...) #a __VA_OPT__(x ## a)\n");
}

#[test]
fn input_past_a_limit_is_refused() {
    let (_root, options) = with_headers(&[("self.h", "#include <self.h>\n#include <self.h>\n")], &[""]);
    assert!(run("#include <self.h>", &options).1.contains("#include is nested more than 200 deep"));
    reports(format!("#if {}1\n#endif", "(".repeat(100_000)), "the condition is nested more than 500 deep");
    reports(format!("#define F(x) x\n{}{}", "F(".repeat(600), ")".repeat(600)), "nested more than 500 deep");
    let explosion = format!("#define T(x) {}\n\nT(T(T(T(1))))", "x ".repeat(100));
    reports(explosion, "t.c:3:1: fatal error: the expansion is too large");
}

const FRAGMENTS: &[&str] = &[
    "\n",
    "\n",
    " ",
    "\n#define ",
    "\n#define f(a,...) ",
    "\n#if ",
    "\n#else",
    "\n#endif",
    "\n#pragma omp ",
    "\n#line ",
    "\n#include ",
    "f",
    "f(",
    "a",
    "(",
    ")",
    ",",
    "#",
    "##",
    "__VA_ARGS__",
    "__VA_OPT__(",
    "_Pragma(",
    "\"s\"",
    "'",
    "\"",
    "\\",
    "/*",
    "*/",
    "//",
    "1",
    "?",
    ":",
    "<",
    ">",
    "%",
    "é",
    "defined",
    "__has_include(",
    "__LINE__",
    ".",
    "L",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_input_ends_with_tokens_or_a_located_error(parts in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..40)) {
        let options = Options { predefine: false, openmp: true, ..Options::default() };
        let (_, messages) = run(parts.concat(), &options);
        prop_assert!(!messages.contains("ferrycc:"), "{}", messages);
        text(&parts.concat(), TextForm::WithLineMarkers, &options);
    }

    #[test]
    fn printed_text_reads_back_as_the_same_tokens(parts in prop::collection::vec(prop::sample::select(
        &["+", "-", ">", "<", "=", "%", ":", "/", "*", ".", "&", "1", "1e", "L", "x", "'c'", "\"s\"", "<:", "%:"][..]), 0..8)) {
        let options = Options { predefine: false, ..Options::default() };
        let source = format!("#define I(x) x\n;{}", parts.iter().map(|part| format!("I({part})")).collect::<String>());
        prop_assert_eq!(run(text(&source, TextForm::Plain, &options), &options), run(source, &options));
    }
}
