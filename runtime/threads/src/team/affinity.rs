//! Where members run (10.1.3), and how that is shown (21.2.5).

use std::ops::Range;

use rustix::thread::{CpuSet, gettid, sched_setaffinity};

use super::{Member, part_of};
use crate::report;
use crate::settings::{Policy, own_processors, settings};

/// Wider fields are cut down to this.
const WIDEST_FIELD: usize = 4096;

/// A member's place, and the places that its teams may use.
#[derive(Debug, PartialEq)]
pub struct Seat {
    pub place: u32,
    pub partition: Range<u32>,
}

impl Seat {
    /// The seat of member `number` of a team that the member in this seat starts.
    fn nested(self, policy: Policy, size: u32, number: u32) -> Self {
        let (first, places) = (self.partition.start, self.partition.len() as u32);
        // Which of `parts` even parts of `count` holds `item`.
        let part_with = |item: u32, count: u32, parts: u32| {
            (0..parts).find(|&part| part_of(count.into(), parts, part).contains(&item.into())).unwrap_or(0)
        };
        let steps = || if size <= places { number } else { part_with(number, size, places) };
        let close = || first + (self.place - first + steps()) % places;
        match policy {
            Policy::Unbound | Policy::Primary => self,
            Policy::Bound | Policy::Close => Self { place: close(), ..self },
            Policy::Spread if size > places => Self { place: close(), partition: close()..close() + 1 },
            Policy::Spread => {
                let part = part_of(places.into(), size, (part_with(self.place - first, places, size) + number) % size);
                let partition = first + part.start as u32..first + part.end as u32;
                Self { place: if number == 0 { self.place } else { partition.start }, partition }
            }
        }
    }
}

impl Member {
    /// The `proc_bind` clause of the next fork, as an `omp_proc_bind_t`.
    pub fn set_next_policy(&self, policy: u32) {
        self.own.next_policy.set(crate::settings::POLICIES.get(policy as usize).map(|&(_, policy)| policy));
    }

    pub(super) fn next_policy(&self, is_league: bool) -> Policy {
        match (settings().affinity.policy(self.shape().level), self.own.next_policy.take()) {
            (Policy::Unbound, _) => Policy::Unbound,
            _ if is_league => Policy::Spread,
            (usual, asked) => asked.unwrap_or(usual),
        }
    }

    pub fn seat(&self) -> Seat {
        let shape = self.shape();
        let whole = || Seat { place: 0, partition: 0..settings().affinity.places.len() as u32 };
        shape.parent.map_or_else(whole, |parent| parent.seat().nested(shape.policy, shape.size, self.number))
    }

    #[cold]
    pub(super) fn take_place(&'static self) {
        let (affinity, shape, thread) = (&settings().affinity, self.shape(), self.thread());
        let place = (shape.policy != Policy::Unbound).then(|| self.seat().place);
        if let Some(place) = place.filter(|&place| thread.place.replace(Some(place)) != Some(place)) {
            let mut set = CpuSet::new();
            affinity.places[place as usize].iter().for_each(|&processor| set.set(processor));
            if let Err(error) = sched_setaffinity(None, &set) {
                report::warn(format_args!("cannot bind a thread to place {place}: {error}"));
            }
        }
        let shown = Some((shape.size, place));
        if affinity.is_displayed && shape.level > 0 && self.own.displayed.replace(shown) != shown {
            self.display_affinity(b"");
        }
    }

    pub fn display_affinity(&'static self, format: &[u8]) {
        report::print(&(String::from_utf8_lossy(&self.describe(format)) + "\n"));
    }

    /// Expands each `%[[[0].]size]type`. An empty format is the program's.
    pub fn describe(&'static self, format: &[u8]) -> Vec<u8> {
        let format = if format.is_empty() { settings().affinity.format.lock().clone() } else { format.to_vec() };
        let (mut text, mut rest) = (Vec::new(), &format[..]);
        while let Some((&byte, after)) = rest.split_first() {
            rest = after;
            if byte != b'%' {
                text.push(byte);
                continue;
            }
            let (layout, after) =
                rest.split_at(rest.iter().take_while(|&&it| it.is_ascii_digit() || it == b'.').count());
            let long_name = after.iter().position(|&it| it == b'}').filter(|_| after.starts_with(b"{"));
            let name;
            (name, rest) = after.split_at(long_name.map_or(after.len().min(1), |end| end + 1));
            let (value, layout) = (self.field(name), String::from_utf8_lossy(layout));
            let width = layout.rsplit('.').next().and_then(|width| width.parse().ok()).unwrap_or(0).min(WIDEST_FIELD);
            text.extend(match value.parse::<i64>() {
                Ok(number) if layout.starts_with("0.") => format!("{number:0width$}").into_bytes(),
                _ if layout.contains('.') => format!("{value:>width$}").into_bytes(),
                _ => format!("{value:<width$}").into_bytes(),
            });
        }
        text
    }

    fn field(&'static self, name: &[u8]) -> String {
        let shape = self.shape();
        match name {
            b"%" => "%".into(),
            b"t" | b"{team_num}" => shape.group.number.to_string(),
            b"T" | b"{num_teams}" => shape.group.count.to_string(),
            b"L" | b"{nesting_level}" => shape.level.to_string(),
            b"n" | b"{thread_num}" => self.number.to_string(),
            b"N" | b"{num_threads}" => shape.size.to_string(),
            b"a" | b"{ancestor_tnum}" if shape.level == 0 => "-1".into(),
            b"a" | b"{ancestor_tnum}" => self.lineage().nth(1).map_or(0, |ancestor| ancestor.number).to_string(),
            b"H" | b"{host}" => std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into(),
            b"P" | b"{process_id}" => std::process::id().to_string(),
            b"i" | b"{native_thread_id}" => gettid().as_raw_nonzero().to_string(),
            b"A" | b"{thread_affinity}" => {
                let show = |run: &[usize]| match run {
                    [first, .., last] => format!("{first}-{last}"),
                    _ => run[0].to_string(),
                };
                own_processors().chunk_by(|a, b| a + 1 == *b).map(show).collect::<Vec<_>>().join(",")
            }
            _ => "undefined".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seats(place: u32, policy: Policy, size: u32) -> Vec<(u32, Range<u32>)> {
        let seat = |number| Seat { place, partition: 0..8 }.nested(policy, size, number);
        (0..size).map(seat).map(|seat| (seat.place, seat.partition)).collect()
    }

    #[test]
    fn close_wraps_round_the_partition() {
        assert_eq!(seats(6, Policy::Close, 3), [(6, 0..8), (7, 0..8), (0, 0..8)]);
        let places: Vec<u32> = seats(2, Policy::Close, 10).into_iter().map(|(place, _)| place).collect();
        assert_eq!(places, [2, 2, 3, 3, 4, 5, 6, 7, 0, 1]);
    }

    #[test]
    fn spread_divides_the_partition() {
        assert_eq!(seats(3, Policy::Spread, 4), [(3, 2..4), (4, 4..6), (6, 6..8), (0, 0..2)]);
        assert_eq!(seats(0, Policy::Spread, 16)[2..4], [(1, 1..2), (1, 1..2)]);
    }
}
