//! The geometry of an access with a small constant stride.
//!
//! The memory from a part's lowest element to its highest is covered by a few *windows*, each one register's worth.
//! No window reaches outside that memory. Offsets count in bytes from the start of the first lane's record.

use ferry_ir::Type;

use super::width;
use crate::Target;

#[derive(Clone, Copy)]
pub(super) struct Pattern {
    pub size: i64,
    pub stride: i64,
    pub lanes: i64,
    /// From the start of a record's first field that is used to the end of its last.
    pub extent: i64,
    register: i64,
}

impl Pattern {
    /// Gives `None` where loading or storing each lane by itself is as quick.
    pub fn new(target: Target, ty: Type, stride: i64) -> Option<Pattern> {
        let (size, lanes) = (i64::from(ty.bytes()), i64::from(target.part_lanes(width(ty))));
        let register = i64::from(target.register_bytes(width(ty)));
        if stride == 0 || stride % size != 0 || stride.unsigned_abs() > 64 || register < 32 {
            return None;
        }
        Some(Pattern { size, stride, lanes, extent: size, register })
            .filter(|it| it.windows().count() as i64 <= lanes * 3 / 4)
    }

    fn span(self) -> i64 {
        self.stride.abs() * (self.lanes - 1) + self.extent
    }

    pub fn window_bytes(self) -> i64 {
        self.register.min(1 << self.span().ilog2())
    }

    /// The start of each window. The last may overlap the one before.
    pub fn windows(self) -> impl Iterator<Item = i64> {
        let (lowest, bytes) = ((self.stride * (self.lanes - 1)).min(0), self.window_bytes());
        (0..self.span()).step_by(bytes as usize).map(move |start| lowest + start.min(self.span() - bytes))
    }

    /// For small elements that lie close: the start of 16 bytes for each four lanes, which hold all their fields.
    pub fn blocks(self) -> Option<Vec<i64>> {
        let (lowest, reach) = ((self.stride * (self.lanes - 1)).min(0), 3 * self.stride.abs() + self.extent);
        let start = |block: i64| (4 * block * self.stride + (3 * self.stride).min(0)).min(lowest + self.span() - 16);
        (self.size < 4 && reach <= 16 && self.span() >= 16).then(|| (0..self.lanes / 4).map(start).collect())
    }

    /// Where a lane's field is in a window, if it is.
    pub fn place(self, field: i64, lane: i64, window: i64) -> Option<i64> {
        Some(lane * self.stride + field - window).filter(|offset| (0..self.window_bytes()).contains(offset))
    }

    /// The lane whose field has the byte at an offset, and which of the field's bytes that is.
    pub fn owner(self, field: i64, offset: i64) -> Option<(i64, i64)> {
        let (lane, byte) = ((offset - field).div_euclid(self.stride), (offset - field).rem_euclid(self.stride));
        ((0..self.lanes).contains(&lane) && byte < self.size).then_some((lane, byte))
    }
}
