//! The options of each phase of the compiler, made from the driver's.

use super::{Language, Options};
use crate::failure::Result;
use crate::{queries, runtime, tool};
use ferry_host::{DebugOptions, Output, StackProtector};
use ferry_preprocessor::{FREESTANDING_HEADERS, Features, IncludeDir, MacroOption, Standard, TextForm};
use rustc_hash::FxHashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

impl Options {
    pub fn for_preprocessor(&self, language: Language) -> Result<ferry_preprocessor::Options> {
        let mut options = ferry_preprocessor::Options {
            standard: self.dialect.standard,
            strict: self.dialect.strict,
            assembly: matches!(language, Language::Assembly | Language::AssemblyWithMacros),
            predefine: false,
            hosted: self.dialect.hosted,
            openacc: self.families.openacc,
            openmp: self.families.openmp,
            openmp_simd: self.families.openmp_simd,
            include_path: self.include_path(),
            allow_missing_headers: self.make_rule.allows_missing_headers,
            prefix_map: self.macro_prefixes.clone(),
            time: build_time()?,
            features: Features {
                has_builtin: ferry_c::has_builtin,
                has_attribute: ferry_c::has_attribute,
                has_c_attribute: ferry_c::has_c_attribute,
            },
            ..Default::default()
        };
        if matches!(language, Language::C | Language::AssemblyWithMacros) {
            options.trigraphs = self.dialect.trigraphs;
            options.predefine = !self.omits_predefined_macros;
            options.macros = if options.predefine { self.macros_for_options() } else { Vec::new() };
            if let Some(date) = self.families.openmp_date.filter(|_| self.families.openmp) {
                options.macros.push(MacroOption::Undefine("_OPENMP".into()));
                options.macros.push(MacroOption::Define(format!("_OPENMP={date}")));
            }
            options.macros.extend_from_slice(&self.macros);
            options.forced_includes = self.forced_includes.clone();
        }
        Ok(options)
    }

    pub fn text_form(&self) -> TextForm {
        match (self.lists_macros, self.omits_line_markers) {
            (true, _) => TextForm::Macros,
            (_, true) => TextForm::Plain,
            _ => TextForm::WithLineMarkers,
        }
    }

    pub fn for_front_end(&self) -> ferry_c::Options {
        let (dialect, math) = (&self.dialect, &self.math);
        ferry_c::Options {
            standard: dialect.standard,
            gnu: !dialect.strict,
            optimize: self.level > 0,
            debug_info: self.debug,
            signed_char: !dialect.unsigned_char,
            short_enums: dialect.short_enums,
            wrapv: dialect.wrapv,
            strict_aliasing: dialect.strict_aliasing.unwrap_or(self.level >= 2),
            contract: math.contracts.unwrap_or(!dialect.strict),
            fast_math: math.reassociates && math.finite_only,
            math_errno: !math.omits_errno,
            builtins: dialect.builtins,
            disabled_builtins: dialect.disabled_builtins.clone(),
            gnu89_inline: self.has_gnu89_inline(),
            common: self.code.common,
            visibility: self.code.visibility,
            prefix_map: self.debug_prefixes.clone(),
            openmp: self.families.openmp,
            remarks: self.remarks,
        }
    }

    pub fn for_ptx(&self) -> ferry_ptx::Options {
        ferry_ptx::Options { level: self.level, verify: self.verify }
    }

    pub fn for_optimiser(&self, target: ferry_opt::Target) -> ferry_opt::Options {
        ferry_opt::Options {
            level: self.level,
            verify: self.verify,
            interposable: self.is_for_shared_library(),
            target,
        }
    }

    pub fn for_simd(&self) -> ferry_simd::Options {
        let (lowest, highest) = self.code.cpu.simd_levels();
        let has_runtime = self.families.openacc || self.families.openmp;
        ferry_simd::Options { optimize: self.level > 0, lowest, highest, has_runtime, lanes: self.code.cpu.lanes }
    }

    pub fn for_host(&self) -> ferry_host::Options {
        let directory = || self.debug_prefixes.apply(&std::env::current_dir().unwrap_or_default().to_string_lossy());
        ferry_host::Options {
            optimize: self.level > 0,
            features: self.code.cpu.features(),
            output: if self.is_for_shared_library() { Output::SharedObject } else { Output::Executable },
            function_sections: self.code.function_sections,
            data_sections: self.code.data_sections,
            stack_protector: self.code.stack_protector,
            debug: self.debug.then(|| DebugOptions { directory: directory() }),
            producer: queries::PRODUCER.to_owned(),
            assembler: Some(tool::locate("as", self)),
        }
    }

    pub fn root(&self) -> &Path {
        if self.sysroot.as_os_str().is_empty() { Path::new("/") } else { &self.sysroot }
    }

    /// As in GCC, a folder counts once, and one that is given as both a user's and a system folder is the latter.
    pub fn include_path(&self) -> Vec<IncludeDir> {
        let search = &self.search;
        let standard = [&runtime::HEADERS, &FREESTANDING_HEADERS].map(IncludeDir::Embedded).into_iter();
        let standard = standard.chain(IncludeDir::of_c_library(self.root())).filter(|_| !search.omits_standard);
        let mut system: Vec<_> = with_variable(&search.system, "C_INCLUDE_PATH").map(IncludeDir::System).collect();
        system.extend(standard.chain(search.after.iter().cloned().map(IncludeDir::System)));
        let mut user: Vec<_> = with_variable(&search.user, "CPATH").map(IncludeDir::User).collect();

        let mut seen = FxHashSet::default();
        let mut is_new = |dir: &IncludeDir| match dir {
            IncludeDir::User(path) | IncludeDir::System(path) => {
                path.metadata().is_ok_and(|folder| seen.insert((folder.dev(), folder.ino())))
            }
            IncludeDir::Quote(_) | IncludeDir::Embedded(_) => true,
        };
        system.retain(&mut is_new);
        user.retain(&mut is_new);
        search.quote.iter().cloned().map(IncludeDir::Quote).chain(user).chain(system).collect()
    }

    fn is_for_shared_library(&self) -> bool {
        self.code.pic || self.link.shared
    }

    fn has_gnu89_inline(&self) -> bool {
        self.dialect.gnu89_inline || self.dialect.standard == Standard::C89
    }

    /// The predefined macros that tell a program about these options.
    fn macros_for_options(&self) -> Vec<MacroOption> {
        let math = &self.math;
        let is_ieee = !math.reassociates && !math.finite_only;
        let definitions = [
            (true, if self.has_gnu89_inline() { "__GNUC_GNU_INLINE__" } else { "__GNUC_STDC_INLINE__" }),
            (true, if self.level > 0 { "__OPTIMIZE__" } else { "__NO_INLINE__" }),
            (self.optimises_size, "__OPTIMIZE_SIZE__"),
            (self.dialect.unsigned_char, "__CHAR_UNSIGNED__"),
            (self.dialect.pthread || self.families.openmp || self.families.openacc, "_REENTRANT"),
            (true, "__PIC__=2"),
            (true, "__pic__=2"),
            (!self.is_for_shared_library(), "__PIE__=2"),
            (!self.is_for_shared_library(), "__pie__=2"),
            (math.reassociates && math.finite_only && math.omits_errno, "__FAST_MATH__"),
            (math.omits_errno, "__NO_MATH_ERRNO__"),
            (true, if math.finite_only { "__FINITE_MATH_ONLY__=1" } else { "__FINITE_MATH_ONLY__=0" }),
            (true, if is_ieee { "__GCC_IEC_559=2" } else { "__GCC_IEC_559=0" }),
            (true, if is_ieee { "__GCC_IEC_559_COMPLEX=2" } else { "__GCC_IEC_559_COMPLEX=0" }),
            (self.code.stack_protector == StackProtector::Strong, "__SSP_STRONG__=3"),
            (self.code.stack_protector == StackProtector::All, "__SSP_ALL__=2"),
        ];
        definitions.into_iter().filter(|&(holds, _)| holds).map(|(_, text)| MacroOption::Define(text.into())).collect()
    }
}

/// `folders`, and then those that an environment variable lists, where an empty entry is the current folder.
pub fn with_variable(folders: &[PathBuf], variable: &str) -> impl Iterator<Item = PathBuf> {
    let list = std::env::var_os(variable).filter(|list| !list.is_empty());
    let listed = list.iter().flat_map(std::env::split_paths);
    let listed: Vec<_> = listed.map(|path| if path.as_os_str().is_empty() { ".".into() } else { path }).collect();
    folders.iter().cloned().chain(listed)
}

/// Now, or the time that a reproducible build has fixed.
fn build_time() -> Result<u64> {
    const END_OF_YEAR_9999: u64 = 253_402_300_799;
    let Some(fixed) = std::env::var_os("SOURCE_DATE_EPOCH").filter(|fixed| !fixed.is_empty()) else {
        return Ok(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs());
    };
    let seconds = fixed.to_str().and_then(|text| text.parse().ok()).filter(|&seconds| seconds <= END_OF_YEAR_9999);
    Ok(seconds.ok_or("SOURCE_DATE_EPOCH must be a number of seconds since 1970")?)
}
