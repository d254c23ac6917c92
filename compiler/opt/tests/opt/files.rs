//! Optimises each module in `tests/files`, and checks what its comments expect.
//!
//! `; options: WORDS` takes `O0`, `interposable` and a target; the default is `-O2` for the host. `; has: TEXT` lines
//! must be found in that order in the function above them, and `; lacks: TEXT` nowhere in it.

use ferry_ir::text::function_to_string;
use ferry_opt::{Options, Target, optimise, tune_loops};

fn options(text: &str) -> Options {
    let mut options = Options { level: 2, verify: true, interposable: false, target: Target::Host };
    for word in text.lines().filter_map(|line| line.strip_prefix("; options:")).flat_map(str::split_whitespace) {
        match word {
            "O0" => options.level = 0,
            "interposable" => options.interposable = true,
            "analysis" => options.target = Target::Analysis,
            "gpu" => options.target = Target::Gpu,
            other => panic!("unknown option {other}"),
        }
    }
    options
}

#[test]
fn files_meet_their_expectations() {
    let mut faults = String::new();
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files")).unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let mut module = crate::parsed(&text);
        let options = options(&text);
        optimise(&mut module, &options).unwrap();
        if options.target == Target::Host {
            tune_loops(&mut module, &options).unwrap();
        }
        for (function, source) in module.functions.keys().zip(text.split("\nfunction ").skip(1)) {
            let printed = function_to_string(&module, function);
            let mut rest = printed.as_str();
            for line in source.lines() {
                let holds = match (line.strip_prefix("; has: "), line.strip_prefix("; lacks: ")) {
                    (Some(wanted), _) => rest.split_once(wanted).map(|(_, after)| rest = after).is_some(),
                    (_, Some(unwanted)) => !printed.contains(unwanted),
                    _ => true,
                };
                if !holds {
                    faults += &format!("{}: {line}\n{printed}", path.display());
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults}");
}
