//! What the command line asks of the front end.

use ferry_ir::Visibility;
use ferry_preprocessor::{PrefixMap, Standard};

#[derive(Clone, Debug)]
pub struct Options {
    pub standard: Standard,
    /// `-std=gnu…` rather than `-std=c…`: `asm` and `typeof` are keywords.
    pub gnu: bool,
    /// Any level above `-O0`.
    pub optimize: bool,
    /// `-g`
    pub debug_info: bool,
    /// `-fsigned-char`
    pub signed_char: bool,
    /// `-fshort-enums`
    pub short_enums: bool,
    /// `-fwrapv`
    pub wrapv: bool,
    /// `-fstrict-aliasing`
    pub strict_aliasing: bool,
    /// `-ffp-contract=on` or `fast`
    pub contract: bool,
    /// `-ffast-math`
    pub fast_math: bool,
    /// `-fmath-errno`
    pub math_errno: bool,
    /// `-fbuiltin`
    pub builtins: bool,
    /// `-fno-builtin-NAME`
    pub disabled_builtins: Vec<String>,
    /// `-fgnu89-inline`, which C89 implies.
    pub gnu89_inline: bool,
    /// `-fcommon`
    pub common: bool,
    /// `-fvisibility=`
    pub visibility: Visibility,
    /// For the file names in the module.
    pub prefix_map: PrefixMap,
    /// `-fopenmp`; without it, `omp` pragmas are there for `-fopenmp-simd`.
    pub openmp: bool,
    /// `-fopt-info`
    pub remarks: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            standard: Standard::C17,
            gnu: true,
            optimize: false,
            debug_info: false,
            signed_char: true,
            short_enums: false,
            wrapv: false,
            strict_aliasing: true,
            contract: true,
            fast_math: false,
            math_errno: true,
            builtins: true,
            disabled_builtins: Vec::new(),
            gnu89_inline: false,
            common: false,
            visibility: Visibility::Default,
            prefix_map: PrefixMap::default(),
            openmp: false,
            remarks: false,
        }
    }
}

impl Options {
    /// Whether a call to this library function may be taken to do what the standard says.
    pub fn is_builtin_enabled(&self, name: &str) -> bool {
        self.builtins && !self.disabled_builtins.iter().any(|disabled| disabled == name)
    }
}
