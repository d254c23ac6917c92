//! The values of environment variables, in lower case and without blanks.

use ferry_abi::threads::Schedule;

use super::SCHEDULE_MONOTONIC;

pub const SCHEDULES: [(&str, Schedule); 4] = [
    ("static", Schedule::Static),
    ("dynamic", Schedule::Dynamic),
    ("guided", Schedule::Guided),
    ("auto", Schedule::Auto),
];

pub fn word<T: Copy>(text: &str, words: &[(&str, T)]) -> Option<T> {
    words.iter().find(|(word, _)| *word == text).map(|&(_, value)| value)
}

pub fn flag(text: &str) -> Option<bool> {
    word(text, &[("true", true), ("false", false), ("1", true), ("0", false)])
}

pub fn number(text: &str) -> Option<u32> {
    text.parse::<i32>().ok()?.try_into().ok()
}

pub fn positive(text: &str) -> Option<u32> {
    number(text).filter(|&number| number > 0)
}

pub fn list<T>(text: &str, item: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
    text.split(',').map(item).collect()
}

/// A number of kilobytes, or of the unit that follows it (21.2.2).
pub fn size(text: &str) -> Option<usize> {
    let (digits, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
    let shift = word(unit, &[("b", 0), ("", 10), ("k", 10), ("kb", 10), ("m", 20), ("mb", 20), ("g", 30), ("gb", 30)])?;
    digits.parse::<isize>().ok()?.checked_mul(1 << shift).filter(|&bytes| bytes > 0).map(|bytes| bytes as usize)
}

/// `[modifier:]kind[,chunk]` (21.2.1), as an `omp_sched_t` and a chunk size.
pub fn schedule(text: &str) -> Option<(u32, u32)> {
    let (modifier, rest) = text.split_once(':').unwrap_or(("nonmonotonic", text));
    let modifier = word(modifier, &[("monotonic", SCHEDULE_MONOTONIC), ("nonmonotonic", 0)])?;
    let (kind, chunk) = rest.split_once(',').map_or((rest, None), |(kind, chunk)| (kind, Some(chunk)));
    let kind = word(kind, &SCHEDULES)?;
    Some((kind as u32 | modifier, chunk.map_or(Some((kind != Schedule::Static).into()), positive)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_kilobytes_by_default() {
        assert_eq!(["20000", "3000b", "10m", "1g"].map(size), [20000 << 10, 3000, 10 << 20, 1 << 30].map(Some));
        assert_eq!(["", "0", "-1", "m", "1t", "99999999999999999g"].map(size), [None; 6]);
    }

    #[test]
    fn schedules_have_default_chunks() {
        assert_eq!(schedule("static"), Some((1, 0)));
        assert_eq!(schedule("guided"), Some((3, 1)));
        assert_eq!(schedule("monotonic:dynamic,4"), Some((2 | SCHEDULE_MONOTONIC, 4)));
        assert_eq!(["fast", "static,0", "static,", "odd:static"].map(schedule), [None; 4]);
    }
}
