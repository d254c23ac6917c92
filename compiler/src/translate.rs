//! Reads one source file and sends it to the preprocessor, the assembler or the compiler.

use crate::failure::{self, Failure, Result};
use crate::options::{Goal, Language, Options, Source};
use crate::{make_rule, pipeline, tool};
use ferry_ir::Module;
use ferry_preprocessor::{TextForm, preprocess, preprocess_to_text, read_source};
use ferry_source::{Diagnostics, Place};
use std::fs::File;

pub struct Translation {
    /// An object, or the text that the goal asks for.
    pub bytes: Vec<u8>,
    pub make_rule: Option<Vec<u8>>,
}

pub fn translate(source: &Source, options: &Options, diagnostics: &mut Diagnostics) -> Result<Translation> {
    let text = read(source).map_err(|error| format!("cannot read '{}': {error}", source.name()))?;
    let (name, preprocessing) = (source.name(), options.for_preprocessor(source.language)?);
    let (bytes, dependencies) = match (source.language, options.goal) {
        (_, Goal::Preprocess | Goal::MakeRule) => {
            preprocess_to_text(name, text, options.text_form(), &preprocessing, diagnostics)
        }
        (Language::Assembly | Language::AssemblyWithMacros, Goal::Emit(_)) => {
            return Err(format!("--emit needs C, but '{name}' is assembly").into());
        }
        (Language::Assembly, _) => {
            (tool::assemble(source.path(), source.is_stdin().then_some(&text), options)?, Vec::new())
        }
        (Language::AssemblyWithMacros, _) => {
            let (text, headers) =
                preprocess_to_text(name, text, TextForm::WithLineMarkers, &preprocessing, diagnostics);
            failure::check(diagnostics)?;
            (tool::assemble(source.path(), Some(&text), options)?, headers)
        }
        (Language::Ir, _) => {
            (pipeline::compile_module(parse_ir(name, &text, diagnostics)?, options, diagnostics)?, Vec::new())
        }
        (Language::C | Language::PreprocessedC, _) => {
            let mut unit = preprocess(name, text, &preprocessing, diagnostics);
            let headers = std::mem::take(&mut unit.dependencies);
            (pipeline::compile(unit, options, diagnostics)?, headers)
        }
    };
    failure::check(diagnostics)?;
    let make_rule = options.make_rule.wanted.then(|| make_rule::render(source, &dependencies, options));
    Ok(Translation { bytes, make_rule })
}

fn parse_ir(name: &str, text: &[u8], diagnostics: &Diagnostics) -> Result<Module> {
    let module = ferry_ir::text::parse(&String::from_utf8_lossy(text)).map_err(|error| {
        diagnostics.error(Place::line(name, error.line, 0), error.message);
        Failure::Reported
    })?;
    ferry_ir::verify(&module).map_err(|error| format!("{name}: {error}"))?;
    Ok(module)
}

fn read(source: &Source) -> std::io::Result<Vec<u8>> {
    if let Some(text) = source.text {
        return Ok(text.into());
    }
    if source.is_stdin() {
        return read_source(std::io::stdin(), 0);
    }
    let file = File::open(source.path())?;
    read_source(&file, file.metadata()?.len())
}
