//! Runs the two programs that ferrycc calls: `ld` and `as`.

use crate::failure::{Failure, Result};
use crate::options::Options;
use crate::output;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The program `name` in a `-B` folder, or else its bare name, for the search path.
pub fn locate(name: &str, options: &Options) -> PathBuf {
    options.link.tool_folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file()).unwrap_or(name.into())
}

pub fn run(command: &mut Command, options: &Options) -> Result<()> {
    let program = command.get_program().display().to_string();
    if options.verbose {
        // Build systems read the libraries off this line, and expect no needless quotes.
        let words = std::iter::once(command.get_program()).chain(command.get_args()).map(|word| word.to_string_lossy());
        let quoted = words.map(|word| if word.contains(' ') { format!(" \"{word}\"") } else { format!(" {word}") });
        output::show(&(quoted.collect::<String>() + "\n"));
    }
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Failure::Message(format!("{program} failed ({status})"))),
        Err(error) => Err(Failure::Message(format!("cannot run '{program}': {error}; Ferry needs binutils"))),
    }
}

/// Assembles a file, or `text` in its place if that is given, and returns the object.
pub fn assemble(path: &Path, text: Option<&[u8]>, options: &Options) -> Result<Vec<u8>> {
    let folder = output::temporary_folder()?;
    let (copy, object) = (folder.join("input.s"), folder.join("output.o"));
    if let Some(text) = text {
        output::write(&copy, text)?;
    }
    let mut command = Command::new(locate("as", options));
    command.arg("--64").args(options.debug.then_some("--gdwarf-5")).args(&options.assembler_arguments);
    command.arg(format!("--debug-prefix-map={}=.", folder.display()));
    command.args(options.debug_prefixes.0.iter().map(|(old, new)| format!("--debug-prefix-map={old}={new}")));
    for folder in &options.search.user {
        command.arg("-I").arg(folder);
    }
    run(command.arg("-o").arg(&object).arg(if text.is_some() { &copy } else { path }), options)?;
    Ok(std::fs::read(object).map_err(|error| format!("cannot read what 'as' wrote: {error}"))?)
}
