//! Compares what happened with what was expected.

use crate::expectations::{Expectations, Message, Pattern, Run, Status};
use crate::process::Ending;

pub type Verdict = Result<(), String>;

pub fn of_run(expected: &Run, ending: &Ending) -> Verdict {
    let is_right_status = match expected.status {
        Status::Success => ending.code == Some(0),
        Status::Code(code) => ending.code == Some(code),
        Status::AnyFailure => ending.code != Some(0),
    };
    if !is_right_status {
        return Err(format!("expected {:?}, got {ending}", expected.status));
    }
    if !expected.stdout_lines.is_empty() && !ending.stdout.lines().map(str::trim_end).eq(&expected.stdout_lines) {
        return Err(format!("expected the output\n  {}\ngot {ending}", expected.stdout_lines.join("\n  ")));
    }
    let missing = expected.stderr_parts.iter().find(|part| !ending.stderr.contains(*part));
    missing.map_or(Ok(()), |part| Err(format!("expected '{part}' on stderr, got {ending}")))
}

/// A case that lists any error or warning lists them all. Remarks and notes are only looked for.
pub fn of_compilation(expected: &Expectations, file: &str, with_remarks: bool, ending: &Ending) -> Verdict {
    if ending.code != Some(expected.has("error").into()) {
        return Err(format!("the compiler ended with {ending}"));
    }
    let mut reported: Vec<Message> = ending.stderr.lines().filter_map(|line| parse_message(line, file)).collect();
    for wanted in expected.messages.iter().filter(|message| with_remarks || message.severity != "remark") {
        let Message { severity, line, text } = wanted;
        let is_it =
            |message: &Message| (&message.severity, &message.line) == (severity, line) && message.text.contains(text);
        let index = reported.iter().position(is_it);
        reported.remove(index.ok_or_else(|| format!("line {line} has no {severity} with '{text}': {ending}"))?);
    }
    let is_strict = expected.has("error") || expected.has("warning");
    match reported.iter().find(|message| is_strict && matches!(&*message.severity, "error" | "warning")) {
        Some(Message { severity, line, .. }) => Err(format!("line {line} has an unexpected {severity}: {ending}")),
        None => Ok(()),
    }
}

/// `FILE:LINE[:COLUMN]: SEVERITY: TEXT`. The text keeps the place, so that a case can pin the column.
fn parse_message(text: &str, file: &str) -> Option<Message> {
    let (place, rest) = text.strip_prefix(file)?.strip_prefix(':')?.split_once(": ")?;
    let severity = rest.split_once(": ")?.0.trim_start_matches("fatal ");
    Some(Message { severity: severity.into(), line: place.split(':').next()?.parse().ok()?, text: text.into() })
}

pub fn of_text(pattern: &Pattern, text: &str) -> Verdict {
    match (pattern.regex.find(text), pattern.must_match) {
        (None, true) => Err(format!("nothing in the {} matches '{}'", pattern.stage, pattern.regex)),
        (Some(found), false) => {
            Err(format!("the {} has '{}', against '{}'", pattern.stage, found.as_str(), pattern.regex))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ending(code: i32, stdout: &str, stderr: &str) -> Ending {
        Ending { code: Some(code), stdout: stdout.into(), stderr: stderr.into(), ..Ending::default() }
    }

    #[test]
    fn a_run_must_meet_every_expectation() {
        let expected = Expectations::parse("// stdout: 1\n// fails: gone\n", "//").unwrap();
        let passes = |code, stdout, stderr| of_run(expected.run_on("host"), &ending(code, stdout, stderr)).is_ok();
        assert!(passes(1, "1\n", "it is gone"));
        assert!(!passes(0, "1\n", "gone") && !passes(1, "1\n2\n", "gone") && !passes(1, "1\n", ""));
    }

    #[test]
    fn errors_must_be_on_their_lines_and_no_others() {
        let expected = Expectations::parse("\nx // error: bad\n", "//").unwrap();
        let passes = |code, stderr| of_compilation(&expected, "t.c", true, &ending(code, "", stderr)).is_ok();
        assert!(passes(1, "t.c:2:1: error: very bad"));
        assert!(!passes(1, "t.c:1:1: error: bad") && !passes(4, "t.c:2:1: error: bad"));
        assert!(!passes(1, "t.c:2:1: error: bad\nt.c:3:1: warning: more"));
    }
}
