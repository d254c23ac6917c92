//! Integer and floating constants (C17 6.4.4.1 and 6.4.4.2).

use ferry_source::Span;

use super::Parser;
use crate::constant::{IntFormat, Real};
use crate::tree::{ExprId, ExprKind, FloatTest};
use crate::types::{FloatKind, IntKind, Type};
use crate::warnings;

impl Parser<'_> {
    pub(super) fn number(&mut self) -> ExprId {
        let token = self.advance();
        let spelling = self.unit.name(token.symbol);
        if let Some(value) = spelling.parse::<i32>().ok().filter(|&value| value == 0 || !spelling.starts_with('0')) {
            return self.add_expr(ExprKind::Int(value.into()), Type::INT, token.span);
        }
        if spelling.contains("lL") || spelling.contains("Ll") {
            return self.invalid(token.span, "the two letters of the suffix 'll' must have the same case");
        }
        let text = spelling.replace('\'', "").to_ascii_lowercase();
        let (radix, digits) = match text.split_at_checked(2) {
            Some(("0x", digits)) => (16, digits),
            Some(("0b", digits)) => (2, digits),
            _ => (10, text.as_str()),
        };
        let end = digits.find(|c: char| !c.is_digit(radix.max(10))).unwrap_or(digits.len());
        let is_floating = radix != 2 && digits[end..].starts_with(['.', if radix == 16 { 'p' } else { 'e' }]);
        let radix = if radix == 10 && text.starts_with('0') && !is_floating { 8 } else { radix };
        let constant = match is_floating {
            true => self.floating_constant(&text, radix, token.span),
            false => self.integer_constant(&digits[..end], &digits[end..], radix, token.span),
        };
        constant.unwrap_or_else(|problem| {
            let message = format!("'{}' {problem}", self.unit.name(token.symbol));
            self.invalid(token.span, message)
        })
    }

    fn integer_constant(&mut self, digits: &str, suffix: &str, radix: u32, span: Span) -> Result<ExprId, String> {
        let (unsigned, least) = match suffix {
            "" => (false, IntKind::Int),
            "u" => (true, IntKind::Int),
            "l" => (false, IntKind::Long),
            "ul" | "lu" => (true, IntKind::Long),
            "ll" => (false, IntKind::LongLong),
            "ull" | "llu" => (true, IntKind::LongLong),
            "i" | "j" => return Err("is a complex integer, which is not supported".to_owned()),
            _ => return Err(format!("has the invalid suffix '{suffix}'")),
        };
        let value = u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
            std::num::IntErrorKind::PosOverflow => "is too large for any integer type".to_owned(),
            _ => format!("is not a number in base {radix}"),
        })?;
        let allowed = |kind: &IntKind| {
            let signed = *kind != kind.to_unsigned();
            let sign_fits = if unsigned { !signed } else { signed || radix != 10 };
            *kind >= least
                && kind.size() <= 8
                && sign_fits
                && IntFormat { bits: kind.size() as u32 * 8, signed }.holds(value.into())
        };
        let kind = IntKind::ALL.into_iter().find(allowed).unwrap_or_else(|| {
            self.diagnostics.warn(warnings::OVERFLOW, span, "this constant is so large that it is unsigned");
            least.max(IntKind::Long).to_unsigned()
        });
        Ok(self.int_constant(value.into(), Type::int(kind), span))
    }

    fn floating_constant(&mut self, text: &str, radix: u32, span: Span) -> Result<ExprId, String> {
        let prefix = if radix == 16 { 2 } else { 0 };
        let mut rest = text[prefix..].trim_start_matches(|c: char| c.is_digit(radix) || c == '.');
        match rest.strip_prefix(if radix == 16 { 'p' } else { 'e' }) {
            Some(exponent) => {
                let digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
                rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
                if rest.len() == digits.len() {
                    return Err("has no digits in its exponent".to_owned());
                }
            }
            None if radix == 16 => return Err("needs an exponent, such as 'p0'".to_owned()),
            None => {}
        }
        let real_suffix = rest.strip_prefix(['i', 'j']).or_else(|| rest.strip_suffix(['i', 'j']));
        let kind = match real_suffix.unwrap_or(rest) {
            "" | "d" => FloatKind::Double,
            "f" => FloatKind::Float,
            "l" | "w" => FloatKind::LongDouble,
            "q" | "f128" => FloatKind::Float128,
            "f32" => FloatKind::Float32,
            "f64" => FloatKind::Float64,
            "f32x" => FloatKind::Float32x,
            "f64x" => FloatKind::Float64x,
            _ => return Err(format!("has the invalid suffix '{rest}'")),
        };
        let value = Real::parse(kind.format(), &text[..text.len() - rest.len()]).ok_or("is not a number")?;
        if value.is(FloatTest::Infinite) {
            self.diagnostics.warn(
                warnings::OVERFLOW,
                span,
                format!("this constant is beyond the range of '{}'", kind.name()),
            );
        }
        let ty = if real_suffix.is_some() { Type::complex(kind) } else { Type::float(kind) };
        Ok(self.add_expr(ExprKind::Float(value), ty, span))
    }
}
