/// A range of bytes in the address space of a [`SourceMap`](crate::SourceMap).
///
/// Each inclusion of a file and each expansion of a macro has its own range of that space, so a span also tells
/// how its text came to be there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The span of something that has no place in the source.
    pub const NONE: Span = Span { start: 0, end: 0 };

    #[inline]
    pub const fn new(start: u32, end: u32) -> Span {
        Span { start, end }
    }

    #[inline]
    pub const fn is_none(self) -> bool {
        self.start == 0
    }

    /// From the start of `self` to the end of `last`. The result is located where `self` is; an end that lies on
    /// another line, or in another file or macro, is just not underlined.
    #[must_use]
    #[inline]
    pub const fn to(self, last: Span) -> Span {
        if last.end > self.end { Span { start: self.start, end: last.end } } else { self }
    }

    /// The place just after this span, where a missing token belongs.
    #[must_use]
    #[inline]
    pub const fn after(self) -> Span {
        Span { start: self.end, end: self.end }
    }
}
