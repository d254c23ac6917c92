use crate::FREESTANDING_HEADERS;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standard {
    C89,
    C99,
    C11,
    C17,
    C23,
}

/// One entry of the search path for headers.
#[derive(Clone, Debug)]
pub enum IncludeDir {
    /// `-iquote`: searched only for `"name"`. These come first.
    Quote(PathBuf),
    User(PathBuf),
    /// Warnings are not shown for its headers.
    System(PathBuf),
    /// System headers that are part of the compiler.
    Embedded(&'static include_dir::Dir<'static>),
}

impl IncludeDir {
    /// The C library's folders under `sysroot`.
    pub fn of_c_library(sysroot: &Path) -> impl Iterator<Item = IncludeDir> {
        let folders = ["usr/local/include", "usr/include/x86_64-linux-gnu", "usr/include"];
        folders.map(|folder| IncludeDir::System(sysroot.join(folder))).into_iter()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MacroOption {
    /// What follows `-D`: `NAME`, `NAME=BODY` or `NAME(PARAMETERS)=BODY`.
    Define(String),
    Undefine(String),
}

/// The front end's answers to `__has_builtin`, `__has_attribute` and `__has_c_attribute`.
#[derive(Clone, Copy, Debug)]
pub struct Features {
    pub has_builtin: fn(&str) -> bool,
    pub has_attribute: fn(&str) -> bool,
    pub has_c_attribute: fn(&str) -> u32,
}

/// Replacements for the starts of paths, from `-ffile-prefix-map`. The last that fits is used.
#[derive(Clone, Debug, Default)]
pub struct PrefixMap(pub Vec<(String, String)>);

impl PrefixMap {
    pub fn apply(&self, path: &str) -> String {
        let mapped = self.0.iter().rev().find_map(|(old, new)| Some(format!("{new}{}", path.strip_prefix(old)?)));
        mapped.unwrap_or_else(|| path.to_owned())
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    pub standard: Standard,
    /// `-std=c…` rather than `-std=gnu…`.
    pub strict: bool,
    pub trigraphs: bool,
    /// Assembly source: what is not valid C passes through.
    pub assembly: bool,
    /// Whether to define the macros that describe the compiler and the target.
    pub predefine: bool,
    pub hosted: bool,
    pub openacc: bool,
    pub openmp: bool,
    /// Keeps `omp` pragmas without defining `_OPENMP`.
    pub openmp_simd: bool,
    /// Applied in order, after the predefined macros.
    pub macros: Vec<MacroOption>,
    /// `-include`
    pub forced_includes: Vec<PathBuf>,
    pub include_path: Vec<IncludeDir>,
    /// `-MG`: a header that is not found is a dependency, not an error.
    pub allow_missing_headers: bool,
    /// Applies to `__FILE__`.
    pub prefix_map: PrefixMap,
    /// The seconds since 1970 that `__DATE__` and `__TIME__` show.
    pub time: u64,
    pub features: Features,
}

impl Default for Options {
    fn default() -> Options {
        let freestanding = IncludeDir::Embedded(&FREESTANDING_HEADERS);
        Options {
            standard: Standard::C17,
            strict: false,
            trigraphs: false,
            assembly: false,
            predefine: true,
            hosted: true,
            openacc: false,
            openmp: false,
            openmp_simd: false,
            macros: Vec::new(),
            forced_includes: Vec::new(),
            include_path: std::iter::once(freestanding).chain(IncludeDir::of_c_library(Path::new("/"))).collect(),
            allow_missing_headers: false,
            prefix_map: PrefixMap::default(),
            time: 0,
            features: Features { has_builtin: |_| false, has_attribute: |_| false, has_c_attribute: |_| 0 },
        }
    }
}
