//! Where `libferry` and the simulator are.

use crate::failure::Result;
use crate::output;
use include_dir::{Dir, include_dir};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// `omp.h` and `openacc.h`.
pub static HEADERS: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/../runtime/include");

pub const SHARED_LIBRARY: &str = "libferry.so.1";
pub const STATIC_OBJECT: &str = "libferry.o";

/// What `build.rs` made.
struct BuiltRuntime {
    /// Where the libraries are; or, if they are embedded, a name that depends on their contents.
    folder: &'static str,
    files: &'static [(&'static str, &'static [u8])],
}

static BUILT: BuiltRuntime = include!(concat!(env!("OUT_DIR"), "/runtime.rs"));

/// The folder of the libraries, which are unpacked if this is their first use.
pub fn folder() -> Result<PathBuf> {
    let chosen = env::var_os("FERRY_RUNTIME_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = match chosen.or_else(installed) {
        Some(folder) => folder,
        None if BUILT.files.is_empty() => PathBuf::from(BUILT.folder),
        None => unpacked()?,
    };
    if !folder.join(SHARED_LIBRARY).exists() {
        return Err(format!("the runtime is missing: there is no {SHARED_LIBRARY} in '{}'", folder.display()).into());
    }
    Ok(std::path::absolute(&folder).unwrap_or(folder))
}

/// `PREFIX/lib/ferry`, if this program is `PREFIX/bin/ferrycc`.
fn installed() -> Option<PathBuf> {
    let folder = env::current_exe().ok()?.parent()?.parent()?.join("lib/ferry");
    folder.join(SHARED_LIBRARY).exists().then_some(folder)
}

/// Programs keep this path, so it is among the user's data rather than in a cache that may be purged.
fn unpacked() -> Result<PathBuf> {
    let data = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let data = data.or_else(|| Some(env::home_dir()?.join(".local/share")));
    let parent = data.ok_or("there is no home folder to unpack the runtime in; set XDG_DATA_HOME")?.join("ferry");
    let folder = parent.join(BUILT.folder);
    if folder.exists() {
        return Ok(folder);
    }
    let explain = |error| format!("cannot unpack the runtime in '{}': {error}; set XDG_DATA_HOME", parent.display());
    fs::create_dir_all(&parent).map_err(explain)?;
    let staging = output::temporary_folder_in(&parent)?;
    unpack(&staging).map_err(explain)?;
    // Another ferrycc may have got there first, with the same files.
    fs::rename(&staging, &folder).or_else(|error| if folder.exists() { Ok(()) } else { Err(explain(error)) })?;
    Ok(folder)
}

fn unpack(folder: &Path) -> io::Result<()> {
    for (name, contents) in BUILT.files {
        fs::write(folder.join(name), contents)?;
    }
    std::os::unix::fs::symlink(SHARED_LIBRARY, folder.join("libferry.so"))?;
    fs::set_permissions(folder, fs::Permissions::from_mode(0o755))
}
