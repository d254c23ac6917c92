//! Runs the test programs without cargo, with any `ferrycc`.

use std::env::var_os;
use std::process::ExitCode;

fn main() -> ExitCode {
    let Some(compiler) = var_os("FERRYCC") else {
        eprintln!("usage: FERRYCC=COMPILER [FERRY_TESTSUITE=FOLDER] ferry-test [FILTER]");
        return ExitCode::FAILURE;
    };
    let testsuite = var_os("FERRY_TESTSUITE").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    ferry_testsuite::run(compiler.as_ref(), testsuite.as_ref())
}
