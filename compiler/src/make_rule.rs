//! The rule for `make` that says which headers an object depends on (`-M` and its kin).

use crate::options::{Goal, Options, Source};
use ferry_preprocessor::Dependency;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub fn render(source: &Source, headers: &[Dependency], options: &Options) -> Vec<u8> {
    let settings = &options.make_rule;
    let mut rule = match &options.output {
        _ if !settings.targets.is_empty() => settings.targets.join(&b' '),
        Some(output) if !matches!(options.goal, Goal::Preprocess | Goal::MakeRule) => escape(output),
        _ => escape(&source.local_file("o")),
    };
    rule.push(b':');
    if !source.is_stdin() {
        rule.push(b' ');
        rule.extend(escape(source.path()));
    }
    let listed = headers.iter().filter(|header| !(header.is_system && settings.omits_system_headers));
    let listed: Vec<_> = listed.map(|header| escape(header.path.strip_prefix(".").unwrap_or(&header.path))).collect();
    rule.extend(listed.iter().flat_map(|header| [b" \\\n ", &header[..]].concat()));
    rule.push(b'\n');
    if settings.adds_phony_targets {
        rule.extend(listed.iter().flat_map(|header| [&header[..], b":\n"].concat()));
    }
    rule
}

/// A path as one word of a makefile.
pub fn escape(path: &Path) -> Vec<u8> {
    let mut word = Vec::new();
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b'$' => word.push(b'$'),
            b' ' | b'\t' | b'#' | b':' | b'\n' => {
                // Backslashes are literal, except before a character that one would escape.
                let backslashes = word.iter().rev().take_while(|&&byte| byte == b'\\').count();
                word.extend(std::iter::repeat_n(b'\\', backslashes + 1));
            }
            _ => {}
        }
        word.push(byte);
    }
    word
}
