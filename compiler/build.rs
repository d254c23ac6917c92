//! Builds the run-time libraries, so that `cargo run` and `cargo install` alone give a working compiler.
//!
//! A release build embeds them. A debug build, whose libraries are large and change often, leaves them in
//! `target/debug/lib` and points there. With `FERRY_PREBUILT_RUNTIME=DIR` nothing is built, and the compiler uses DIR.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

const SHARED: &str = "libferry.so.1";
const STATIC: &str = "libferry.o";
const SIMULATOR: &str = "libferry_ptxsim.so";

fn main() {
    println!("cargo::rerun-if-env-changed=FERRY_PREBUILT_RUNTIME");
    // These folders are embedded whole, so a new file must cause a rebuild too.
    println!("cargo::rerun-if-changed=../runtime/include");
    println!("cargo::rerun-if-changed=../libgcc-nvptx");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let profile = out.ancestors().nth(3).expect("OUT_DIR is PROFILE/build/PACKAGE/out");
    let is_release = env::var("PROFILE").is_ok_and(|profile| profile == "release");
    let is_clippy = env::var("RUSTC_WORKSPACE_WRAPPER").is_ok_and(|wrapper| wrapper.contains("clippy"));

    let runtime = match env::var("FERRY_PREBUILT_RUNTIME") {
        Ok(folder) if !folder.is_empty() => in_folder(Path::new(&folder)),
        _ if is_clippy => in_folder(&out),
        _ => {
            let folder = profile.join("lib");
            link_libraries(&build_crates(&profile.join("runtime"), is_release), &folder, is_release);
            if is_release { embedded(&folder) } else { in_folder(&folder) }
        }
    };
    fs::write(out.join("runtime.rs"), runtime).expect("OUT_DIR is writable");
}

fn in_folder(folder: &Path) -> String {
    format!("BuiltRuntime {{ folder: {folder:?}, files: &[] }}")
}

fn embedded(folder: &Path) -> String {
    let mut hasher = DefaultHasher::new();
    let files = [SHARED, STATIC, SIMULATOR].map(|name| {
        let path = folder.join(name);
        hasher.write(&fs::read(&path).expect("the library was just built"));
        format!("({name:?}, include_bytes!({path:?}))")
    });
    let name = format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
    format!("BuiltRuntime {{ folder: {name:?}, files: &[{}] }}", files.join(", "))
}

/// Returns the folder of the results. The outer build holds the lock on its target folder, so this one has its own.
fn build_crates(target: &Path, is_release: bool) -> PathBuf {
    for input in ["../runtime", "../plugins", "../Cargo.toml"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"));
    cargo.args(["build", "--lib", "-p", "ferry-runtime", "-p", "ferry-ptxsim", "--target-dir"]).arg(target);
    run(cargo.args(is_release.then_some("--release")).env_remove("CARGO_BUILD_TARGET"));
    target.join(if is_release { "release" } else { "debug" })
}

fn link_libraries(built: &Path, folder: &Path, is_release: bool) {
    // Programs may be running on the old files, so the new ones are made elsewhere and moved into place.
    let staging = built.join("staging");
    for folder in [&staging, folder] {
        fs::create_dir_all(folder).expect("the target folder is writable");
    }
    let archive = built.join("libferry.a");
    link_shared(&archive, &staging.join(SHARED), is_release);
    link_static(&archive, &staging.join(SHARED), &staging.join(STATIC));
    fs::copy(built.join(SIMULATOR), staging.join(SIMULATOR)).expect("the simulator was just built");
    std::os::unix::fs::symlink(SHARED, staging.join("libferry.so")).ok();
    for name in [SHARED, STATIC, SIMULATOR, "libferry.so"] {
        fs::rename(staging.join(name), folder.join(name)).expect("the target folder is writable");
    }
}

/// rustc takes no version script for a `cdylib`, which is why the runtime is a `staticlib`.
fn link_shared(archive: &Path, shared: &Path, is_release: bool) {
    let mut cc = Command::new(env::var_os("RUSTC_LINKER").unwrap_or("cc".into()));
    cc.args(["-shared", "-o"]).arg(shared).arg(format!("-Wl,-soname,{SHARED}"));
    // The runtime owns threads and exit handlers, so it must outlive a plugin that brought it in.
    cc.arg("-Wl,--version-script=../runtime/libferry.map,--gc-sections,-z,nodelete,-z,defs,-z,relro,-z,now");
    cc.args(is_release.then_some("-Wl,--strip-debug"));
    cc.arg("-Wl,--whole-archive").arg(archive).arg("-Wl,--no-whole-archive,--as-needed");
    run(cc.args(["-pthread", "-ldl", "-lm"]));
}

/// One object that exports what the shared library does, so that it cannot clash with other Rust code in a program.
fn link_static(archive: &Path, shared: &Path, object: &Path) {
    let listing = run(Command::new("nm").args(["--dynamic", "--defined-only", "--portability"]).arg(shared));
    let exports: Vec<&str> = listing.lines().filter_map(|line| line.split([' ', '@']).next()).collect();
    let mut ld = Command::new("ld");
    ld.args(["-r", "--gc-sections", "-u", "rust_eh_personality", "--strip-debug", "--force-group-allocation", "-o"])
        .arg(object);
    run(ld.args(exports.iter().flat_map(|name| ["-u", name])).arg("--whole-archive").arg(archive));
    let mut objcopy = Command::new("objcopy");
    objcopy.args(["--strip-unneeded", "--remove-section=.llvm*"]);
    run(objcopy.args(exports.iter().flat_map(|name| ["--keep-global-symbol", name])).arg(object));
}

fn run(command: &mut Command) -> String {
    let program = command.get_program().display().to_string();
    let output =
        command.stderr(Stdio::inherit()).output().unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    assert!(output.status.success(), "{program} failed while building the runtime");
    String::from_utf8_lossy(&output.stdout).into_owned()
}
