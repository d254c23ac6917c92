//! The macros whose values the preprocessor works out at each use.

use crate::define::{Macro, MacroKind};
use crate::include::Search;
use crate::stream::{FENCE, Preprocessor};
use crate::substitute::push_escaped;
use crate::{Punct, Token, TokenKind, warnings};
use ferry_source::Diagnostic;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Builtin {
    File,
    FileName,
    BaseFile,
    Line,
    Counter,
    IncludeLevel,
    Clock(Clock),
    HasInclude(Search),
    HasFunction,
    HasAttribute,
    HasCAttribute,
    Pragma,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Clock {
    Date,
    Time,
    Timestamp,
}

const BUILTINS: &[(&str, Builtin)] = &[
    ("__FILE__", Builtin::File),
    ("__FILE_NAME__", Builtin::FileName),
    ("__BASE_FILE__", Builtin::BaseFile),
    ("__LINE__", Builtin::Line),
    ("__COUNTER__", Builtin::Counter),
    ("__INCLUDE_LEVEL__", Builtin::IncludeLevel),
    ("__DATE__", Builtin::Clock(Clock::Date)),
    ("__TIME__", Builtin::Clock(Clock::Time)),
    ("__TIMESTAMP__", Builtin::Clock(Clock::Timestamp)),
    ("__has_include", Builtin::HasInclude(Search::FromStart)),
    ("__has_include_next", Builtin::HasInclude(Search::AfterCurrent)),
    ("__has_builtin", Builtin::HasFunction),
    ("__has_attribute", Builtin::HasAttribute),
    ("__has_c_attribute", Builtin::HasCAttribute),
    ("_Pragma", Builtin::Pragma),
];

impl Preprocessor<'_> {
    pub fn define_builtins(&mut self) {
        for &(name, builtin) in BUILTINS {
            let name = Token { kind: TokenKind::Identifier, symbol: self.interner.intern(name), ..FENCE };
            self.set_macro(name.symbol, Some(Rc::new(Macro::without_body(name, MacroKind::Builtin(builtin)))));
        }
    }

    /// Replaces a built-in macro, and says whether it did.
    pub fn expand_builtin(&mut self, name: Token, builtin: Builtin) -> bool {
        let (options, sources) = (self.options, &self.diagnostics.sources);
        let number = |value: u32| (TokenKind::Number, value.to_string().into_bytes());
        let (kind, spelling) = match builtin {
            Builtin::Pragma => return self.pragma_operator(name),
            Builtin::File => string(&options.prefix_map.apply(sources.locate(name.span).file)),
            Builtin::FileName => string(sources.locate(name.span).file.rsplit('/').next().unwrap_or_default()),
            Builtin::BaseFile => string(&options.prefix_map.apply(sources.main_file_name())),
            Builtin::Line => number(sources.locate(name.span).line),
            Builtin::IncludeLevel => number(self.includers.len() as u32),
            Builtin::Counter => {
                self.counter += 1;
                number(self.counter - 1)
            }
            Builtin::Clock(clock) => {
                let message = format!("'{}' makes the build unreproducible", self.spelling(name));
                self.report(Diagnostic::warning(warnings::DATE_TIME, name.span, message));
                string(&clock.show(options.time))
            }
            Builtin::HasInclude(search) => number(self.has_include(name, search).into()),
            Builtin::HasFunction => number((options.features.has_builtin)(&self.feature_name(name).1).into()),
            Builtin::HasAttribute | Builtin::HasCAttribute => number(match self.feature_name(name) {
                (None, attribute) if builtin == Builtin::HasCAttribute => {
                    (options.features.has_c_attribute)(&attribute)
                }
                (Some(scope), _) if !matches!(scope.as_str(), "gnu" | "__gnu__") => 0,
                (_, attribute) => (options.features.has_attribute)(&attribute).into(),
            }),
        };
        let symbol = self.interner.intern(spelling);
        self.push_front(&[Token { kind, symbol, ..name }]);
        true
    }

    /// The tokens in the parentheses that must follow `name`.
    pub fn operand(&mut self, name: Token) -> Option<Vec<Token>> {
        if !self.next_is_lparen() {
            self.error(name.span, format!("'{}' needs an operand in parentheses", self.spelling(name)));
        }
        Some(self.arguments(name, 1)?.tokens)
    }

    fn has_include(&mut self, name: Token, search: Search) -> bool {
        let Some(mut operand) = self.operand(name) else { return false };
        if self.header_name_in(&operand).is_none() {
            operand = self.expand_line(operand);
        }
        let Some(header) = self.header_name_in(&operand) else {
            self.error(name.span, "expected \"FILE\" or <FILE>");
            return false;
        };
        self.find_header(&header, search).is_some()
    }

    /// `( NAME )` or `( SCOPE :: NAME )`
    fn feature_name(&mut self, name: Token) -> (Option<String>, String) {
        let Some(operand) = self.operand(name) else { return Default::default() };
        match self.expand_line(operand)[..] {
            [feature] if feature.kind == TokenKind::Identifier => (None, self.spelling(feature)),
            [scope, first, second, feature] if first.is(Punct::Colon) && second.is(Punct::Colon) => {
                (Some(self.spelling(scope)), self.spelling(feature))
            }
            _ => {
                self.error(name.span, format!("'{}' needs an identifier", self.spelling(name)));
                Default::default()
            }
        }
    }
}

fn string(contents: &str) -> (TokenKind, Vec<u8>) {
    let mut spelling = vec![b'"'];
    push_escaped(&mut spelling, contents.as_bytes());
    spelling.push(b'"');
    (TokenKind::String, spelling)
}

impl Clock {
    /// The time `seconds` after 1970, in the forms of C17 6.10.8.1 and of `asctime`.
    fn show(self, seconds: u64) -> String {
        const MONTHS: [&str; 12] = ["Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "Jan", "Feb"];
        const WEEKDAYS: [&str; 7] = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"];
        const DAYS_IN_400_YEARS: u64 = 146_097;
        let days = seconds / 86_400;
        // Years are counted from March of the year 0, so that a leap day is the last of its year.
        let since_year_0 = days + 719_468;
        let day_of_era = since_year_0 % DAYS_IN_400_YEARS;
        let year_of_era = (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
        let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
        let month = (5 * day_of_year + 2) / 153;
        let year = since_year_0 / DAYS_IN_400_YEARS * 400 + year_of_era + u64::from(month >= 10);
        let date = format!("{} {:2}", MONTHS[month as usize], day_of_year - (153 * month + 2) / 5 + 1);
        let time = format!("{:02}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
        match self {
            Clock::Date => format!("{date} {year}"),
            Clock::Time => time,
            Clock::Timestamp => format!("{} {date} {time} {year}", WEEKDAYS[(days % 7) as usize]),
        }
    }
}
