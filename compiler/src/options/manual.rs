//! `--help`, the man page and the shells' completions, all made from the table of options.

use super::table::{Effect, OPTIONS, Row};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manual {
    Help,
    ManPage,
    Bash,
    Zsh,
    Fish,
}

impl Manual {
    pub fn text(self) -> String {
        match self {
            Manual::Help => help(),
            Manual::ManPage => man_page(),
            Manual::Bash => bash(),
            Manual::Zsh => zsh(),
            Manual::Fish => fish(),
        }
    }
}

impl Row {
    fn name(&self) -> &'static str {
        self.names.split_ascii_whitespace().next().unwrap_or_default()
    }

    /// What follows the name: a space if the value may be the next word, and the value's own name.
    fn value(&self) -> (&'static str, &'static str) {
        match self.effect {
            Effect::Joined(value, _) => ("", value),
            Effect::Value(value, _) => (" ", value),
            _ => ("", ""),
        }
    }
}

/// The rows that have a description, under their headings.
fn sections() -> impl Iterator<Item = (&'static str, Vec<&'static Row>)> {
    let described = |rows: &'static [Row]| rows.iter().filter(|row| !row.help.is_empty()).collect::<Vec<_>>();
    OPTIONS.iter().map(move |&(heading, rows)| (heading, described(rows))).filter(|(_, rows)| !rows.is_empty())
}

fn rows() -> impl Iterator<Item = &'static Row> {
    sections().flat_map(|(_, rows)| rows)
}

fn help() -> String {
    let mut text = "Usage: ferrycc [OPTION]... FILE... [-- ARGUMENT...]\n".to_owned();
    for (heading, rows) in sections() {
        text += &format!("\n{heading}:\n");
        for row in rows {
            let (space, value) = row.value();
            text += &format!("  {:26} {}\n", [row.name(), space, value].concat(), row.help);
        }
    }
    text + "\nMost other options of GCC, and the offloading options of Clang and nvc, are taken too."
}

fn man_page() -> String {
    let escape = |text: &str| text.replace('-', r"\-");
    let mut options = String::new();
    for (heading, rows) in sections() {
        options += &format!(".SS {heading}\n");
        for row in rows {
            let (space, value) = row.value();
            options += &format!(".TP\n\\fB{}\\fR{space}\\fI{value}\\fR\n{}.\n", escape(row.name()), escape(row.help));
        }
    }
    let page = include_str!("ferrycc.1.in").replace("@VERSION@", env!("CARGO_PKG_VERSION"));
    page.replace("@OPTIONS@\n", &options).trim_end().to_owned()
}

/// With no match, the shell offers files.
fn bash() -> String {
    let names = rows().map(Row::name).collect::<Vec<_>>().join(" ");
    format!(
        "_ferrycc() {{\n    COMPREPLY=()\n    [[ $2 == -* ]] && mapfile -t COMPREPLY < <(compgen -W '{names}' -- \"$2\")\n    \
         [[ ${{COMPREPLY[0]-}} != *[=,] ]] || compopt -o nospace\n}}\ncomplete -o default -F _ferrycc ferrycc"
    )
}

fn zsh() -> String {
    let specification = |row: &Row| {
        let help = row.help.replace('\'', r"'\''").replace(':', r"\:");
        let (joining, argument) = match row.value() {
            (_, "") => ("", ""),
            ("", _) => ("-", ": : "),
            (_, "DIR") => ("+", ":folder:_files -/"),
            (_, "FILE") => ("+", ":file:_files"),
            _ => ("+", ": : "),
        };
        format!("  '*{}{joining}[{help}]{argument}' \\\n", row.name())
    };
    format!("#compdef ferrycc\n_arguments \\\n{}  '*:file:_files'", rows().map(specification).collect::<String>())
}

fn fish() -> String {
    let command = |row: &Row| {
        let (style, name) = row.name().strip_prefix("--").map_or(("-o", &row.name()[1..]), |name| ("-l", name));
        let takes_value = if row.value().1.is_empty() { "" } else { " -r" };
        let (name, help) = (name.trim_end_matches('='), row.help.replace('\'', r"\'"));
        format!("complete -c ferrycc {style} '{name}'{takes_value} -d '{help}'")
    };
    rows().map(command).collect::<Vec<_>>().join("\n")
}
