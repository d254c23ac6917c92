//! The text of the definitions that precede every translation unit.
//!
//! Ferry presents itself as GCC 8.1 on x86-64 Linux, which is what makes glibc keep its attributes and build systems
//! offer C17. Macros such as `__SSE2__` are left out, since code takes them as a promise of intrinsics headers.

use crate::{MacroOption, Options, Standard};

const FIXED: &str = include_str!("predefined.h");

/// Name, C type, width, and the suffix of its constants.
const INTEGER_TYPES: &[(&str, &str, u32, &str)] = &[
    ("SCHAR", "signed char", 8, ""),
    ("SHRT", "short int", 16, ""),
    ("INT", "int", 32, ""),
    ("LONG", "long int", 64, "L"),
    ("LONG_LONG", "long long int", 64, "LL"),
    ("SIZE", "long unsigned int", 64, "UL"),
    ("PTRDIFF", "long int", 64, "L"),
    ("WCHAR", "int", 32, ""),
    ("WINT", "unsigned int", 32, "U"),
    ("SIG_ATOMIC", "int", 32, ""),
];

/// The unsigned and the signed type of a width, and the suffixes of their constants.
fn types_of_width(width: u32) -> [(&'static str, &'static str); 2] {
    match width {
        8 => [("unsigned char", ""), ("signed char", "")],
        16 => [("short unsigned int", ""), ("short int", "")],
        32 => [("unsigned int", "U"), ("int", "")],
        _ => [("long unsigned int", "UL"), ("long int", "L")],
    }
}

/// The names of `<stdint.h>` after `INT` or `UINT`, and their widths.
#[rustfmt::skip]
const STDINT_TYPES: &[(&str, u32)] = &[
    ("8", 8), ("16", 16), ("32", 32), ("64", 64), ("MAX", 64), ("PTR", 64),
    ("_LEAST8", 8), ("_LEAST16", 16), ("_LEAST32", 32), ("_LEAST64", 64),
    ("_FAST8", 8), ("_FAST16", 64), ("_FAST32", 64), ("_FAST64", 64),
];

struct FloatFormat {
    /// The types that have this format, and the suffixes of their constants.
    types: &'static [(&'static str, &'static str)],
    /// The values of [`FLOAT_INTEGERS`].
    integers: [&'static str; 7],
    /// The values of [`FLOAT_CONSTANTS`].
    constants: [&'static str; 4],
}

const FLOAT_INTEGERS: [&str; 7] = ["MANT_DIG", "DIG", "DECIMAL_DIG", "MIN_EXP", "MAX_EXP", "MIN_10_EXP", "MAX_10_EXP"];
const FLOAT_CONSTANTS: [&str; 4] = ["MAX", "MIN", "EPSILON", "DENORM_MIN"];

const FLOAT_FORMATS: &[FloatFormat] = &[
    FloatFormat {
        types: &[("FLT", "F"), ("FLT32", "F32")],
        integers: ["24", "6", "9", "(-125)", "128", "(-37)", "38"],
        constants: [
            "3.4028234663852886e+38",
            "1.1754943508222875e-38",
            "1.1920928955078125e-7",
            "1.401298464324817e-45",
        ],
    },
    FloatFormat {
        types: &[("DBL", ""), ("FLT64", "F64"), ("FLT32X", "F32x")],
        integers: ["53", "15", "17", "(-1021)", "1024", "(-307)", "308"],
        constants: [
            "1.7976931348623157e+308",
            "2.2250738585072014e-308",
            "2.2204460492503131e-16",
            "4.9406564584124654e-324",
        ],
    },
    FloatFormat {
        types: &[("LDBL", "L"), ("FLT64X", "F64x")],
        integers: ["64", "18", "21", "(-16381)", "16384", "(-4931)", "4932"],
        constants: ["0xf.fffffffffffffffp+16380", "0x1p-16382", "0x1p-63", "0x1p-16445"],
    },
    FloatFormat {
        types: &[("FLT128", "F128")],
        integers: ["113", "33", "36", "(-16381)", "16384", "(-4931)", "4932"],
        constants: ["0x1.ffffffffffffffffffffffffffffp+16383", "0x1p-16382", "0x1p-112", "0x1p-16494"],
    },
];

struct Definitions(String);

impl Definitions {
    fn define(&mut self, parts: &[&str]) {
        self.0 += "#define ";
        self.0.extend(parts.iter().copied());
        self.0.push('\n');
    }

    fn integer_type(&mut self, name: &str, c_type: &str, width: u32, suffix: &str) {
        let top = if c_type.contains("unsigned") { "0xf" } else { "0x7" };
        self.define(&["__", name, "_TYPE__ ", c_type]);
        self.define(&["__", name, "_MAX__ ", top, &"fffffffffffffff"[..width as usize / 4 - 1], suffix]);
        self.define(&["__", name, "_WIDTH__ ", &width.to_string()]);
    }

    fn integers(&mut self) {
        for &(name, c_type, width, suffix) in INTEGER_TYPES {
            self.integer_type(name, c_type, width, suffix);
        }
        for &(rest, width) in STDINT_TYPES {
            for (start, (c_type, suffix)) in ["UINT", "INT"].into_iter().zip(types_of_width(width)) {
                self.integer_type(&[start, rest].concat(), c_type, width, suffix);
                if !rest.starts_with(['_', 'P']) {
                    self.define(&["__", start, rest, "_C(c) c", if suffix.is_empty() { "" } else { " ## " }, suffix]);
                }
            }
        }
    }

    fn floats(&mut self, format: &FloatFormat) {
        for &(name, suffix) in format.types {
            for (property, value) in FLOAT_INTEGERS.into_iter().zip(format.integers) {
                self.define(&["__", name, "_", property, "__ ", value]);
            }
            for (property, value) in FLOAT_CONSTANTS.into_iter().zip(format.constants) {
                self.define(&["__", name, "_", property, "__ ", value, suffix]);
            }
            for property in ["DENORM", "INFINITY", "QUIET_NAN"] {
                self.define(&["__", name, "_HAS_", property, "__ 1"]);
            }
        }
    }

    fn language(&mut self, options: &Options) {
        self.define(&["__STDC__ 1"]);
        self.define(&["__STDC_HOSTED__ ", if options.hosted { "1" } else { "0" }]);
        let version = match options.standard {
            _ if options.assembly => return self.define(&["__ASSEMBLER__ 1"]),
            Standard::C89 => return,
            Standard::C99 => "199901L",
            Standard::C11 => "201112L",
            Standard::C17 => "201710L",
            Standard::C23 => "202311L",
        };
        self.define(&["__STDC_VERSION__ ", version]);
    }
}

/// The macros that describe the compiler, the language and the target.
pub(crate) fn built_in(options: &Options) -> Vec<u8> {
    if !options.predefine {
        return Vec::new();
    }
    let mut text = Definitions(String::with_capacity(1 << 14) + FIXED);
    text.integers();
    FLOAT_FORMATS.iter().for_each(|format| text.floats(format));
    text.language(options);
    text.define(&["__FERRY_MAJOR__ ", env!("CARGO_PKG_VERSION_MAJOR")]);
    text.define(&["__FERRY_MINOR__ ", env!("CARGO_PKG_VERSION_MINOR")]);
    text.define(&["__VERSION__ \"Ferry ", env!("CARGO_PKG_VERSION"), "\""]);
    let conditional = [
        (options.strict, "__STRICT_ANSI__ 1"),
        (!options.strict, "linux 1"),
        (!options.strict, "unix 1"),
        (options.openacc, "_OPENACC 202211"),
        (options.openmp, "_OPENMP 201811"),
    ];
    conditional.iter().filter(|(holds, _)| *holds).for_each(|(_, definition)| text.define(&[definition]));
    text.0.into_bytes()
}

/// The effect of `-D` and `-U`.
pub(crate) fn from_options(options: &Options) -> Vec<u8> {
    let mut text = String::new();
    for option in &options.macros {
        let directive = match option {
            MacroOption::Define(definition) => {
                let (name, body) = definition.split_once('=').unwrap_or((definition, "1"));
                format!("#define {name} {body}")
            }
            MacroOption::Undefine(name) => format!("#undef {name}"),
        };
        // An option is one directive, whatever line breaks or final backslash it holds.
        text += &directive.replace(['\n', '\r'], " ");
        text += "\n\n";
    }
    text.into_bytes()
}
