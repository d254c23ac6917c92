//! Gathers small transfers into few copies: neighbours on the device become one stretch, and evenly spaced pieces of
//! one size become the rows of a two-dimensional copy. On the host each copy's bytes are packed.

use std::ops::Range;

use super::Place;

/// Copying this many needless bytes is far cheaper than another call.
pub const MAX_GAP: u64 = 1024;
pub const MAX_BATCH: u64 = 256 << 10;
/// The driver's limit.
const MAX_PITCH: u64 = i32::MAX as u64;
/// How many of the newest copies are searched for one that an upload falls in.
const LOOK_BACK: usize = 8;

/// The device memory of one copy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rows {
    pub start: u64,
    pub width: u64,
    pub count: u64,
    /// 0 for a single row.
    pub pitch: u64,
    arena: u64,
}

impl Rows {
    fn one(place: Place, width: u64) -> Rows {
        Rows { start: place.address, width, count: 1, pitch: 0, arena: place.arena }
    }

    pub fn size(&self) -> u64 {
        self.width * self.count
    }

    fn end(&self) -> u64 {
        self.start + (self.count - 1) * self.pitch + self.width
    }

    fn is_stretch_beside(&self, other: &Rows) -> bool {
        self.count == 1 && self.arena == other.arena
    }

    /// Adds `row` if it continues the pattern.
    fn add_row(&mut self, row: Rows) -> bool {
        let pitch = if self.count == 1 { row.start.wrapping_sub(self.start) } else { self.pitch };
        let fits = (self.arena, self.width) == (row.arena, row.width)
            && (self.width..=MAX_PITCH).contains(&pitch)
            && row.start == self.start + self.count * pitch;
        if fits {
            (self.count, self.pitch) = (self.count + 1, pitch);
        }
        fits
    }
}

#[derive(Default)]
pub struct Uploads {
    pub bytes: Vec<u8>,
    /// In order, each with its offset in `bytes`.
    pub copies: Vec<(Rows, usize)>,
    /// Up to here, the memory after the last copy may be overwritten.
    slack_end: u64,
}

impl Uploads {
    /// `extent`, if there is one, is memory round the place that may be overwritten too.
    pub fn add(&mut self, bytes: &[u8], place: Place, extent: Option<Range<u64>>) {
        let new = Rows::one(place, bytes.len() as u64);
        let mut recent = self.copies.iter().rev().take(LOOK_BACK);
        let touched = recent.find(|(rows, _)| rows.start < new.end() && new.start < rows.end());
        if let Some((rows, offset)) = touched
            && rows.count == 1
            && rows.start <= new.start
            && new.end() <= rows.end()
        {
            return self.bytes[offset + (new.start - rows.start) as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        let extent = extent.unwrap_or(new.start..new.end());
        let is_next = std::mem::replace(&mut self.slack_end, extent.end) == extent.start;
        let last = self.copies.last_mut().map(|(rows, _)| rows);
        match last {
            Some(last) if is_next && last.is_stretch_beside(&new) && new.start - last.end() <= MAX_GAP => {
                self.bytes.resize(self.bytes.len() + (new.start - last.end()) as usize, 0);
                last.width = new.end() - last.start;
            }
            last => {
                if !last.is_some_and(|last| last.add_row(new)) {
                    self.copies.push((new, self.bytes.len()));
                }
            }
        }
        self.bytes.extend_from_slice(bytes);
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.copies.clear();
    }
}

/// One copy from the device, and the host ranges that its parts go to.
#[derive(Default)]
pub struct Download {
    pub rows: Rows,
    /// Each with its offset in the copy's packed bytes.
    pub parts: Vec<(Range<u64>, u64)>,
}

impl Download {
    /// Adds a part, unless it is too far from the others.
    pub fn add(&mut self, host: Range<u64>, place: Place) -> bool {
        let (rows, new) = (&mut self.rows, Rows::one(place, host.end - host.start));
        let offset = if self.parts.is_empty() {
            *rows = new;
            0
        } else if rows.size() + new.width > MAX_BATCH {
            return false;
        } else if rows.is_stretch_beside(&new) && (rows.start..=rows.end() + MAX_GAP).contains(&new.start) {
            rows.width = rows.width.max(new.end() - rows.start);
            new.start - rows.start
        } else if rows.add_row(new) {
            rows.size() - new.width
        } else {
            return false;
        };
        self.parts.push((host, offset));
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(address: u64) -> Place {
        Place { address, arena: 0 }
    }

    #[test]
    fn uploads_join_only_where_nothing_else_is_overwritten() {
        let mut uploads = Uploads::default();
        uploads.add(&[1, 1], at(100), Some(100..104));
        uploads.add(&[2, 2], at(105), Some(104..108));
        uploads.add(&[3], at(101), None);
        [110, 120, 130].into_iter().for_each(|address| uploads.add(&[4], at(address), None));
        uploads.add(&[5], Place { address: 140, arena: 1 }, None);
        let copies =
            uploads.copies.iter().map(|&(rows, offset)| (rows.start, rows.width, rows.count, rows.pitch, offset));
        assert_eq!(copies.collect::<Vec<_>>(), [(100, 7, 1, 0, 0), (110, 1, 3, 10, 7), (140, 1, 1, 0, 10)]);
        assert_eq!(uploads.bytes, [1, 3, 0, 0, 0, 2, 2, 4, 4, 4, 5]);
    }

    #[test]
    fn a_column_is_one_download() {
        let mut download = Download::default();
        assert!((0..3).all(|row| download.add(row..row + 8, at(4096 * row))));
        assert!(!download.add(0..8, at(4096 * 4)));
        assert_eq!((download.rows.count, download.rows.pitch, download.parts[2].1), (3, 4096, 16));
    }
}
