//! Every option, in one table.

use super::manual::Manual;
use super::values::*;
use super::{Goal, Options, Query};
use crate::{make_rule, queries};
use ferry_host::StackProtector;
use ferry_preprocessor::{MacroOption, Standard};

pub struct Row {
    /// Spellings that mean the same, with spaces between them. One that ends in `*` may have anything after it.
    pub names: &'static str,
    pub effect: Effect,
    /// `--help` leaves the row out if this is empty.
    pub help: &'static str,
}

pub enum Effect {
    Flag(fn(&mut Options)),
    /// `-fX` gives true, and `-fno-X` false.
    Switch(fn(&mut Options, bool)),
    /// The value, which `--help` calls by the given name, is the rest of the word.
    Joined(&'static str, fn(&mut Options, &str) -> Outcome),
    /// The value is the rest of the word, or else the next word.
    Value(&'static str, fn(&mut Options, &str) -> Outcome),
    /// It and the next word are for another compiler's device tools.
    SkipsNext,
    /// Tuning, or a promise that Ferry always keeps. Of this and the next two, the `no-` form is harmless too.
    Harmless,
    /// The program means the same without it, but lacks something that was asked for: a warning.
    Unkept(&'static str),
    Refused(&'static str),
}

use Effect::*;

const fn row(names: &'static str, effect: Effect, help: &'static str) -> Row {
    Row { names, effect, help }
}

const fn hidden(names: &'static str, effect: Effect) -> Row {
    Row { names, effect, help: "" }
}

/// The action of an option that takes any value.
macro_rules! any {
    (|$options:pat_param, $value:pat_param| $action:expr) => {
        |$options, $value| {
            $action;
            Ok(())
        }
    };
}

pub const OPTIONS: &[(&str, &[Row])] = &[
    ("What to make", GOALS),
    ("Offloading", OFFLOADING),
    ("Preprocessing", PREPROCESSING),
    ("Language", LANGUAGE),
    ("Code", CODE),
    ("Diagnostics", DIAGNOSTICS),
    ("Linking", LINKING),
    ("Queries", QUERIES),
    ("Without effect", WITHOUT_EFFECT),
];

#[rustfmt::skip]
const GOALS: &[Row] = &[
    row("-o --output", Value("FILE", any!(|o, v| o.output = Some(v.into()))), "Write the result to FILE"),
    row("-c", Flag(|o| o.aim_at(Goal::Compile)), "Make objects, and do not link"),
    row("-E", Flag(|o| o.aim_at(Goal::Preprocess)), "Only preprocess"),
    row("-fsyntax-only", Flag(|o| o.aim_at(Goal::CheckSyntax)), "Only check the sources"),
    row("--run", Flag(|o| o.aim_at(Goal::Run)), "Build, then run with the arguments after --"),
    row("--emit=", Joined("STAGE", emit), "Write a stage as text: front-ir, ir, clif or ptx"),
    row("-x", Value("LANGUAGE", language), "Take later inputs as c, cpp-output, assembler or assembler-with-cpp"),
    row("-v --verbose", Flag(|o| o.verbose = true), "Show the search path and the commands that are run"),
    hidden("-S", Refused("Ferry writes objects directly; use --emit=clif, or 'objdump -d' on the object")),
    hidden("-Wa,", Joined("", any!(|o, v| o.assembler_arguments.extend(v.split(',').map(String::from))))),
    hidden("-Xassembler", Value("", any!(|o, v| o.assembler_arguments.push(v.into())))),
];

#[rustfmt::skip]
const OFFLOADING: &[Row] = &[
    row("-fopenacc -acc", Switch(|o, on| o.families.openacc = on), "Obey OpenACC directives"),
    row("-fopenmp -mp -fopenmp=* -qopenmp -fiopenmp", Switch(|o, on| o.families.openmp = on), "Obey OpenMP directives"),
    row("-fopenmp-simd", Switch(|o, on| o.families.openmp_simd = on), "Obey only OpenMP's simd directives"),
    row("-foffload=", Joined("disable", gcc_targets), "Make host code only"),
    row("-fopt-info -fopt-info-* -Minfo -Minfo=* -Rpass*", Switch(|o, on| o.remarks = on), "Say how each loop and region runs, and why"),
    row("--devices", Flag(list_devices), "List the devices that a program would find"),
    hidden("-acc=", Joined("", |o, v| { o.families.openacc = true; nvc_targets(o, v) })),
    hidden("-mp=", Joined("", |o, v| { o.families.openmp = true; nvc_targets(o, v) })),
    hidden("-ta=", Joined("", |o, v| { o.families.openacc = true; nvc_targets(o, v) })),
    hidden("-target=", Joined("", nvc_targets)),
    hidden("-gpu=", Joined("", |_, v| gpu_settings(v))),
    hidden("-fopenmp-version=", Joined("", openmp_version)),
    hidden("-noacc", Flag(|o| o.families.openacc = false)),
    hidden("-nomp", Flag(|o| o.families.openmp = false)),
    hidden("-fopenmp-targets= --offload-arch=", Joined("", |_, v| clang_targets(v))),
    // The PTX suits every GPU, and the driver optimises it for the one at hand.
    hidden("-Xopenmp-target* -Xcuda-ptxas -Xoffload-linker*", SkipsNext),
    hidden("-foffload-options=* -foffload-lto* --cuda-path=* -fopenmp-cuda-mode -fopenmp-assume-* \
            -fopenmp-target-fast -fopenmp-offload-mandatory -fopenmp-new-driver --offload-new-driver -nocudalib \
            --libomptarget-* -Mneginfo* -Minline*", Harmless),
    hidden("-fopenacc-dim=*", Unkept("use the num_gangs, num_workers and vector_length clauses")),
];

#[rustfmt::skip]
const PREPROCESSING: &[Row] = &[
    row("-D", Value("NAME[=BODY]", any!(|o, v| o.macros.push(MacroOption::Define(v.into())))), "Define a macro"),
    row("-U", Value("NAME", any!(|o, v| o.macros.push(MacroOption::Undefine(v.into())))), "Undefine a macro"),
    row("-I", Value("DIR", any!(|o, v| o.search.user.push(v.into()))), "Look for headers in DIR"),
    row("-isystem", Value("DIR", any!(|o, v| o.search.system.push(v.into()))), "The same, with no warnings from them"),
    row("-include --include", Value("FILE", any!(|o, v| o.forced_includes.push(v.into()))), "Include FILE first"),
    hidden("-iquote", Value("", any!(|o, v| o.search.quote.push(v.into())))),
    hidden("-idirafter", Value("", any!(|o, v| o.search.after.push(v.into())))),
    hidden("--sysroot -isysroot", Value("", any!(|o, v| o.sysroot = v.into()))),
    hidden("-nostdinc", Flag(|o| o.search.omits_standard = true)),
    hidden("-undef", Flag(|o| o.omits_predefined_macros = true)),
    hidden("-trigraphs", Flag(|o| o.dialect.trigraphs = true)),
    row("-P", Flag(|o| o.omits_line_markers = true), "With -E, write no line markers"),
    row("-dM", Flag(|o| o.lists_macros = true), "With -E, list the macros instead"),
    row("-M", Flag(|o| { o.want_rule(false); o.aim_at(Goal::MakeRule) }), "Only write a rule for make; -MM without system headers"),
    hidden("-MM", Flag(|o| { o.want_rule(true); o.aim_at(Goal::MakeRule) })),
    row("-MD", Flag(|o| o.want_rule(false)), "Also write a rule for make; -MMD without system headers"),
    hidden("-MMD", Flag(|o| o.want_rule(true))),
    row("-MF", Value("FILE", any!(|o, v| o.make_rule.file = Some(v.into()))), "Write the rule to FILE"),
    hidden("-MT", Value("", any!(|o, v| o.make_rule.targets.push(v.into())))),
    hidden("-MQ", Value("", any!(|o, v| o.make_rule.targets.push(make_rule::escape(v.as_ref()))))),
    hidden("-MP", Flag(|o| o.make_rule.adds_phony_targets = true)),
    hidden("-MG", Flag(|o| o.make_rule.allows_missing_headers = true)),
    hidden("-Wp,", Joined("", preprocessor_options)),
    hidden("-Xpreprocessor -Xclang", Value("", preprocessor_options)),
    row("-ffile-prefix-map=", Joined("OLD=NEW", |o, v| map_prefix(o, v, true, true)), "Record paths under OLD as under NEW"),
    hidden("-fmacro-prefix-map=", Joined("", |o, v| map_prefix(o, v, true, false))),
    hidden("-fdebug-prefix-map=", Joined("", |o, v| map_prefix(o, v, false, true))),
    hidden("-C -CC", Unkept("comments are always dropped")),
    hidden("-H", Unkept("-M lists the headers")),
    hidden("-dD -dN -dI -dU", Unkept("-dM lists the macros")),
];

#[rustfmt::skip]
const LANGUAGE: &[Row] = &[
    row("-std=", Joined("STANDARD", standard), "c89 to c23, or gnu89 to gnu23; gnu17 by default"),
    hidden("-ansi -c89", Flag(|o| o.set_standard(Standard::C89, true))),
    hidden("-c99", Flag(|o| o.set_standard(Standard::C99, false))),
    hidden("-c11", Flag(|o| o.set_standard(Standard::C11, false))),
    hidden("-ffreestanding", Switch(|o, on| (o.dialect.hosted, o.dialect.builtins) = (!on, !on))),
    hidden("-fhosted", Switch(|o, on| (o.dialect.hosted, o.dialect.builtins) = (on, on))),
    hidden("-fbuiltin", Switch(|o, on| o.dialect.builtins = on)),
    hidden("-fno-builtin-", Joined("", any!(|o, v| o.dialect.disabled_builtins.push(v.into())))),
    hidden("-fgnu89-inline", Switch(|o, on| o.dialect.gnu89_inline = on)),
    hidden("-funsigned-char", Switch(|o, on| o.dialect.unsigned_char = on)),
    hidden("-fsigned-char", Switch(|o, on| o.dialect.unsigned_char = !on)),
    hidden("-fshort-enums", Switch(|o, on| o.dialect.short_enums = on)),
    row("-fwrapv", Switch(|o, on| o.dialect.wrapv = on), "Let signed arithmetic wrap"),
    hidden("-fstrict-overflow", Switch(|o, on| o.dialect.wrapv = !on)),
    hidden("-fstrict-aliasing", Switch(|o, on| o.dialect.strict_aliasing = Some(on))),
    hidden("-pthread", Flag(|o| o.dialect.pthread = true)),
    hidden("-finput-charset= -fexec-charset=", Joined("", |_, v| choose(&v.to_lowercase(), &[("utf-8", ()), ("utf8", ())]))),
];

#[rustfmt::skip]
const CODE: &[Row] = &[
    row("-O", Joined("LEVEL", optimisation), "Optimise: 0 to 3, s, z, g or fast"),
    hidden("-fast", Flag(|o| { o.level = 2; o.code.cpu.set_native() })),
    row("-g -g1 -g2 -g3 -ggdb* -gdwarf* -gline-tables-only -gopt", Flag(|o| o.debug = true), "Write debugging information"),
    hidden("-g0 -ggdb0", Flag(|o| o.debug = false)),
    row("-march= -tp=", Joined("CPU", |o, v| o.code.cpu.set_architecture(v)), "Assume this processor, or native"),
    hidden("-tp", Value("", |o, v| o.code.cpu.set_architecture(v))),
    hidden("-m", Joined("", |o, v| o.code.cpu.set_extension(v))),
    hidden("-mprefer-vector-width=", Joined("", |o, v| o.code.cpu.set_vector_width(v))),
    row("-fsimd-lanes=", Joined("N", |o, v| o.code.cpu.set_lanes(v)), "Run parallel loops on N lanes, whatever it costs"),
    hidden("-ftree-vectorize -ftree-loop-vectorize -fvectorize", Switch(|o, on| o.code.cpu.vectorises(on))),
    row("-ffast-math", Switch(Options::set_fast_math), "Reorder sums, assume finite values and set no errno"),
    hidden("-funsafe-math-optimizations -fassociative-math", Switch(|o, on| o.math.reassociates = on)),
    hidden("-ffinite-math-only", Switch(|o, on| o.math.finite_only = on)),
    hidden("-fmath-errno", Switch(|o, on| o.math.omits_errno = !on)),
    row("-ffp-contract=", Joined("off", contraction), "Never fuse a multiply and an add"),
    hidden("-Mnofma", Flag(|o| o.math.contracts = Some(false))),
    row("-fPIC -fpic", Switch(|o, on| o.code.pic = on), "Make code for a shared library"),
    hidden("-fcommon", Switch(|o, on| o.code.common = on)),
    row("-fvisibility=", Joined("hidden", visibility), "Export only what is marked for it"),
    hidden("-ffunction-sections", Switch(|o, on| o.code.function_sections = on)),
    hidden("-fdata-sections", Switch(|o, on| o.code.data_sections = on)),
    row("-fstack-protector -fstack-protector-strong", Switch(|o, on| protect(o, on, StackProtector::Strong)), "Check for overruns of the stack"),
    hidden("-fstack-protector-all", Switch(|o, on| protect(o, on, StackProtector::All))),
    row("-fverify-ir", Switch(|o, on| o.verify = on), "Check the compiler's own work after each pass"),
    hidden("--target -target", Value("", |_, v| host_target(v))),
];

#[rustfmt::skip]
const DIAGNOSTICS: &[Row] = &[
    row("-W", Joined("NAME", any!(|o, v| warning(o, v))), "Turn warnings on: all, extra, error, NAME, no-NAME, error=NAME"),
    row("-w", Flag(|o| o.diagnostics.warnings.silent = true), "Show no warnings"),
    hidden("-pedantic --pedantic", Flag(|o| warning(o, "pedantic"))),
    hidden("-pedantic-errors", Flag(|o| warning(o, "error=pedantic"))),
    hidden("-Wsystem-headers", Flag(|o| o.diagnostics.warn_in_system_headers = true)),
    hidden("-Wfatal-errors", Flag(|o| o.diagnostics.error_limit = 1)),
    row("-fmax-errors= -ferror-limit=", Joined("N", error_limit), "Stop after N errors, or never for 0; 20 by default"),
    hidden("-fdiagnostics-color -fcolor-diagnostics", Switch(|o, on| o.diagnostics.colour = on)),
    row("-fdiagnostics-color=", Joined("WHEN", colour), "always, never or auto"),
];

#[rustfmt::skip]
const LINKING: &[Row] = &[
    row("-l", Value("NAME", any!(|o, v| library(o, v))), "Link a library"),
    row("-L", Value("DIR", any!(|o, v| o.link.library_folders.push(v.into()))), "Look for libraries in DIR"),
    row("-shared", Flag(|o| o.link.shared = true), "Make a shared library"),
    row("-static --static", Flag(|o| o.link.is_static = true), "Make a program that loads no libraries"),
    row("-static-libferry", Flag(|o| o.link.static_runtime = true), "Put the runtime into the program"),
    row("-r", Flag(|o| o.link.relocatable = true), "Join objects into one"),
    hidden("-static-pie", Flag(|o| (o.link.is_static, o.link.pie) = (true, Some(true)))),
    hidden("-pie", Flag(|o| o.link.pie = Some(true))),
    hidden("-no-pie", Flag(|o| o.link.pie = Some(false))),
    hidden("-static-libgcc", Flag(|o| o.link.static_libgcc = true)),
    hidden("-nostartfiles", Flag(|o| o.link.omits_start_files = true)),
    hidden("-nodefaultlibs", Flag(|o| o.link.omits_default_libraries = true)),
    hidden("-nostdlib", Flag(|o| (o.link.omits_start_files, o.link.omits_default_libraries) = (true, true))),
    row("-fuse-ld=", Joined("NAME", any!(|o, v| o.link.linker = Some(if v.contains('/') { v.into() } else { format!("ld.{v}") }))), "Link with ld.NAME, such as mold"),
    hidden("--ld-path=", Joined("", any!(|o, v| o.link.linker = Some(v.into())))),
    hidden("-B", Value("", any!(|o, v| o.link.tool_folders.push(v.into())))),
    row("-Wl,", Joined("A,B", any!(|o, v| o.pass_to_linker(v.split(',')))), "Pass arguments to the linker"),
    hidden("-Xlinker", Value("", any!(|o, v| o.pass_to_linker([v])))),
    hidden("-z", Value("", any!(|o, v| o.pass_to_linker(["-z", v])))),
    hidden("-u", Value("", any!(|o, v| o.pass_to_linker(["-u", v])))),
    hidden("-T", Value("", any!(|o, v| o.pass_to_linker(["-T", v])))),
    hidden("-e --entry", Value("", any!(|o, v| o.pass_to_linker(["-e", v])))),
    hidden("-rpath", Value("", any!(|o, v| o.pass_to_linker(["-rpath", v])))),
    hidden("-rdynamic -export-dynamic", Flag(|o| o.pass_to_linker(["--export-dynamic"]))),
    hidden("-s", Flag(|o| o.pass_to_linker(["-s"]))),
];

#[rustfmt::skip]
const QUERIES: &[Row] = &[
    row("--help -h", Flag(|o| o.query = Some(Query::Manual(Manual::Help))), "List the common options"),
    row("--generate=", Joined("WHAT", generate), "Write the man page (man), or completions for bash, zsh or fish"),
    row("--version", Flag(|o| o.query = Some(Query::Version)), "Show the version"),
    row("-print-runtime-dir", Flag(|o| o.query = Some(Query::RuntimeFolder)), "Show the folder of libferry"),
    row("--list-images", Flag(|o| o.query = Some(Query::Images { with_text: false })), "List the device code in the files"),
    row("--dump-images", Flag(|o| o.query = Some(Query::Images { with_text: true })), "The same, with its PTX"),
    hidden("-dumpmachine -print-multiarch", Flag(|o| o.query = Some(Query::Fixed(queries::TARGET)))),
    hidden("-dumpversion -dumpfullversion", Flag(|o| o.query = Some(Query::Fixed("8.1.0")))),
    hidden("-print-multi-directory", Flag(|o| o.query = Some(Query::Fixed(".")))),
    hidden("-print-multi-os-directory", Flag(|o| o.query = Some(Query::Fixed("../lib")))),
    hidden("-print-multi-lib", Flag(|o| o.query = Some(Query::Fixed(".;")))),
    hidden("-print-sysroot", Flag(|o| o.query = Some(Query::Sysroot))),
    hidden("-print-search-dirs", Flag(|o| o.query = Some(Query::SearchDirs))),
    hidden("-print-libgcc-file-name", Flag(|o| o.query = Some(Query::File("libgcc.a".into())))),
    hidden("-print-file-name=", Joined("", any!(|o, v| o.query = Some(Query::File(v.into()))))),
    hidden("-print-prog-name=", Joined("", any!(|o, v| o.query = Some(Query::Program(v.into()))))),
];

#[rustfmt::skip]
const WITHOUT_EFFECT: &[Row] = &[
    // What Ferry always does.
    hidden("-m64 -pipe -cpp -fPIE -fpie -fstack-clash-protection -fasynchronous-unwind-tables -funwind-tables \
            -fdollars-in-identifiers -fsigned-bitfields -fsigned-zeros -mfpmath=sse -masm=att -mieee-fp -Kieee \
            -fcf-protection=none -shared-libgcc -fexcess-precision=* -fstrict-flex-arrays* -mno-red-zone -mred-zone", Harmless),
    // Freedoms that Ferry does not use, and choices that it makes itself.
    hidden("-flto -flto=* -flto-* -ffat-lto-objects -fuse-linker-plugin -fwhole-program -fomit-frame-pointer \
            -momit-leaf-frame-pointer -mno-omit-leaf-frame-pointer -fplt -fsemantic-interposition -ftls-model=* -mtls-dialect=* \
            -mtune=* -mcpu=* -mcmodel=* -mvzeroupper -mno-vzeroupper -malign-data=* -mrecip* -mstackrealign -falign-* \
            -finline* -funroll-* -fpeel-loops -funswitch-loops -ftree-* -fipa-* -floop-* -fgraphite* -fgcse* -fsched* \
            -fslp-vectorize -fvect-cost-model* -fsimd-cost-model* -fprefetch-loop-arrays -foptimize-* -fstrength-reduce \
            -fexpensive-optimizations -frename-registers -fweb -ftracer -fivopts -fcrossjumping -freorder-* -fsplit-loops \
            -fpredictive-commoning -fjump-tables -fmerge-constants -fmerge-all-constants -fdelete-null-pointer-checks \
            -ftrapping-math -freciprocal-math -fcx-limited-range -fcx-fortran-rules -ffloat-store -fveclib=* -fdefer-pop \
            -fguess-branch-probability -fconserve-stack -fzero-initialized-in-bss -fexceptions -fident -fasm \
            -fms-extensions -frandom-seed=* -fpch-* -fvisibility-inlines-hidden -Mvect* -Munroll* -Mipa* -Mcache_align", Harmless),
    // The form of messages and of debugging information.
    hidden("-fdiagnostics-* -fmessage-length=* -fshow-column -fcaret-diagnostics -ftrack-macro-expansion* \
            -fmacro-backtrace-limit=* -Qunused-arguments -fvar-tracking* -feliminate-unused-debug-* -fstandalone-debug \
            -fdebug-types-section -fworking-directory -grecord-gcc-switches -frecord-gcc-switches -gcolumn-info \
            -gstrict-dwarf -gz* -no-canonical-prefixes -fcanonical-system-headers", Harmless),
    hidden("--param", Value("", |_, _| Ok(()))),
    hidden("-fcf-protection -fcf-protection=* -fzero-call-used-regs=* -ftrivial-auto-var-init=* -fhardened -mshstk \
            -mindirect-branch* -mfunction-return=* -mretpoline -fstack-check*", Unkept("Ferry lacks this hardening")),
    hidden("-frounding-math -fsignaling-nans", Unkept("constants are folded in the default floating-point environment")),
    hidden("-fprofile-use* -fprofile-correction -fauto-profile*", Unkept("Ferry does not optimise by profiles")),
    hidden("-gsplit-dwarf", Unkept("debugging information stays in the object")),
    hidden("-save-temps* --save-temps", Unkept("use -E or --emit")),
    hidden("-fanalyzer", Unkept("Ferry has no static analyser")),
    hidden("-fsanitize* -fprofile-arcs -fprofile-generate* -ftest-coverage --coverage -coverage -p -pg \
            -finstrument-functions -ftrapv", Refused("Ferry does not instrument code")),
    hidden("-m32 -mx32 -m16 -mabi=ms -mms-bitfields -mlong-double-64 -mlong-double-128 -mgeneral-regs-only -mno-sse \
            -mno-sse2 -msoft-float -mfpmath=* -fshort-wchar -fpack-struct* -funsigned-bitfields -fpcc-struct-return \
            -fsplit-stack", Refused("Ferry keeps to the x86-64 System V ABI")),
    hidden("-fsingle-precision-constant -traditional -traditional-cpp -fplan9-extensions -fblocks -masm=intel",
           Refused("Ferry does not have this dialect")),
];
