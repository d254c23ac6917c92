//! Checks the arguments of functions like `printf` and `scanf` against their format (C17 7.21.6).

use crate::parse::Parser;
use crate::tree::*;
use crate::types::{FloatFormat, Type, TypeKind};
use crate::warnings;

/// What a conversion takes. Integers are compared by size alone, as differences of sign are harmless.
#[derive(Clone, Copy)]
enum Wanted {
    Integer(u64),
    Floating(FloatFormat),
    AnyPointer,
    PointerToInteger(u64),
    PointerToFloating(FloatFormat),
}

impl Wanted {
    fn describe(self) -> String {
        let integer = |size: u64| ["char", "short", "int", "long"][size.trailing_zeros() as usize];
        let floating = |format| ["float", "double", "long double", "_Float128"][format as usize];
        match self {
            Wanted::Integer(size) => integer(size).to_owned(),
            Wanted::Floating(format) => floating(format).to_owned(),
            Wanted::AnyPointer => "void *".to_owned(),
            Wanted::PointerToInteger(size) => format!("{} *", integer(size)),
            Wanted::PointerToFloating(format) => format!("{} *", floating(format)),
        }
    }
}

/// Each argument that a format takes, with the conversion that takes it; `None` if the format is not understood.
fn wanted_arguments(mut format: &str, scanf: bool) -> Option<Vec<(&str, Wanted)>> {
    let mut wanted = Vec::new();
    while let Some(start) = format.find('%') {
        let specification = &format[start..];
        let sized = specification[1..].trim_start_matches(|c: char| c.is_ascii_digit() || "-+ #'.*".contains(c));
        let converted = sized.trim_start_matches(['h', 'l', 'L', 'q', 'j', 'z', 't']);
        let (length, letter) = (&sized[..sized.len() - converted.len()], converted.chars().next()?);
        format = &converted[letter.len_utf8()..];
        if letter == '[' {
            let set = format.strip_prefix('^').unwrap_or(format);
            format = set.get(1..)?.split_once(']')?.1;
        }
        let text = &specification[..specification.len() - format.len()];
        let stars = specification[..specification.len() - sized.len()].matches('*').count();
        if letter == '%' || letter == 'm' && !scanf || scanf && stars > 0 {
            continue;
        }
        wanted.extend(std::iter::repeat_n((text, Wanted::Integer(4)), stars));
        wanted.push((text, wanted_by(length, letter, scanf)?));
    }
    Some(wanted)
}

fn wanted_by(length: &str, letter: char, scanf: bool) -> Option<Wanted> {
    let size = match length {
        "hh" => 1,
        "h" => 2,
        "" => 4,
        _ => 8,
    };
    let character = Wanted::PointerToInteger(if length == "l" { 4 } else { 1 });
    Some(match letter.to_ascii_lowercase() {
        'd' | 'i' | 'o' | 'u' | 'x' | 'b' if !scanf => Wanted::Integer(size.max(4)),
        'd' | 'i' | 'o' | 'u' | 'x' | 'b' | 'n' => Wanted::PointerToInteger(size),
        'a' | 'e' | 'f' | 'g' => match (length, scanf) {
            ("L" | "ll", false) => Wanted::Floating(FloatFormat::X87),
            (_, false) => Wanted::Floating(FloatFormat::Double),
            ("L" | "ll", true) => Wanted::PointerToFloating(FloatFormat::X87),
            ("l", true) => Wanted::PointerToFloating(FloatFormat::Double),
            (_, true) => Wanted::PointerToFloating(FloatFormat::Single),
        },
        _ if letter == 'c' && !scanf => Wanted::Integer(4),
        _ if matches!(letter, 'c' | 's' | '[') => character,
        _ if letter == 'p' => Wanted::AnyPointer,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn check_format(&self, function: FunctionId, arguments: &[ExprId]) -> Option<()> {
        let Format { scanf, string, first } = self.format_of(function)?;
        let format = *arguments.get(usize::from(string).checked_sub(1)?)?;
        let given = arguments.get(usize::from(first).checked_sub(1)?..)?;
        if given.is_empty() && !self.is_fixed_format(format) {
            let message = "the format is not a string literal, and has no arguments; use \"%s\" to print a string";
            self.diagnostics.warn(warnings::FORMAT_SECURITY, self.span_of(format), message);
        }
        let ExprKind::String(text) = self.unit[self.unit.as_written(format)].kind else { return None };
        if !self.diagnostics.is_enabled(warnings::FORMAT, self.span_of(format)) {
            return None;
        }
        let text = self.unit.text(text);
        let wanted = wanted_arguments(text.split('\0').next()?, scanf)?;
        let warn = |expr, message: String| self.diagnostics.warn(warnings::FORMAT, self.span_of(expr), message);
        for (&(conversion, wanted), &argument) in wanted.iter().zip(given) {
            if !self.satisfies(self.type_of(argument), wanted) {
                warn(
                    argument,
                    format!(
                        "'{conversion}' expects '{}', but this is {}",
                        wanted.describe(),
                        self.quoted_type_of(argument)
                    ),
                );
            }
        }
        if let Some((conversion, _)) = wanted.get(given.len()) {
            warn(format, format!("there is no argument for '{conversion}'"));
        } else if let Some(&extra) = given.get(wanted.len()) {
            warn(extra, "the format does not use this argument".to_owned());
        }
        Some(())
    }

    /// Whether the programmer chose the text. A call on such a text, as to `gettext`, is taken to translate it.
    fn is_fixed_format(&self, format: ExprId) -> bool {
        let written = self.unit.as_written(format);
        match self.unit[written].kind {
            ExprKind::String(_) | ExprKind::Error => true,
            ExprKind::Var(_) => match self.types().kind(self.type_of(written)) {
                TypeKind::Array(element, _) => element.is_const(),
                _ => self.type_of(written).is_const(),
            },
            ExprKind::Cast(inner) | ExprKind::Comma(_, inner) | ExprKind::Binary(_, inner, _) => {
                self.is_fixed_format(inner)
            }
            ExprKind::Conditional { then, otherwise, .. } => {
                self.is_fixed_format(then) && self.is_fixed_format(otherwise)
            }
            ExprKind::Call { ref arguments, .. } => arguments.iter().any(|&argument| self.is_fixed_format(argument)),
            _ => false,
        }
    }

    /// The C library leaves the standard functions unmarked, as compilers know them.
    fn format_of(&self, function: FunctionId) -> Option<Format> {
        let function = &self.unit[function];
        let signature = self.types().signature(function.ty).filter(|signature| signature.variadic)?;
        let name = self.unit.name(function.name);
        let is_standard = matches!(name, "printf" | "fprintf" | "sprintf" | "snprintf" | "scanf" | "fscanf" | "sscanf");
        let string = u8::try_from(signature.parameters.len()).ok()?;
        let standard = Format { scanf: name.ends_with("scanf"), string, first: string.checked_add(1)? };
        function
            .attributes
            .rare()
            .format
            .or(Some(standard).filter(|_| is_standard && self.options.is_builtin_enabled(name)))
    }

    fn satisfies(&self, ty: Type, wanted: Wanted) -> bool {
        let types = self.types();
        let is_integer = |ty, size| types.is_integer(ty) && types.size(ty) == Some(size);
        let is_floating =
            |ty, format| types.is_float(ty) && types.float_kind(ty).is_some_and(|kind| kind.format() == format);
        match wanted {
            _ if ty.is_error() => true,
            Wanted::Integer(size) => is_integer(ty, size),
            Wanted::Floating(format) => is_floating(ty, format),
            Wanted::AnyPointer => types.is_pointer(ty),
            Wanted::PointerToInteger(size) => types.pointee(ty).is_some_and(|pointee| is_integer(pointee, size)),
            Wanted::PointerToFloating(format) => types.pointee(ty).is_some_and(|pointee| is_floating(pointee, format)),
        }
    }
}
