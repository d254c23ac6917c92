//! Which warnings are on, and which of those are errors.

use rustc_hash::FxHashMap;

/// A group of warnings, which `-WNAME` and `-Wno-NAME` control. Whoever reports them declares it as a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Warning {
    pub name: &'static str,
    pub level: WarningLevel,
}

/// What turns a group on, apart from its own name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WarningLevel {
    /// On by default, even in system headers.
    Always,
    Default,
    /// `-Wall`
    All,
    /// `-Wextra`
    Extra,
    /// `-pedantic`
    Pedantic,
    /// Nothing but its name.
    Named,
}

impl Warning {
    pub const fn new(name: &'static str, level: WarningLevel) -> Warning {
        Warning { name, level }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Ignore,
    Warn,
    Refuse,
}

/// The effect of the `-W` options, and of `#pragma GCC diagnostic`, at one place.
#[derive(Clone, Debug, Default)]
pub struct WarningOptions {
    /// `-w`
    pub silent: bool,
    all_are_errors: bool,
    enabled: FxHashMap<String, bool>,
    errors: FxHashMap<String, bool>,
}

impl WarningOptions {
    /// Applies the option `-W{option}`, such as `all`, `no-unused` or `error=format`.
    pub fn apply(&mut self, option: &str) {
        let (option, on) = option.strip_prefix("no-").map_or((option, true), |rest| (rest, false));
        if option == "error" {
            self.all_are_errors = on;
        } else if let Some(name) = option.strip_prefix("error=").or_else(|| option.strip_prefix("error-")) {
            self.errors.insert(name.to_owned(), on);
            if on {
                self.enabled.insert(name.to_owned(), true);
            }
        } else {
            let (name, level) = option.split_once('=').unwrap_or((option, ""));
            self.enabled.insert(name.to_owned(), on && level != "0");
        }
    }

    pub(crate) fn verdict(&self, warning: Warning) -> Verdict {
        // `-Wunused` stands for `-Wunused-variable` and its kin, and so on.
        let family = warning.name.split('-').next().unwrap_or(warning.name);
        let umbrella = match warning.level {
            WarningLevel::Always | WarningLevel::Default | WarningLevel::Named => "",
            WarningLevel::All => "all",
            WarningLevel::Extra => "extra",
            WarningLevel::Pedantic => "pedantic",
        };
        let by_family = self.enabled.get(family).filter(|&&on| !on || warning.level <= WarningLevel::All);
        let enabled = self.enabled.get(warning.name).or(by_family).or(self.enabled.get(umbrella));
        if self.silent || !enabled.copied().unwrap_or(warning.level <= WarningLevel::Default) {
            return Verdict::Ignore;
        }
        let is_error = [warning.name, family, umbrella].iter().find_map(|&name| self.errors.get(name));
        if is_error.copied().unwrap_or(self.all_are_errors) { Verdict::Refuse } else { Verdict::Warn }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(options: &[&str]) -> Verdict {
        let mut warnings = WarningOptions::default();
        options.iter().for_each(|option| warnings.apply(option));
        warnings.verdict(Warning::new("unused-variable", WarningLevel::All))
    }

    #[test]
    fn the_most_specific_option_wins() {
        assert_eq!(verdict(&[]), Verdict::Ignore);
        assert_eq!(verdict(&["error"]), Verdict::Ignore);
        assert_eq!(verdict(&["all"]), Verdict::Warn);
        assert_eq!(verdict(&["no-unused", "all"]), Verdict::Ignore);
        assert_eq!(verdict(&["unused-variable", "no-unused"]), Verdict::Warn);
        assert_eq!(verdict(&["all", "error"]), Verdict::Refuse);
        assert_eq!(verdict(&["all", "no-error=unused-variable", "error"]), Verdict::Warn);
        assert_eq!(verdict(&["error=unused-variable"]), Verdict::Refuse);
    }
}
