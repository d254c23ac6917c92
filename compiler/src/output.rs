//! Writing results so that a failed or interrupted build leaves no partial file.

use crate::failure::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::{fs, io};

/// The files and folders to remove if the compiler ends now.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Writes to standard error. If that is closed, there is nobody to tell.
pub fn show(text: &str) {
    io::stderr().write_all(text.as_bytes()).ok();
}

pub fn write_to_stdout(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {error}").into())
        }
        _ => Ok(()),
    }
}

/// Replaces the file at `path` whole, or not at all. The path `-` is standard output.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if path == Path::new("-") {
        return write_to_stdout(bytes);
    }
    let result = if is_replaceable(path) { replace(path, bytes) } else { fs::write(path, bytes) };
    Ok(result.map_err(|error| format!("cannot write '{}': {error}", path.display()))?)
}

/// False for `/dev/null`, a pipe or a link, which are written through.
fn is_replaceable(path: &Path) -> bool {
    !fs::symlink_metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // While this is held, a signal waits.
    let _unfinished = unfinished();
    let mut builder = tempfile::Builder::new();
    let builder = builder.prefix(".ferry").permissions(fs::Permissions::from_mode(0o666));
    let create = builder.tempfile_in(path.parent().unwrap_or(Path::new("")));
    // The error's own text would name the temporary file.
    let mut file = create.map_err(|error| io::Error::from(error.kind()))?;
    file.as_file_mut().write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// Runs `make`, which writes `path` bit by bit. The file is removed unless that succeeds.
pub fn made_by(path: &Path, make: impl FnOnce() -> Result<()>) -> Result<()> {
    unfinished().extend(is_replaceable(path).then(|| path.to_owned()));
    make()?;
    unfinished().retain(|other| other != path);
    Ok(())
}

/// A new folder that is removed when the compiler ends.
pub fn temporary_folder_in(parent: &Path) -> Result<PathBuf> {
    let mut unfinished = unfinished();
    let folder = tempfile::Builder::new().prefix("ferry").tempdir_in(parent);
    let folder = folder.map_err(|error| format!("cannot make a temporary folder: {error}"))?.keep();
    unfinished.push(folder.clone());
    Ok(folder)
}

pub fn temporary_folder() -> Result<PathBuf> {
    temporary_folder_in(&std::env::temp_dir())
}

pub fn remove_unfinished() {
    remove_all(&mut UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner));
}

fn remove_all(paths: &mut Vec<PathBuf>) {
    for path in paths.drain(..) {
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).ok();
    }
}

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    static WATCH: Once = Once::new();
    WATCH.call_once(clean_up_on_signals);
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn clean_up_on_signals() {
    let fatal = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal));
    let Ok(mut signals) = signal_hook::iterator::Signals::new(fatal) else { return };
    let watcher = std::thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            let mut unfinished = UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner);
            remove_all(&mut unfinished);
            signal_hook::low_level::emulate_default_handler(signal).ok();
        }
    });
    drop(watcher);
}

/// As under `nohup`.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: with no new action, `sigaction` only fills in `current`, for which all zeros are a valid value.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}
