//! The options whose values need interpreting.

use super::manual::Manual;
use super::{Goal, Input, Language, Options, Query, Source, Stage, UNKNOWN_WARNING, warning_names};
use crate::failure::Failure;
use crate::queries;
use ferry_host::StackProtector;
use ferry_ir::Visibility;
use ferry_preprocessor::Standard;

/// The error says what is wrong with an option's value.
pub type Outcome = Result<(), String>;

impl Options {
    pub(super) fn aim_at(&mut self, goal: Goal) {
        self.goal = self.goal.min(goal);
    }

    pub(super) fn want_rule(&mut self, omits_system_headers: bool) {
        (self.make_rule.wanted, self.make_rule.omits_system_headers) = (true, omits_system_headers);
    }

    pub(super) fn set_standard(&mut self, standard: Standard, strict: bool) {
        (self.dialect.standard, self.dialect.strict) = (standard, strict);
        self.dialect.trigraphs = strict && standard < Standard::C23;
    }

    pub(super) fn set_fast_math(&mut self, on: bool) {
        (self.math.reassociates, self.math.finite_only, self.math.omits_errno) = (on, on, on);
    }

    pub(super) fn pass_to_linker<'a>(&mut self, arguments: impl IntoIterator<Item = &'a str>) {
        self.inputs.extend(arguments.into_iter().map(|argument| Input::LinkerArgument(argument.into())));
    }
}

/// The meaning of `value`, which must be one of `choices`.
pub fn choose<T: Copy>(value: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| *name == value).map(|&(_, meaning)| meaning);
    found.ok_or_else(|| {
        format!("the choices are {}", choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", "))
    })
}

pub fn emit(options: &mut Options, stage: &str) -> Outcome {
    let stages = [("front-ir", Stage::FrontIr), ("ir", Stage::Ir), ("clif", Stage::Clif), ("ptx", Stage::Ptx)];
    choose(stage, &stages).map(|stage| options.aim_at(Goal::Emit(stage)))
}

pub fn language(options: &mut Options, name: &str) -> Outcome {
    let languages = [
        ("c", Some(Language::C)),
        ("c-header", Some(Language::C)),
        ("cpp-output", Some(Language::PreprocessedC)),
        ("assembler", Some(Language::Assembly)),
        ("assembler-with-cpp", Some(Language::AssemblyWithMacros)),
        ("none", None),
    ];
    choose(name, &languages).map(|language| options.language = language)
}

pub fn list_devices(options: &mut Options) {
    let text = Some("void ferry_print_devices(void);\nint main(void) { ferry_print_devices(); }\n");
    options.inputs.push(Input::Source(Source { path: "devices.c".into(), language: Language::C, text }));
    options.aim_at(Goal::Run);
}

pub fn generate(options: &mut Options, value: &str) -> Outcome {
    let manuals = [("man", Manual::ManPage), ("bash", Manual::Bash), ("zsh", Manual::Zsh), ("fish", Manual::Fish)];
    options.query = Some(Query::Manual(choose(value, &manuals)?));
    Ok(())
}

const ONLY_NVIDIA: &str = "Ferry offloads to NVIDIA GPUs only";

/// `-foffload=TARGETS`, or GCC's older `-foffload=[TARGETS=]OPTIONS`.
pub fn gcc_targets(options: &mut Options, value: &str) -> Outcome {
    match value.split('=').next().unwrap_or_default() {
        "disable" => options.families.host_only = true,
        targets if targets == "default" || targets.contains("nvptx") => options.families.host_only = false,
        targets if targets.starts_with('-') => {}
        _ => return Err(ONLY_NVIDIA.into()),
    }
    Ok(())
}

pub fn clang_targets(targets: &str) -> Outcome {
    let is_served = |target: &str| ["nvptx", "sm_", "native", "x86_64"].iter().any(|start| target.starts_with(start));
    if targets.split(',').any(is_served) { Ok(()) } else { Err(ONLY_NVIDIA.into()) }
}

/// Such as `gpu`, `multicore`, or `tesla:cc60,managed`.
pub fn nvc_targets(options: &mut Options, value: &str) -> Outcome {
    let names = |targets: &[&str]| value.split([',', ':']).any(|word| targets.contains(&word));
    options.families.host_only = names(&["multicore", "host"]) && !names(&["gpu", "tesla", "nvidia"]);
    gpu_settings(value)
}

pub fn gpu_settings(value: &str) -> Outcome {
    if value.split([',', ':']).any(|word| matches!(word, "managed" | "unified")) {
        return Err(
            "Ferry has no managed memory, so a GPU needs data clauses; without this, the host can run it".into()
        );
    }
    Ok(())
}

pub fn openmp_version(options: &mut Options, version: &str) -> Outcome {
    let dates = [
        ("31", 201107),
        ("40", 201307),
        ("45", 201511),
        ("50", 201811),
        ("51", 202011),
        ("52", 202111),
        ("60", 202411),
    ];
    choose(version, &dates).map(|date| options.families.openmp_date = Some(date))
}

pub fn host_target(triple: &str) -> Outcome {
    let is_ours = triple.starts_with("x86_64-") && triple.contains("-linux");
    if is_ours { Ok(()) } else { Err(format!("the only target is {}", queries::TARGET)) }
}

pub fn preprocessor_options(options: &mut Options, list: &str) -> Outcome {
    // Here, unlike on the command line, these two take the name of the file.
    let list = list.replace("-MD,", "-MD,-MF,").replace("-MMD,", "-MMD,-MF,");
    options
        .parse(list.split(','))
        .map_err(|failure| if let Failure::Message(text) = failure { text } else { list.clone() })
}

pub fn map_prefix(options: &mut Options, value: &str, for_macros: bool, for_debugging: bool) -> Outcome {
    let (old, new) = value.rsplit_once('=').ok_or("expected OLD=NEW")?;
    let entry = (old.to_owned(), new.to_owned());
    options.macro_prefixes.0.extend(for_macros.then(|| entry.clone()));
    options.debug_prefixes.0.extend(for_debugging.then_some(entry));
    Ok(())
}

pub fn standard(options: &mut Options, name: &str) -> Outcome {
    let year = ["gnu", "c", "iso9899:"].iter().find_map(|start| name.strip_prefix(start));
    let standard = match year.unwrap_or_default() {
        "89" | "90" | "1990" | "199409" => Standard::C89,
        "99" | "9x" | "1999" => Standard::C99,
        "11" | "1x" | "2011" => Standard::C11,
        "17" | "18" | "2017" | "2018" => Standard::C17,
        "23" | "2x" | "2024" => Standard::C23,
        _ => return Err("the choices are c89, c99, c11, c17 and c23, and the same with 'gnu' for 'c'".into()),
    };
    options.set_standard(standard, !name.starts_with("gnu"));
    Ok(())
}

pub fn optimisation(options: &mut Options, level: &str) -> Outcome {
    options.level = match level {
        "" | "g" => 1,
        "s" | "z" => 2,
        "fast" => 3,
        _ => level.parse::<u8>().map_err(|_| "the levels are 0 to 3, s, z, g and fast")?.min(3),
    };
    options.optimises_size = matches!(level, "s" | "z");
    // A later level undoes what `-Ofast` implied, but not what `-ffast-math` asked for.
    if level == "fast" || options.math.is_from_level {
        options.set_fast_math(level == "fast");
    }
    options.math.is_from_level = level == "fast";
    Ok(())
}

pub fn contraction(options: &mut Options, mode: &str) -> Outcome {
    choose(mode, &[("off", false), ("on", true), ("fast", true)]).map(|on| options.math.contracts = Some(on))
}

pub fn visibility(options: &mut Options, name: &str) -> Outcome {
    use Visibility::{Default, Hidden, Protected};
    let choices = [("default", Default), ("hidden", Hidden), ("internal", Hidden), ("protected", Protected)];
    choose(name, &choices).map(|visibility| options.code.visibility = visibility)
}

pub fn protect(options: &mut Options, on: bool, which: StackProtector) {
    options.code.stack_protector = if on { which } else { StackProtector::Off };
}

pub fn warning(options: &mut Options, name: &str) {
    let name = if name.is_empty() { "extra" } else { name };
    if !warning_names::is_known(name) {
        options.complaints.push((UNKNOWN_WARNING, format!("unknown warning option '-W{name}'")));
    }
    options.diagnostics.warnings.apply(name);
}

pub fn error_limit(options: &mut Options, count: &str) -> Outcome {
    count.parse().map(|count| options.diagnostics.error_limit = count).map_err(|_| "expected a number".into())
}

pub fn colour(options: &mut Options, when: &str) -> Outcome {
    let choices = [("always", true), ("never", false), ("auto", options.diagnostics.colour)];
    choose(when, &choices).map(|on| options.diagnostics.colour = on)
}

pub fn library(options: &mut Options, name: &str) {
    match name {
        // Two runtimes in one program would each have their own threads and devices.
        "ferry" | "gomp" | "omp" | "iomp5" | "omptarget" => options.link.names_runtime = true,
        _ => options.inputs.push(Input::Library(name.into())),
    }
}
