//! The library functions that have a `__builtin_` spelling, and whose types are known without a declaration.
//!
//! A type is spelt with a letter for the result and one for each parameter: `v`oid, `i`nt, `u`nsigned, `l`ong, `L`ong
//! long, si`z`e_t, `p` for `void *`, `s` for `char *`, `P` and `S` for their `const` forms, `n` for `int *`, `a` for a
//! `va_list`, and `.` for an ellipsis. In the math families `T` is the floating type, `C` its complex type and `t` a
//! pointer to it.

use crate::parse::Parser;
use crate::types::{FloatKind, IntKind, Qualifiers, Signature, Type};

const FUNCTIONS: &[(&str, &[&str])] = &[
    ("v", &["abort"]),
    ("i", &["__cpu_indicator_init"]),
    ("vi", &["exit", "_exit", "_Exit"]),
    ("ii", &["abs", "putchar", "tolower", "toupper", "isalnum", "isalpha", "isdigit", "islower", "isspace", "isupper"]),
    ("ii", &["iscntrl", "isgraph", "isprint", "ispunct", "isxdigit", "isblank"]),
    ("ll", &["labs", "imaxabs"]),
    ("LL", &["llabs"]),
    ("pz", &["malloc"]),
    ("pzz", &["calloc", "aligned_alloc"]),
    ("ppz", &["realloc"]),
    ("vp", &["free"]),
    ("ppPz", &["memcpy", "memmove", "mempcpy"]),
    ("ppiz", &["memset"]),
    ("vpz", &["bzero"]),
    ("vPpz", &["bcopy"]),
    ("iPPz", &["memcmp", "bcmp"]),
    ("pPiz", &["memchr"]),
    ("zS", &["strlen"]),
    ("zSz", &["strnlen"]),
    ("zSS", &["strspn", "strcspn"]),
    ("ssS", &["strcpy", "stpcpy", "strcat"]),
    ("ssSz", &["strncpy", "stpncpy", "strncat"]),
    ("iSS", &["strcmp", "strcasecmp"]),
    ("iSSz", &["strncmp", "strncasecmp"]),
    ("sSi", &["strchr", "strrchr", "index", "rindex"]),
    ("sSS", &["strstr", "strpbrk"]),
    ("sS", &["strdup"]),
    ("sSz", &["strndup"]),
    ("iS", &["puts"]),
    ("iSp", &["fputs"]),
    ("iip", &["fputc", "putc"]),
    ("zPzzp", &["fwrite"]),
    ("iS.", &["printf", "scanf"]),
    ("ipS.", &["fprintf", "fscanf"]),
    ("isS.", &["sprintf"]),
    ("iSS.", &["sscanf"]),
    ("iszS.", &["snprintf"]),
    ("iSa", &["vprintf"]),
    ("ipSa", &["vfprintf"]),
    ("isSa", &["vsprintf"]),
    ("iszSa", &["vsnprintf"]),
    ("ppPzz", &["__memcpy_chk", "__memmove_chk", "__mempcpy_chk"]),
    ("ppizz", &["__memset_chk"]),
    ("ssSz", &["__strcpy_chk", "__stpcpy_chk", "__strcat_chk"]),
    ("ssSzz", &["__strncpy_chk", "__stpncpy_chk", "__strncat_chk"]),
    ("iiS.", &["__printf_chk"]),
    ("ipiS.", &["__fprintf_chk"]),
    ("isizS.", &["__sprintf_chk"]),
    ("iszizS.", &["__snprintf_chk"]),
    ("iiSa", &["__vprintf_chk"]),
    ("ipiSa", &["__vfprintf_chk"]),
    ("isizSa", &["__vsprintf_chk"]),
    ("iszizSa", &["__vsnprintf_chk"]),
];

const MATH_FAMILIES: &[(&str, &[&str])] = &[
    ("TT", &["fabs", "sqrt", "cbrt", "floor", "ceil", "trunc", "round", "roundeven", "rint", "nearbyint", "logb"]),
    ("TT", &["exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p", "erf", "erfc", "lgamma", "tgamma"]),
    ("TT", &["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"]),
    ("TTT", &["copysign", "fmin", "fmax", "fdim", "fmod", "remainder", "pow", "atan2", "hypot", "nextafter"]),
    ("TTTT", &["fma"]),
    ("TTi", &["ldexp", "scalbn"]),
    ("TTl", &["scalbln"]),
    ("TTn", &["frexp"]),
    ("TTt", &["modf"]),
    ("TTTn", &["remquo"]),
    ("vTtt", &["sincos"]),
    ("iT", &["ilogb"]),
    ("lT", &["lrint", "lround"]),
    ("LT", &["llrint", "llround"]),
    ("TC", &["creal", "cimag", "cabs", "carg"]),
    ("CC", &["conj", "cproj", "csqrt", "cexp", "clog", "csin", "ccos", "ctan", "casin", "cacos", "catan"]),
    ("CC", &["csinh", "ccosh", "ctanh", "casinh", "cacosh", "catanh"]),
    ("CCC", &["cpow"]),
];

const FLOAT_SUFFIXES: [(&str, FloatKind); 9] = [
    ("", FloatKind::Double),
    ("f", FloatKind::Float),
    ("l", FloatKind::LongDouble),
    ("f32", FloatKind::Float32),
    ("f64", FloatKind::Float64),
    ("f128", FloatKind::Float128),
    ("f32x", FloatKind::Float32x),
    ("f64x", FloatKind::Float64x),
    ("q", FloatKind::Float128),
];

/// Each way to read `name` as a stem and a floating type's suffix, as `sinf` is `sin` for `float`.
pub(crate) fn float_variants(name: &str) -> impl Iterator<Item = (&str, FloatKind)> {
    FLOAT_SUFFIXES.iter().filter_map(move |&(suffix, kind)| Some((name.strip_suffix(suffix)?, kind)))
}

fn find(name: &str) -> Option<(&'static str, FloatKind)> {
    let in_table =
        |table: &[(&'static str, &[&str])], name| table.iter().find(|row| row.1.contains(&name)).map(|row| row.0);
    let plain = in_table(FUNCTIONS, name).map(|letters| (letters, FloatKind::Double));
    plain.or_else(|| float_variants(name).find_map(|(stem, kind)| Some((in_table(MATH_FAMILIES, stem)?, kind))))
}

pub(crate) fn is_known(name: &str) -> bool {
    find(name).is_some()
}

/// A math function that, but for `errno`, only computes its result.
pub(crate) fn is_pure_math(name: &str) -> bool {
    find(name).is_some_and(|(letters, _)| letters.contains('T') && !letters.contains(['t', 'n']))
        && !name.contains("lgamma")
}

impl Parser<'_> {
    pub(crate) fn library_function_type(&mut self, name: &str) -> Option<Type> {
        let (letters, float) = find(name)?;
        let mut types = letters.trim_end_matches('.').bytes().map(|letter| self.lettered_type(letter, float));
        let (result, parameters) = (types.next()?, types.collect());
        Some(self.unit.types.function(Signature {
            result,
            parameters,
            variadic: letters.ends_with('.'),
            prototyped: true,
        }))
    }

    fn lettered_type(&mut self, letter: u8, float: FloatKind) -> Type {
        let pointee = match letter {
            b'v' => return Type::VOID,
            b'i' => return Type::INT,
            b'u' => return Type::UINT,
            b'l' => return Type::LONG,
            b'L' => return Type::int(IntKind::LongLong),
            b'z' => return Type::ULONG,
            b'T' => return Type::float(float),
            b'C' => return Type::complex(float),
            b't' => Type::float(float),
            b'n' => Type::INT,
            b'a' => self.va_list_element,
            b's' | b'S' => Type::CHAR,
            _ => Type::VOID,
        };
        let qualifiers = if letter.is_ascii_uppercase() { Qualifiers::CONST } else { Qualifiers::empty() };
        let pointee = self.unit.types.qualified(pointee, qualifiers);
        self.unit.types.pointer_to(pointee)
    }
}
