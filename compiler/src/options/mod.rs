//! What the command line asks for.

mod cpu;
mod files;
mod manual;
mod parse;
mod phases;
mod table;
mod values;
mod warning_names;

pub use files::{Input, Language, Source};
pub use phases::with_variable;

use cpu::Cpu;
use ferry_host::StackProtector;
use ferry_ir::Visibility;
use ferry_preprocessor::{MacroOption, PrefixMap, Standard};
use ferry_source::{DiagnosticOptions, Warning, WarningLevel};
use manual::Manual;
use std::ffi::OsString;
use std::path::PathBuf;

pub const UNKEPT_OPTION: Warning = Warning::new("unsupported-option", WarningLevel::Default);
pub const UNKNOWN_WARNING: Warning = Warning::new("unknown-warning-option", WarningLevel::Default);
pub const UNUSED_INPUT: Warning = Warning::new("unused-command-line-argument", WarningLevel::Default);

#[derive(Debug, Default)]
pub struct Options {
    pub goal: Goal,
    /// If there is one, it is answered and nothing is built.
    pub query: Option<Query>,
    /// In their order, which matters to the linker.
    pub inputs: Vec<Input>,
    pub output: Option<PathBuf>,
    pub program_arguments: Vec<OsString>,
    pub verbose: bool,
    pub sysroot: PathBuf,

    pub search: HeaderSearch,
    pub macros: Vec<MacroOption>,
    pub forced_includes: Vec<PathBuf>,
    pub make_rule: MakeRule,
    /// `-undef`
    pub omits_predefined_macros: bool,
    /// `-P`
    pub omits_line_markers: bool,
    /// `-dM`
    pub lists_macros: bool,
    pub macro_prefixes: PrefixMap,
    pub debug_prefixes: PrefixMap,

    pub dialect: Dialect,
    pub families: Families,
    pub math: Math,
    pub code: Code,
    /// The `-O` level, from 0 to 3.
    pub level: u8,
    pub optimises_size: bool,
    pub debug: bool,
    /// `-fopt-info`
    pub remarks: bool,
    pub verify: bool,

    pub diagnostics: DiagnosticOptions,
    /// Warnings about the options themselves, which wait until all the `-W` options are known.
    pub complaints: Vec<(Warning, String)>,
    pub assembler_arguments: Vec<String>,
    pub link: Link,
    /// From `-x`, for the inputs that follow.
    language: Option<Language>,
}

/// Of several goals, the one that stops earliest counts, so they are in that order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    MakeRule,
    Preprocess,
    CheckSyntax,
    Emit(Stage),
    Compile,
    Run,
    #[default]
    Link,
}

impl Goal {
    pub fn links(self) -> bool {
        self >= Goal::Run
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// As the front end makes it.
    FrontIr,
    Ptx,
    /// The host's, after optimisation.
    Ir,
    Clif,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Query {
    Manual(Manual),
    Version,
    Fixed(&'static str),
    Sysroot,
    SearchDirs,
    RuntimeFolder,
    Images { with_text: bool },
    File(String),
    Program(String),
}

#[derive(Debug, Default)]
pub struct HeaderSearch {
    pub quote: Vec<PathBuf>,
    pub user: Vec<PathBuf>,
    pub system: Vec<PathBuf>,
    pub after: Vec<PathBuf>,
    /// `-nostdinc`
    pub omits_standard: bool,
}

#[derive(Debug, Default)]
pub struct MakeRule {
    pub wanted: bool,
    pub omits_system_headers: bool,
    pub adds_phony_targets: bool,
    pub allows_missing_headers: bool,
    pub file: Option<PathBuf>,
    /// As they go into the rule.
    pub targets: Vec<Vec<u8>>,
}

#[derive(Debug)]
pub struct Dialect {
    pub standard: Standard,
    pub strict: bool,
    pub trigraphs: bool,
    pub hosted: bool,
    pub gnu89_inline: bool,
    pub unsigned_char: bool,
    pub short_enums: bool,
    pub wrapv: bool,
    /// Without it, the `-O` level decides.
    pub strict_aliasing: Option<bool>,
    pub builtins: bool,
    /// From `-fno-builtin-NAME`.
    pub disabled_builtins: Vec<String>,
    pub pthread: bool,
}

impl Default for Dialect {
    fn default() -> Dialect {
        Dialect {
            standard: Standard::C17,
            strict: false,
            trigraphs: false,
            hosted: true,
            gnu89_inline: false,
            unsigned_char: false,
            short_enums: false,
            wrapv: false,
            strict_aliasing: None,
            builtins: true,
            disabled_builtins: Vec::new(),
            pthread: false,
        }
    }
}

#[derive(Debug, Default)]
pub struct Families {
    pub openacc: bool,
    pub openmp: bool,
    pub openmp_simd: bool,
    /// Another value for `_OPENMP`, from `-fopenmp-version`.
    pub openmp_date: Option<u32>,
    /// `-foffload=disable`
    pub host_only: bool,
}

#[derive(Debug, Default)]
pub struct Math {
    /// Sums and products may be reordered.
    pub reassociates: bool,
    pub finite_only: bool,
    pub omits_errno: bool,
    /// `-ffp-contract`; without it, the dialect decides.
    pub contracts: Option<bool>,
    /// The first three were set by `-Ofast`.
    is_from_level: bool,
}

#[derive(Debug, Default)]
pub struct Code {
    pub cpu: Cpu,
    /// `-fPIC`: the object may go into a shared library.
    pub pic: bool,
    pub common: bool,
    pub visibility: Visibility,
    pub function_sections: bool,
    pub data_sections: bool,
    pub stack_protector: StackProtector,
}

#[derive(Debug, Default)]
pub struct Link {
    pub shared: bool,
    /// `-r`
    pub relocatable: bool,
    pub is_static: bool,
    /// Without it, dynamic programs are position-independent and static ones are not.
    pub pie: Option<bool>,
    pub static_libgcc: bool,
    pub static_runtime: bool,
    pub omits_start_files: bool,
    pub omits_default_libraries: bool,
    /// A library such as `-lgomp` was named, for which `libferry` stands in.
    pub names_runtime: bool,
    pub library_folders: Vec<PathBuf>,
    /// `-B`
    pub tool_folders: Vec<PathBuf>,
    pub linker: Option<String>,
}
