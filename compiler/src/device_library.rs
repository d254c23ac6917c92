//! `libgcc-nvptx`: C sources that are part of the compiler, each compiled when device code first needs it.
//!
//! A file starts with `// provides: NAME…` lines, which say what it defines.

use crate::runtime;
use ferry_ir::Module;
use ferry_preprocessor::{EMBEDDED_FOLDER, FREESTANDING_HEADERS, IncludeDir, preprocess};
use ferry_source::Diagnostics;
use include_dir::{Dir, File, include_dir};
use rustc_hash::FxHashMap;
use std::path::Path;
use std::sync::{LazyLock, Mutex, PoisonError};

static SOURCES: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/../libgcc-nvptx");

static PROVIDERS: LazyLock<FxHashMap<&str, &File>> = LazyLock::new(|| {
    let mut providers = FxHashMap::default();
    add_providers(&SOURCES, &mut providers);
    providers
});

static COMPILED: LazyLock<Mutex<FxHashMap<&Path, Module>>> = LazyLock::new(Mutex::default);

/// The unoptimised IR of the file that defines `name`.
pub fn module_defining(name: &str) -> Option<Module> {
    let file = PROVIDERS.get(name)?;
    let compiled = || COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(module) = compiled().get(file.path()) {
        return Some(module.clone());
    }
    let module = compile(file);
    compiled().insert(file.path(), module.clone());
    Some(module)
}

fn add_providers(dir: &'static Dir, providers: &mut FxHashMap<&'static str, &'static File<'static>>) {
    for file in dir.files() {
        let lists =
            file.contents_utf8().unwrap_or_default().lines().map_while(|line| line.strip_prefix("// provides:"));
        providers.extend(lists.flat_map(str::split_ascii_whitespace).map(|name| (name, file)));
    }
    dir.dirs().for_each(|dir| add_providers(dir, providers));
}

/// The user's options have no say here.
fn compile(file: &File) -> Module {
    let include_path = [&SOURCES, &runtime::HEADERS, &FREESTANDING_HEADERS].map(IncludeDir::Embedded).into();
    let preprocessing = ferry_preprocessor::Options { include_path, hosted: false, ..Default::default() };
    let options = ferry_c::Options { optimize: true, contract: false, math_errno: false, ..Default::default() };
    let name = format!("{EMBEDDED_FOLDER}/{}", file.path().display());
    let mut diagnostics = Diagnostics::default();
    let unit = preprocess(&name, file.contents().to_vec(), &preprocessing, &mut diagnostics);
    let module = ferry_c::compile(unit, &options, &diagnostics);
    module.unwrap_or_else(|| panic!("the device library does not compile:\n{}", diagnostics.take_output()))
}
