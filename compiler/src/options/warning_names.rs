//! Tells the warning options that other compilers have, which are accepted, from slips of the keyboard.

/// The first words of the names of warnings for C in GCC, Clang and Ferry.
const FIRST_WORDS: &str = "\
    abi absolute address aggregate aggressive all alloc alloca analyzer arith array assign atomic attribute attributes \
    bad bidi bitfield bitwise bool builtin c c11 c2x c23 c90 c99 c++ calloc cast char clobbered comma comment comments \
    compare conditional constant conversion coverage covered cpp dangling date declaration deprecated designated \
    disabled discarded div division documentation double duplicate duplicated empty endif enum error everything excess \
    expansion extern extra flex flexible float for format four frame free gnu header ignored implicit incompatible \
    infinite init initializer inline int integer invalid jump keyword language larger logical long loop macro main \
    maybe memset misleading mismatched missing most multichar multistatement nested newline non nonnull normalized \
    null odr offload old openacc openmp overflow overlength override packed padded parentheses pedantic pointer \
    pragmas psabi range redundant reserved restrict return self sequence shadow shift shorten sign sizeof sometimes \
    stack static strict string stringop suggest switch sync tautological thread traditional trampolines trigraphs \
    type typedef undef undefined uninitialized unknown unreachable unsafe unsuffixed unsupported unused use used \
    varargs variadic vector visibility vla void volatile write xor zero";

/// Whether `-W{option}` may be a warning. As in GCC, any warning may be turned off.
pub fn is_known(option: &str) -> bool {
    let name = option.strip_prefix("error=").unwrap_or(option);
    let first = name.split(['-', '=']).next().unwrap_or_default();
    option.starts_with("no-") || FIRST_WORDS.split(' ').any(|word| word == first)
}
