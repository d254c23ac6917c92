//! What build systems ask a compiler about itself.

use crate::failure::Result;
use crate::link::System;
use crate::options::{Language, Options, Query};
use crate::{images, runtime, tool};
use ferry_preprocessor::IncludeDir;
use std::path::PathBuf;

pub const PRODUCER: &str = concat!("Ferry ", env!("CARGO_PKG_VERSION"));
pub const TARGET: &str = "x86_64-linux-gnu";

pub fn answer(query: &Query, options: &Options) -> Result<String> {
    let line = match query {
        Query::Manual(manual) => manual.text(),
        // Meson takes these words as the sign of a compiler with GCC's options.
        Query::Version => format!(
            "ferrycc (Ferry) {}\nIt takes the options of the Free Software Foundation's GCC, but is not GCC.",
            env!("CARGO_PKG_VERSION")
        ),
        Query::Images { with_text } => return images::show(options, *with_text),
        Query::Fixed(text) => (*text).to_owned(),
        Query::Sysroot => options.sysroot.display().to_string(),
        Query::Program(name) => tool::locate(name, options).display().to_string(),
        Query::RuntimeFolder => runtime::folder()?.display().to_string(),
        Query::File(name) if name.starts_with("libferry") => runtime::folder()?.join(name).display().to_string(),
        Query::File(name) => System::find(options).file(name).unwrap_or(name.into()).display().to_string(),
        Query::SearchDirs => {
            let install = std::env::current_exe().ok().and_then(|path| Some(path.parent()?.to_owned()));
            let (programs, libraries) = (joined(&options.link.tool_folders), joined(&System::find(options).folders));
            format!(
                "install: {}/\nprograms: ={programs}\nlibraries: ={libraries}",
                install.unwrap_or_default().display()
            )
        }
    };
    Ok(line + "\n")
}

fn joined(folders: &[PathBuf]) -> String {
    folders.iter().map(|folder| format!("{}/", folder.display())).collect::<Vec<_>>().join(":")
}

/// What `-v` shows first. CMake and Meson read the search path from these lines, and some scripts look for "gcc".
pub fn configuration(options: &Options) -> String {
    let mut text =
        format!("{PRODUCER}, for the options and the C of gcc version 8.1.0\nTarget: {TARGET}\nThread model: posix\n");
    let mut sources = options.inputs.iter().filter_map(|input| input.as_source());
    if sources.any(|source| source.language != Language::Assembly) {
        let (mut quoted, mut angled) = (String::new(), String::new());
        for dir in options.include_path() {
            match dir {
                IncludeDir::Quote(folder) => quoted += &format!(" {}\n", folder.display()),
                IncludeDir::User(folder) | IncludeDir::System(folder) => angled += &format!(" {}\n", folder.display()),
                IncludeDir::Embedded(_) => {}
            }
        }
        text += &format!("#include \"...\" search starts here:\n{quoted}");
        text += &format!("#include <...> search starts here:\n{angled}End of search list.\n");
    }
    text
}
