//! Runs a command in a known environment, with a time limit.

use std::ffi::OsStr;
use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};

/// The status with which `timeout` says that the time was up.
const TIMED_OUT: i32 = 124;
/// Of a longer output, a report shows only the start and the end.
const SHOWN_LINES: usize = 20;

#[derive(Debug, Default)]
pub struct Ending {
    /// Absent after a signal.
    pub code: Option<i32>,
    pub status: String,
    pub stdout: String,
    pub stderr: String,
}

/// `timeout` ends the program's children too, and does so even if the runner is gone by then.
pub fn command(program: impl AsRef<OsStr>, folder: &Path, seconds: u32) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--kill-after=5", &seconds.to_string()]).arg(program).current_dir(folder).stdin(Stdio::null());
    for (name, _) in std::env::vars_os() {
        if ["OMP_", "ACC_", "FERRY_DEVICE", "FERRY_CHECK"].iter().any(|start| name.to_string_lossy().starts_with(start))
        {
            command.env_remove(name);
        }
    }
    command
}

pub fn finish(command: &mut Command) -> Result<Ending, String> {
    let output = command.output().map_err(|error| format!("cannot run 'timeout': {error}"))?;
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let ending = Ending { code: output.status.code(), status: output.status.to_string(), stdout, stderr };
    if ending.code == Some(TIMED_OUT) { Err(format!("it ran out of time: {ending}")) } else { Ok(ending) }
}

pub fn succeed(command: &mut Command) -> Result<Ending, String> {
    finish(command).and_then(|ending| if ending.code == Some(0) { Ok(ending) } else { Err(ending.to_string()) })
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.status)?;
        for text in [&self.stdout, &self.stderr] {
            let mut lines: Vec<&str> = text.lines().collect();
            if lines.len() > 2 * SHOWN_LINES {
                lines.splice(SHOWN_LINES..lines.len() - SHOWN_LINES, ["…"]);
            }
            lines.iter().try_for_each(|line| write!(f, "\n  {line}"))?;
        }
        Ok(())
    }
}
