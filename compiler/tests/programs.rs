//! Runs `testsuite/programs` with the compiler that cargo has just built.

fn main() -> std::process::ExitCode {
    ferry_testsuite::run(
        env!("CARGO_BIN_EXE_ferrycc").as_ref(),
        concat!(env!("CARGO_MANIFEST_DIR"), "/../testsuite").as_ref(),
    )
}
