//! Reads what a case expects from its comments: `// KEY: VALUE`, `// KEY(DEVICE): VALUE` or `// KEY@+N: VALUE`.

use regex_lite::Regex;

pub const DEVICES: [&str; 3] = ["host", "sim", "gpu"];

#[derive(Debug, Default)]
pub struct Expectations {
    pub flags: Vec<String>,
    pub levels: Vec<String>,
    /// Without this, the flags decide.
    pub devices: Option<Vec<String>>,
    /// Programs without which the case is skipped.
    pub tools: Vec<String>,
    pub skips_running: bool,
    pub seconds: u32,
    pub messages: Vec<Message>,
    pub patterns: Vec<Pattern>,
    /// One for each of [`DEVICES`].
    runs: [Run; 3],
}

/// How the program is run on one device, and how it should end.
#[derive(Debug, Default)]
pub struct Run {
    pub environment: Vec<(String, String)>,
    pub arguments: Vec<String>,
    /// If there are any, they are the whole output.
    pub stdout_lines: Vec<String>,
    pub stderr_parts: Vec<String>,
    pub status: Status,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Success,
    Code(i32),
    AnyFailure,
}

/// A diagnostic on a line of the case.
#[derive(Debug, PartialEq, Eq)]
pub struct Message {
    pub severity: String,
    pub line: usize,
    pub text: String,
}

#[derive(Debug)]
pub struct Pattern {
    /// As in `--emit=`.
    pub stage: String,
    pub regex: Regex,
    pub must_match: bool,
}

impl Expectations {
    /// `opener` starts a comment.
    pub fn parse(text: &str, opener: &str) -> Result<Expectations, String> {
        let syntax = format!(r"{opener} ([a-z][a-z-]*)(?:\(([a-z, ]+)\)|@([+-]\d+))?:(?: |$)");
        let syntax = Regex::new(&syntax).map_err(|error| error.to_string())?;
        let mut expectations = Expectations { levels: vec!["0".into(), "2".into()], seconds: 60, ..Default::default() };
        for (number, line) in (1_usize..).zip(text.lines()) {
            let found: Vec<_> = syntax.captures_iter(line).collect();
            let starts: Vec<_> = found.iter().filter_map(|parts| parts.get(0)).collect();
            for (index, parts) in found.iter().enumerate() {
                let end = starts.get(index + 1).map_or(line.len(), |next| next.start());
                let value = line[starts[index].end()..end].trim_end();
                let offset = parts.get(3).and_then(|offset| offset.as_str().parse().ok()).unwrap_or(0);
                let devices = parts.get(2).map(|devices| devices.as_str());
                let is_known = expectations.add(&parts[1], devices, value, number.saturating_add_signed(offset));
                if !is_known.map_err(|error| format!("line {number}: {error}"))? && looks_like_key(&parts[1]) {
                    return Err(format!("line {number}: '{}' is not a valid expectation", parts[0].trim_end()));
                }
            }
        }
        Ok(expectations)
    }

    pub fn run_on(&self, device: &str) -> &Run {
        &self.runs[DEVICES.iter().position(|&known| known == device).unwrap_or(0)]
    }

    pub fn has(&self, severity: &str) -> bool {
        self.messages.iter().any(|message| message.severity == severity)
    }

    /// Says whether `key` is an expectation.
    fn add(&mut self, key: &str, devices: Option<&str>, value: &str, line: usize) -> Result<bool, String> {
        match (key, devices) {
            ("flags", None) => self.flags.extend(words(value)?),
            ("levels", None) => self.levels = words(&value.replace("-O", "").replace(',', " "))?,
            ("devices", None) => self.devices = Some(device_list(value)?.into_iter().map(String::from).collect()),
            ("tools", None) => self.tools.extend(words(value)?),
            ("run", None) if value == "no" => self.skips_running = true,
            ("timeout", None) => self.seconds = value.parse().map_err(|_| "expected a number of seconds")?,
            ("error" | "warning" | "remark" | "note", None) => {
                self.messages.push(Message { severity: key.into(), line, text: value.into() });
            }
            _ if matches!(key.trim_end_matches("-not"), "front-ir" | "ir" | "clif" | "ptx") && devices.is_none() => {
                let regex = Regex::new(&format!("(?m){value}")).map_err(|error| error.to_string())?;
                let stage = key.trim_end_matches("-not").into();
                self.patterns.push(Pattern { stage, regex, must_match: !key.ends_with("-not") });
            }
            ("env" | "args" | "stdout" | "stderr" | "exit" | "fails", _) => {
                let devices = devices.map_or(Ok(DEVICES.to_vec()), device_list)?;
                for (_, run) in DEVICES.iter().zip(&mut self.runs).filter(|(device, _)| devices.contains(device)) {
                    run.add(key, value)?;
                }
            }
            _ => return Ok(false),
        }
        if self.levels.is_empty() { Err("expected a level".into()) } else { Ok(true) }
    }
}

impl Run {
    fn add(&mut self, key: &str, value: &str) -> Result<(), String> {
        match key {
            "env" => {
                for word in words(value)? {
                    let (name, value) = word.split_once('=').ok_or("expected NAME=VALUE")?;
                    self.environment.push((name.into(), value.into()));
                }
            }
            "args" => self.arguments.extend(words(value)?),
            "stdout" => self.stdout_lines.push(value.into()),
            "exit" => self.status = Status::Code(value.parse().map_err(|_| "expected an exit status")?),
            _ => self.stderr_parts.push(value.into()),
        }
        if key == "fails" && self.status == Status::Success {
            self.status = Status::AnyFailure;
        }
        Ok(())
    }
}

/// Prose may have a colon after its first word, but a misspelt expectation must not go unchecked.
fn looks_like_key(word: &str) -> bool {
    let keys = "flags levels devices timeout error warning remark stdout stderr exit fails args ir-not ptx-not";
    word == "run" || keys.split(' ').any(|key| strsim::osa_distance(key, word) <= 1)
}

fn words(value: &str) -> Result<Vec<String>, String> {
    shlex::split(value).ok_or_else(|| "a quote is not closed".into())
}

fn device_list(value: &str) -> Result<Vec<&'static str>, String> {
    let mut devices = Vec::new();
    for name in value.split([',', ' ']).filter(|name| !name.is_empty()) {
        match DEVICES.iter().find(|&&known| known == name) {
            Some(device) => devices.push(*device),
            None if name == "offload" => devices.extend(["sim", "gpu"]),
            None => return Err(format!("unknown device '{name}'")),
        }
    }
    if devices.is_empty() { Err("expected a device".into()) } else { Ok(devices) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_messages_and_runs() {
        let text = "// fails(offload): not present\n// error@+1: one\nint x; // warning: two // note: three\n";
        let expectations = Expectations::parse(text, "//").unwrap();
        let messages: Vec<_> = expectations.messages.iter().map(|m| (&*m.severity, m.line, &*m.text)).collect();
        assert_eq!(messages, [("error", 3, "one"), ("warning", 3, "two"), ("note", 3, "three")]);
        assert_eq!(expectations.run_on("host").status, Status::Success);
        assert_eq!(expectations.run_on("sim").status, Status::AnyFailure);
    }

    #[test]
    fn a_misspelt_expectation_is_not_passed_over() {
        assert!(Expectations::parse("// stdot: 1\n", "//").is_err());
        assert!(Expectations::parse("// devices: simulator\n", "//").is_err());
    }
}
