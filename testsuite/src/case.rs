//! Builds and runs one case at each of its levels.

use crate::Setup;
use crate::expectations::Expectations;
use crate::process::{self, finish, succeed};
use crate::verdict::{self, Verdict};
use std::fs;
use std::path::Path;
use std::process::Command;

const FAMILY_FLAGS: [&str; 4] = ["-fopenacc", "-fopenmp", "-acc", "-mp"];
const GPU: &str = "-arch=sm_80";

pub struct Case<'a> {
    path: &'a Path,
    setup: &'a Setup,
    expected: Expectations,
    /// The flags that turn directives on, unless there is to be no device code.
    families: Vec<&'static str>,
}

impl<'a> Case<'a> {
    pub fn new(path: &'a Path, setup: &'a Setup) -> Result<Case<'a>, String> {
        let (file, opener) = if path.is_dir() { (path.join("build.sh"), "#") } else { (path.to_owned(), "//") };
        let text = fs::read(file).map_err(|error| error.to_string())?;
        let text = String::from_utf8_lossy(&text);
        let expected = Expectations::parse(text.trim_start_matches('\u{feff}'), opener)?;
        let flags = if path.is_dir() { text.into_owned() } else { expected.flags.join(" ") };
        let has =
            |flag: &str| flags.split_whitespace().any(|word| word == flag || word.starts_with(&format!("{flag}=")));
        let families = FAMILY_FLAGS.into_iter().filter(|flag| has(flag) && !has("-foffload=disable")).collect();
        Ok(Case { path, setup, expected, families })
    }

    pub fn missing_tools(&self) -> Vec<&str> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let is_missing = |tool: &&str| !std::env::split_paths(&path).any(|folder| folder.join(tool).exists());
        self.expected.tools.iter().map(String::as_str).filter(is_missing).collect()
    }

    /// Whether it lacks a tool, or only devices were asked for and it runs on none of them.
    pub fn is_skipped(&self) -> bool {
        let only_devices = !self.setup.devices.iter().any(|device| device == "host");
        !self.missing_tools().is_empty() || (only_devices && (!self.runs() || self.devices().next().is_none()))
    }

    pub fn check(&self) -> Verdict {
        for level in &self.expected.levels {
            let folder = tempfile::tempdir().map_err(|error| error.to_string())?;
            self.check_level(level, folder.path()).map_err(|why| format!("-O{level}: {why}"))?;
        }
        Ok(())
    }

    fn check_level(&self, level: &str, folder: &Path) -> Verdict {
        if self.path.is_dir() {
            self.build_folder(level, folder)?
        } else {
            self.build_file(level, folder)?
        }
        if !self.runs() {
            return Ok(());
        }
        self.devices().try_for_each(|device| self.run(device, folder).map_err(|why| format!("on {device}: {why}")))
    }

    fn build_file(&self, level: &str, folder: &Path) -> Verdict {
        let expected = &self.expected;
        let is_last_level = expected.levels.last().is_some_and(|last| last == level);
        let mut compile = self.compiler(self.path, level, folder);
        compile.args((!self.runs()).then_some("-c"));
        let ending = finish(compile.args(expected.has("remark").then_some("-fopt-info")))?;
        verdict::of_compilation(expected, &self.path.to_string_lossy(), is_last_level, &ending)?;
        if expected.has("error") {
            return Ok(());
        }
        let emit = |stage: &str| {
            let mut compile = self.compiler(self.path, level, folder);
            succeed(compile.args([&format!("--emit={stage}"), "-o", "-"])).map(|ending| ending.stdout)
        };
        for patterns in expected.patterns.chunk_by(|a, b| a.stage == b.stage).filter(|_| is_last_level) {
            let text = emit(&patterns[0].stage)?;
            patterns.iter().try_for_each(|pattern| verdict::of_text(pattern, &text))?;
        }
        if self.assembles_ptx() { self.assemble(&emit("ptx")?, folder) } else { Ok(()) }
    }

    fn build_folder(&self, level: &str, folder: &Path) -> Verdict {
        succeed(self.command("cp", folder).arg("-R").arg(self.path.join(".")).arg("."))?;
        let mut script = self.command("sh", folder);
        script.arg("build.sh").env("CC", self.setup.testsuite.join("cc")).env("FERRYCC", &self.setup.compiler);
        script.env("EXAMPLES", self.setup.testsuite.with_file_name("examples"));
        script.env("FERRY_TEST_FLAGS", format!("-O{level} -fverify-ir"));
        succeed(&mut script).map_err(|why| format!("build.sh: {why}"))?;

        let files = self.path.read_dir().map_err(|error| error.to_string())?.flatten().map(|entry| entry.path());
        for source in files.filter(|path| self.assembles_ptx() && path.extension().is_some_and(|found| found == "c")) {
            let mut compile = self.compiler(&source, level, folder);
            // A source that needs more of the script's flags than these cannot be checked.
            if let Ok(ending) = succeed(compile.args(&self.families).args(["--emit=ptx", "-o", "-"])) {
                self.assemble(&ending.stdout, folder)?;
            }
        }
        Ok(())
    }

    fn runs(&self) -> bool {
        !self.expected.skips_running && !self.expected.has("error")
    }

    fn assembles_ptx(&self) -> bool {
        self.setup.ptxas.is_some() && !self.families.is_empty()
    }

    fn assemble(&self, ptx: &str, folder: &Path) -> Verdict {
        let Some(ptxas) = self.setup.ptxas.as_ref().filter(|_| ptx.contains(".entry")) else { return Ok(()) };
        fs::write(folder.join("module.ptx"), ptx).map_err(|error| error.to_string())?;
        let assembled = succeed(self.command(ptxas, folder).args([GPU, "-O0", "module.ptx", "-o", "module.cubin"]));
        assembled.map(drop).map_err(|why| format!("ptxas: {why}"))
    }

    fn devices(&self) -> impl Iterator<Item = &String> {
        self.setup.devices.iter().filter(|&device| match &self.expected.devices {
            Some(listed) => listed.contains(device),
            None => device == "host" || !self.families.is_empty(),
        })
    }

    fn run(&self, device: &str, folder: &Path) -> Verdict {
        let expected = self.expected.run_on(device);
        let mut program = self.command("./a.out", folder);
        program.env("FERRY_DEVICE", device).env("FERRY_CHECK", if device == "sim" { "1" } else { "0" });
        program.args(&expected.arguments).envs(expected.environment.iter().cloned());
        verdict::of_run(expected, &finish(&mut program)?)
    }

    fn compiler(&self, source: &Path, level: &str, folder: &Path) -> Command {
        let mut command = self.command(&self.setup.compiler, folder);
        command.args([&format!("-O{level}"), "-fverify-ir", "-fmax-errors=0"]).arg(source).args(&self.expected.flags);
        command
    }

    /// A command that finds `check.h`, if it compiles anything.
    fn command(&self, program: impl AsRef<Path>, folder: &Path) -> Command {
        let mut command = process::command(program.as_ref(), folder, self.expected.seconds);
        command.env("CPATH", self.setup.testsuite.join("programs"));
        command
    }
}
