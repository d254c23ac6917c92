//! `ferrycc`: the compiler driver.
//!
//! [`options`] reads the command line, [`build`] decides what to make of each input, [`pipeline`] compiles one
//! translation unit, and [`link`] joins the objects.

mod build;
mod device_library;
mod failure;
mod images;
mod link;
mod make_rule;
mod messages;
mod options;
mod output;
mod pipeline;
mod queries;
mod runtime;
mod tool;
mod translate;

use failure::{Failure, Result};
use ferry_source::{Diagnostic, Diagnostics, Place};
use options::Options;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Room for the deepest nesting that the front end accepts. Only the pages that are used cost memory.
const STACK_SIZE: usize = 256 << 20;
/// One file seldom keeps more busy, and `make -j` starts a compiler for each core.
const MOST_THREADS: usize = 16;

fn main() -> ExitCode {
    failure::report_panics_as_internal_errors();
    let mut options = Options::default();
    let result = options.parse_command_line().and_then(|()| failure::catch_panic(|| run(&options)));
    output::remove_unfinished();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Reported) => ExitCode::FAILURE,
        Err(Failure::Internal) => ExitCode::from(4),
        Err(Failure::Message(message)) => {
            let diagnostics = Diagnostics::new(options.diagnostics);
            diagnostics.report(Diagnostic::error(Place::Nowhere, message));
            output::show(&diagnostics.take_output());
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    failure::warn(options, &options.complaints)?;
    if let Some(query) = &options.query {
        return output::write_to_stdout(queries::answer(query, options)?.as_bytes());
    }
    if options.verbose {
        output::show(&queries::configuration(options));
        if options.inputs.is_empty() {
            return Ok(());
        }
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    // Zero leaves the choice to rayon, which reads this variable.
    let threads = if std::env::var_os("RAYON_NUM_THREADS").is_some() { 0 } else { cores.min(MOST_THREADS) };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build();
    let pool = pool.map_err(|error| format!("cannot start threads: {error}"))?;
    pool.install(|| build::build(options))
}
