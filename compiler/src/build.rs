//! Takes each input as far as the goal asks, all of them at once, and then links or writes the results.

use crate::failure::{self, Failure, Result};
use crate::options::{Goal, Input, Options, Source, UNUSED_INPUT};
use crate::translate::{Translation, translate};
use crate::{link, output};
use ferry_source::{Diagnostics, Place};
use rayon::prelude::*;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn build(options: &Options) -> Result<()> {
    let sources: Vec<&Source> = options.inputs.iter().filter_map(Input::as_source).collect();
    check_files(&sources, options)?;
    let results: Vec<_> = sources.par_iter().with_max_len(1).map(|source| translate_alone(source, options)).collect();

    // As with separate commands, one file's errors do not hold back another's output.
    let mut outcome = Ok(());
    let mut objects = Vec::new();
    for (source, (messages, result)) in sources.iter().zip(results) {
        output::show(&messages);
        match result.and_then(|translation| deliver(source, translation, options)) {
            Ok(object) => objects.extend(object),
            Err(failure) => outcome = Err(failure),
        }
    }
    outcome?;
    match options.goal {
        Goal::Link => link::link(&objects, &options.linked_file(), options),
        Goal::Run => run(&objects, options),
        _ => Ok(()),
    }
}

fn check_files(sources: &[&Source], options: &Options) -> Result<()> {
    if options.inputs.is_empty() || (sources.is_empty() && !options.goal.links()) {
        return Err("no input files".into());
    }
    if options.output.is_some() && sources.len() > 1 && !options.goal.links() {
        return Err("'-o' names one file, but each of these inputs gives its own".into());
    }
    let identity =
        |path: &Path| path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()));
    let output = options.output.as_deref().and_then(identity);
    let mut unused = Vec::new();
    for path in options.inputs.iter().filter_map(Input::path) {
        if output.is_some() && identity(path) == output {
            return Err(format!("the output would overwrite the input '{}'", path.display()).into());
        }
    }
    for input in &options.inputs {
        let Input::Object(path) = input else { continue };
        path.metadata().map_err(|error| format!("cannot read '{}': {error}", path.display()))?;
        if !options.goal.links() {
            unused.push((UNUSED_INPUT, format!("'{}' is not used, as nothing is linked", path.display())));
        }
    }
    failure::warn(options, &unused)
}

/// Translates one source, and returns the text of its diagnostics too.
fn translate_alone(source: &Source, options: &Options) -> (String, Result<Translation>) {
    let mut diagnostics = Diagnostics::new(options.diagnostics.clone());
    let mut result = failure::catch_panic(|| translate(source, options, &mut diagnostics));
    if let Err(Failure::Message(message)) = &result {
        diagnostics.error(Place::Nowhere, message);
        result = Err(Failure::Reported);
    }
    let mut messages = diagnostics.take_output();
    if let Err(Failure::Internal) = result {
        messages += &format!("ferrycc: note: the internal error came while compiling '{}'\n", source.name());
    }
    (messages, result)
}

/// Writes what was made of `source`, or returns it if it is to be linked.
fn deliver(source: &Source, translation: Translation, options: &Options) -> Result<Option<Vec<u8>>> {
    if let Some(rule) = translation.make_rule {
        output::write(&options.make_rule_file(source), &rule)?;
    }
    if options.goal.links() {
        return Ok(Some(translation.bytes));
    }
    options.translated_file(source).map_or(Ok(()), |path| output::write(&path, &translation.bytes))?;
    Ok(None)
}

/// Links a temporary program and becomes it, so that its signals and exit status need no passing on.
fn run(objects: &[Vec<u8>], options: &Options) -> Result<()> {
    let name =
        options.inputs.iter().find_map(Input::path).and_then(Path::file_stem).map_or("a.out".into(), PathBuf::from);
    let path = output::temporary_folder()?.join(&name);
    link::link(objects, &path, options)?;
    let program = std::fs::File::open(&path).map_err(|error| format!("cannot open the program: {error}"))?;
    output::remove_unfinished();
    let mut command = Command::new(format!("/proc/self/fd/{}", program.as_raw_fd()));
    let error = command.arg0(name).args(&options.program_arguments).exec();
    Err(format!("cannot run the program: {error}").into())
}
