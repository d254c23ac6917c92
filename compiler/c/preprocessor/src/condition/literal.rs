//! The values that literals have in an `#if`, where every integer is 64 bits wide.

use super::evaluate::Value;

pub(super) fn integer(spelling: &[u8]) -> Option<Value> {
    let (radix, rest) = match spelling {
        [b'0', b'x' | b'X', rest @ ..] => (16, rest),
        [b'0', b'b' | b'B', rest @ ..] => (2, rest),
        [b'0', ..] => (8, spelling),
        _ => (10, spelling),
    };
    let (digits, suffix) = rest.split_at(rest.iter().position(|byte| b"uUlL".contains(byte)).unwrap_or(rest.len()));
    let mut values = digits.iter().filter(|&&byte| byte != b'\'').map(|&byte| (byte as char).to_digit(radix));
    let bits = values.try_fold(0_u64, |bits, digit| bits.checked_mul(radix.into())?.checked_add(digit?.into()))?;
    let (has_u, length) = match suffix {
        [b'u' | b'U', length @ ..] | [length @ .., b'u' | b'U'] => (true, length),
        _ => (false, suffix),
    };
    let is_valid = !digits.is_empty() && matches!(length, b"" | b"l" | b"L" | b"ll" | b"LL");
    is_valid.then_some(Value { bits, is_unsigned: has_u || bits > i64::MAX as u64 })
}

pub(super) fn character(spelling: &[u8]) -> Option<Value> {
    let (prefix, quoted) = spelling.split_at(spelling.iter().position(|&byte| byte == b'\'')?);
    let body = &quoted[1..quoted.len() - 1];
    let characters = match prefix {
        b"" => body.iter().map(|&byte| byte as char).collect(),
        _ => String::from_utf8_lossy(body).into_owned(),
    };
    let units = unescape(&characters)?;
    Some(match (prefix, &units[..]) {
        (b"", &[unit]) => Value::signed(unit as i8),
        (b"", [_, ..]) => Value::signed(units.iter().fold(0, |value, unit| value << 8 | unit & 0xff) as i32),
        (b"L", &[.., unit]) => Value::signed(unit as i32),
        (_, &[unit]) => Value { bits: unit.into(), is_unsigned: true },
        _ => return None,
    })
}

/// C17 6.4.4.4
fn unescape(mut text: &str) -> Option<Vec<u32>> {
    let mut units = Vec::new();
    while let Some(first) = text.chars().next() {
        let (unit, rest) = if first == '\\' { escape(&text[1..])? } else { (first.into(), &text[first.len_utf8()..]) };
        units.push(unit);
        text = rest;
    }
    Some(units)
}

fn escape(text: &str) -> Option<(u32, &str)> {
    let first = text.chars().next()?;
    let rest = &text[first.len_utf8()..];
    let (digits, radix, most) = match first {
        '0'..='7' => (text, 8, 3),
        'x' => (rest, 16, usize::MAX),
        'u' => (rest, 16, 4),
        'U' => (rest, 16, 8),
        _ => return Some(("abtnvfre".find(first).map_or(first.into(), |at| [7, 8, 9, 10, 11, 12, 13, 27][at]), rest)),
    };
    let length = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
    Some((u32::from_str_radix(&digits[..length], radix).ok()?, &digits[length..]))
}
