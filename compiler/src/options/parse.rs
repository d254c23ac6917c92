//! Reads the command line by the table of options.

use super::table::{Effect, OPTIONS, Row};
use super::{Goal, Options, UNKEPT_OPTION};
use crate::failure::Result;
use ferry_source::did_you_mean;
use std::io::IsTerminal;

/// Response files that name one another more deeply than this are taken to be a cycle.
const RESPONSE_FILE_DEPTH: usize = 32;

impl Options {
    pub fn parse_command_line(&mut self) -> Result<()> {
        let is_plain = std::env::var_os("NO_COLOR").is_some() || std::env::var("TERM").is_ok_and(|term| term == "dumb");
        self.diagnostics.colour = std::io::stderr().is_terminal() && !is_plain;
        let mut given = std::env::args_os().skip(1);
        let mut words = Vec::new();
        for word in given.by_ref().take_while(|word| word != "--") {
            let word = word.into_string().map_err(|word| format!("the argument '{}' is not UTF-8", word.display()))?;
            expand_response_files(word, 0, &mut words)?;
        }
        self.program_arguments = given.collect();
        self.parse(words.iter().map(String::as_str))?;
        if self.goal != Goal::Run && !self.program_arguments.is_empty() {
            return Err("the arguments after '--' are for the program, and need '--run'".into());
        }
        Ok(())
    }

    pub(super) fn parse<'a>(&mut self, mut words: impl Iterator<Item = &'a str>) -> Result<()> {
        while let Some(word) = words.next() {
            if word.starts_with('-') && word != "-" { self.option(word, &mut words)? } else { self.add_file(word)? }
        }
        Ok(())
    }

    fn option<'a>(&mut self, word: &'a str, rest: &mut impl Iterator<Item = &'a str>) -> Result<()> {
        // GCC takes these with one dash or two.
        let word = if word.starts_with("--print-") || word.starts_with("--std=") { &word[1..] } else { word };
        let positive = ["-f", "-m", "-g"]
            .iter()
            .find_map(|start| Some(format!("{start}{}", word.strip_prefix(start)?.strip_prefix("no-")?)));
        if let Some((row, length)) = find(word) {
            return self.apply(row, word, &word[length..], rest);
        }
        match positive.as_deref().and_then(find).map(|(row, _)| &row.effect) {
            Some(Effect::Switch(set)) => set(self, false),
            Some(Effect::Harmless | Effect::Unkept(_) | Effect::Refused(_)) => {}
            _ => return Err(unknown(word).into()),
        }
        Ok(())
    }

    fn apply<'a>(
        &mut self,
        row: &Row,
        word: &str,
        joined: &'a str,
        rest: &mut impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        let explain = |reason| format!("'{word}': {reason}");
        let missing = || format!("'{word}' needs a value");
        match row.effect {
            Effect::Flag(set) => set(self),
            Effect::Switch(set) => set(self, true),
            Effect::Joined(_, set) => set(self, joined).map_err(explain)?,
            Effect::Value(_, set) => {
                let joined = if word.starts_with("--") { joined.strip_prefix('=').unwrap_or(joined) } else { joined };
                let value = if joined.is_empty() && !word.ends_with('=') { rest.next() } else { Some(joined) };
                set(self, value.ok_or_else(missing)?).map_err(explain)?;
            }
            Effect::SkipsNext => _ = rest.next().ok_or_else(missing)?,
            Effect::Harmless => {}
            Effect::Unkept(reason) => {
                self.complaints.push((UNKEPT_OPTION, format!("'{word}' has no effect: {reason}")))
            }
            Effect::Refused(reason) => return Err(format!("'{word}' is not supported: {reason}").into()),
        }
        Ok(())
    }
}

/// The row with the longest name that fits `word`, and that name's length.
fn find(word: &str) -> Option<(&'static Row, usize)> {
    let fits = |(row, name): (&'static Row, &str)| {
        let takes_rest = name.ends_with('*') || matches!(row.effect, Effect::Joined(..) | Effect::Value(..));
        let name = name.strip_suffix('*').unwrap_or(name);
        (word == name || (takes_rest && word.starts_with(name))).then_some((row, name.len()))
    };
    names().filter_map(fits).max_by_key(|&(_, length)| length)
}

fn names() -> impl Iterator<Item = (&'static Row, &'static str)> {
    OPTIONS
        .iter()
        .flat_map(|(_, rows)| *rows)
        .flat_map(|row| row.names.split_ascii_whitespace().map(move |name| (row, name)))
}

fn unknown(word: &str) -> String {
    let stem = word.split_inclusive('=').next().unwrap_or(word);
    match did_you_mean(stem, names().map(|(_, name)| name).filter(|name| !name.ends_with('*'))) {
        Some(guess) => format!("unknown option '{word}'; did you mean '{guess}'?"),
        None => format!("unknown option '{word}'"),
    }
}

/// Adds `word` to `words`, or if it is `@FILE`, the words in that file.
fn expand_response_files(word: String, depth: usize, words: &mut Vec<String>) -> Result<()> {
    let Some(path) = word.strip_prefix('@') else {
        words.push(word);
        return Ok(());
    };
    if depth == RESPONSE_FILE_DEPTH {
        return Err(format!("the response file '{path}' includes itself").into());
    }
    let text = std::fs::read_to_string(path).map_err(|error| format!("cannot read '{path}': {error}"))?;
    let inner = shlex::split(&text.trim_start_matches('\u{feff}').replace('\r', ""));
    let inner = inner.ok_or_else(|| format!("the response file '{path}' has an unclosed quote"))?;
    inner.into_iter().try_for_each(|word| expand_response_files(word, depth + 1, words))
}
