//! The inputs, and the names of the files that are made from them.

use super::{Goal, Options, Stage};
use crate::failure::Result;
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub enum Input {
    Source(Source),
    /// Any other file, which is the linker's.
    Object(PathBuf),
    /// What follows `-l`.
    Library(String),
    LinkerArgument(String),
}

#[derive(Debug)]
pub struct Source {
    pub path: String,
    pub language: Language,
    /// The contents, for a source that is part of the compiler.
    pub text: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    PreprocessedC,
    Assembly,
    AssemblyWithMacros,
    /// What `--emit=front-ir` writes.
    Ir,
}

const OTHER_LANGUAGES: &[&str] = &[
    "C", "cc", "cpp", "cxx", "c++", "cu", "m", "mm", "f", "for", "f90", "f95", "f03", "f08", "F", "F90", "F95", "F03",
    "F08",
];

impl Input {
    pub fn as_source(&self) -> Option<&Source> {
        if let Input::Source(source) = self { Some(source) } else { None }
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Input::Source(source) => Some(source.path()),
            Input::Object(path) => Some(path),
            Input::Library(_) | Input::LinkerArgument(_) => None,
        }
    }
}

impl Source {
    pub fn path(&self) -> &Path {
        Path::new(&self.path)
    }

    pub fn is_stdin(&self) -> bool {
        self.path == "-"
    }

    pub fn name(&self) -> &str {
        if self.is_stdin() { "<stdin>" } else { &self.path }
    }

    /// The file in the current folder that is named after this one.
    pub fn local_file(&self, extension: &str) -> PathBuf {
        Path::new(self.path().file_name().unwrap_or_default()).with_extension(extension)
    }
}

impl Options {
    pub(super) fn add_file(&mut self, path: &str) -> Result<()> {
        let language = match (self.language, Path::new(path).extension().and_then(|extension| extension.to_str())) {
            (Some(language), _) => language,
            (_, Some("c" | "h")) => Language::C,
            (_, Some("i")) => Language::PreprocessedC,
            (_, Some("ir")) => Language::Ir,
            (_, Some("s")) => Language::Assembly,
            (_, Some("S" | "sx")) => Language::AssemblyWithMacros,
            (_, Some(extension)) if OTHER_LANGUAGES.contains(&extension) => {
                return Err(format!("'{path}' is not C; compile it with another compiler, and link its object").into());
            }
            _ if path == "-" => Language::C,
            _ => {
                self.inputs.push(Input::Object(path.into()));
                return Ok(());
            }
        };
        self.inputs.push(Input::Source(Source { path: path.to_owned(), language, text: None }));
        Ok(())
    }

    pub fn linked_file(&self) -> PathBuf {
        self.output.clone().unwrap_or("a.out".into())
    }

    /// Where the translation of `source` goes, if it is wanted for itself.
    pub fn translated_file(&self, source: &Source) -> Option<PathBuf> {
        let default = match self.goal {
            Goal::MakeRule | Goal::CheckSyntax | Goal::Run | Goal::Link => return None,
            Goal::Preprocess => "-".into(),
            Goal::Emit(Stage::FrontIr | Stage::Ir) => source.local_file("ir"),
            Goal::Emit(Stage::Clif) => source.local_file("clif"),
            Goal::Emit(Stage::Ptx) => source.local_file("ptx"),
            Goal::Compile => source.local_file("o"),
        };
        Some(self.output.clone().unwrap_or(default))
    }

    pub fn make_rule_file(&self, source: &Source) -> PathBuf {
        self.make_rule.file.clone().unwrap_or_else(|| match (&self.output, self.goal) {
            (output, Goal::MakeRule) => output.clone().unwrap_or("-".into()),
            (Some(output), _) => output.with_extension("d"),
            (None, _) => source.local_file("d"),
        })
    }
}
