//! Fills in a template's `%` escapes.

use super::{Operand, Place, Statement, quoted};

impl Statement<'_> {
    /// `label` stands for `%=`. Of `{AT&T|Intel}` alternatives, the first is kept.
    pub(super) fn expand(&self, label: &str) -> Result<String, String> {
        let mut text = String::new();
        let mut rest = self.template;
        let mut in_alternatives = false;
        while let Some(start) = rest.find(['%', '{', '|', '}']) {
            text += &rest[..start];
            let (special, after) = rest[start..].split_at(1);
            rest = after;
            match special {
                "%" => rest = self.escape(rest, label, &mut text)?,
                "{" => in_alternatives = true,
                "|" if in_alternatives => rest = &rest[rest.find('}').unwrap_or(rest.len())..],
                "}" if in_alternatives => in_alternatives = false,
                _ => text += special,
            }
        }
        Ok(text + rest)
    }

    /// Expands what follows a `%`, and gives what is left.
    fn escape<'t>(&self, after: &'t str, label: &str, text: &mut String) -> Result<&'t str, String> {
        let first = after.chars().next().unwrap_or(' ');
        match first {
            '%' | '{' | '|' | '}' => text.push(first),
            '=' => *text += label,
            _ => {
                let modifier = first.is_ascii_alphabetic().then_some(first);
                let digits = &after[usize::from(modifier.is_some())..];
                let (number, rest) = digits.split_at(digits.bytes().take_while(u8::is_ascii_digit).count());
                let operand = number.parse().ok().and_then(|number: usize| self.operands.get(number));
                let escape = &after[..after.len() - rest.len()];
                let operand = operand.ok_or_else(|| {
                    format!("'%{escape}' in inline assembly names no operand; write '%%' for a register's '%'")
                })?;
                *text += &operand.spell(modifier).ok_or_else(|| format!("'%{escape}' does not suit its operand"))?;
                return Ok(rest);
            }
        }
        Ok(&after[1..])
    }
}

impl Operand {
    fn spell(&self, modifier: Option<char>) -> Option<String> {
        let bytes = match modifier {
            Some('b') => 1,
            Some('w') => 2,
            Some('k') => 4,
            Some('q') => 8,
            Some('x') => 16,
            Some('t') => 32,
            Some('g') => 64,
            None | Some('a' | 'c' | 'h' | 'n' | 'p' | 'z' | 'A' | 'H' | 'P' | 'V') => self.ty.bytes(),
            Some(_) => return None,
        };
        Some(match (&self.place, modifier) {
            (Place::Memory(_), Some('z')) | (Place::Flag(_), _) => return None,
            (_, Some('z')) => ["b", "w", "l", "q"].get(bytes.ilog2() as usize)?.to_string(),
            (Place::Register(register), Some('h')) => format!("%{}", register.high_byte_name()?),
            (Place::Register(register), Some('a')) => format!("(%{})", register.name(8)),
            (Place::Register(register), Some('A')) => format!("*%{}", register.name(8)),
            (Place::Register(register), Some('V')) => register.name(bytes),
            (Place::Register(register), _) => format!("%{}", register.name(bytes)),
            (Place::Pair, _) => "%rax".into(),
            (Place::Memory(register), Some('H')) => format!("8(%{})", register.name(8)),
            // With a displacement, `8+%0` is an address too.
            (Place::Memory(register), _) => format!("0(%{})", register.name(8)),
            (Place::Number(number), Some('n')) => number.wrapping_neg().to_string(),
            (Place::Number(number), Some('a' | 'c' | 'p' | 'P')) => number.to_string(),
            (Place::Number(number), _) => format!("${number}"),
            (Place::Symbol(name), Some('a')) => format!("{}(%rip)", quoted(name)),
            (Place::Symbol(name), Some('c' | 'p' | 'P')) => quoted(name),
            (Place::Symbol(name), _) => format!("${}", quoted(name)),
            (Place::X87(depth), _) => format!("%st({depth})"),
        })
    }
}
