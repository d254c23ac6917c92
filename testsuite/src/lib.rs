//! The runner for the C programs under `testsuite/programs`, which carry their expectations in comments.
//! `docs/testing.md` has the syntax.

mod case;
mod expectations;
mod process;
mod verdict;

use case::Case;
use libtest_mimic::{Arguments, Trial};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

/// What all the cases of a run share.
struct Setup {
    compiler: PathBuf,
    testsuite: PathBuf,
    ptxas: Option<PathBuf>,
    /// The values of `FERRY_DEVICE` to run on.
    devices: Vec<String>,
}

/// Runs the cases that the command line selects.
pub fn run(compiler: &Path, testsuite: &Path) -> ExitCode {
    let arguments = Arguments::from_args();
    let [compiler, testsuite] = [compiler, testsuite]
        .map(|path| path.canonicalize().unwrap_or_else(|error| panic!("{}: {error}", path.display())));
    let setup = Arc::new(Setup { ptxas: find_ptxas(&testsuite), devices: devices(), compiler, testsuite });
    if setup.ptxas.is_none() && !arguments.list {
        eprintln!("note: PTX is not assembled, as there is no ptxas; run ci/install-tools, or set FERRY_CUDA");
    }
    let root = setup.testsuite.join("programs");
    let trials = find_cases(&root).into_iter().map(|path| {
        let name = path.strip_prefix(&root).unwrap_or(&path).display().to_string();
        let case = Case::new(&path, &setup).ok();
        if let Some(tools) = case.as_ref().map(Case::missing_tools).filter(|tools| !tools.is_empty() && !arguments.list)
        {
            eprintln!("note: {name} is skipped, as it needs {}", tools.join(", "));
        }
        let is_skipped = case.is_some_and(|case| case.is_skipped());
        let setup = setup.clone();
        Trial::test(name, move || Ok(Case::new(&path, &setup)?.check()?)).with_ignored_flag(is_skipped)
    });
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}

/// A case is a C file, or a folder with a `build.sh`.
fn find_cases(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    let cases_at = |path: PathBuf| match path.is_dir() {
        true if !path.join("build.sh").exists() => find_cases(&path),
        false if path.extension().is_none_or(|extension| extension != "c") => Vec::new(),
        _ => vec![path],
    };
    paths.into_iter().flat_map(cases_at).collect()
}

fn find_ptxas(testsuite: &Path) -> Option<PathBuf> {
    let chosen = std::env::var_os("FERRY_CUDA").and_then(|cuda| std::path::absolute(cuda).ok());
    let installed = Some(testsuite.with_file_name(".tools/cuda")).filter(|cuda| cuda.exists());
    Some(chosen.or(installed)?.join("bin/ptxas"))
}

fn devices() -> Vec<String> {
    let has_gpu = ["/dev/nvidiactl", "/dev/dxg"].iter().any(|node| Path::new(node).exists());
    let list = std::env::var("FERRY_TEST_DEVICES").unwrap_or(if has_gpu { "host,sim,gpu" } else { "host,sim" }.into());
    assert!(list.split(',').all(|name| expectations::DEVICES.contains(&name)), "FERRY_TEST_DEVICES: unknown device");
    list.split(',').map(String::from).collect()
}
