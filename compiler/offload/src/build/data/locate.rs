//! Finds the storage that a list item names.

use ferry_ir::{BinaryOp, Condition, Type, Value};

use crate::build::Emitter;
use crate::directive::{Extent, Item, Root, StepKind};

#[derive(Clone, Debug)]
pub(crate) struct Located {
    pub run: Run,
    /// The address that the path's last part starts from: the root's own, or the value of the last pointer followed.
    pub base: Value,
    /// For each pointer followed before any section: its address, and the base from which that was found.
    pub pointers: Vec<(Value, Value)>,
    /// If the section's elements are pointers that the path follows, the part of each row, with offsets for addresses.
    pub rows: Vec<Run>,
}

/// Elements that lie in one object.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub start: Value,
    /// The count and the distance in bytes of each section, outermost first.
    pub dimensions: Vec<(Value, Value)>,
    pub element_size: Value,
}

impl Emitter<'_> {
    pub fn locate(&mut self, item: &Item) -> Located {
        let root = match item.root {
            Root::Variable(variable) => self.language.address(variable),
            Root::Object(expr) => self.language.lvalue_address(expr),
            Root::AllMemory => unreachable!("a dependence on all memory has no place"),
        };
        self.locate_from(item, root)
    }

    pub fn locate_from(&mut self, item: &Item, root: Value) -> Located {
        let (run, mut next) = self.run_from(item, 0, root);
        let mut located = Located { run, base: root, pointers: Vec::new(), rows: Vec::new() };
        while next < item.steps.len() {
            let run;
            if located.run.dimensions.is_empty() {
                located.pointers.push((located.run.start, located.base));
                located.base = self.ir().load(Type::Ptr, located.run.start);
                (located.run, next) = self.run_from(item, next + 1, located.base);
            } else {
                let null = self.null();
                (run, next) = self.run_from(item, next + 1, null);
                located.rows.push(run);
            }
        }
        located
    }

    /// Takes the steps from `first` up to the next pointer, and gives that step's index.
    fn run_from(&mut self, item: &Item, first: usize, mut start: Value) -> (Run, usize) {
        let end = first + item.steps[first..].iter().take_while(|step| !step.is_follow()).count();
        let mut dimensions = Vec::new();
        for (index, step) in item.steps.iter().enumerate().take(end).skip(first) {
            match step.kind {
                StepKind::Member { offset } => start = self.ir().offset(start, offset),
                StepKind::Index { lower, extent, stride } => {
                    let size = self.language.size(step.ty);
                    let (lower, stride) = (self.integer_or(lower, Type::I64, 0), self.integer_or(stride, Type::I64, 1));
                    let skipped = self.mul(lower, size);
                    start = self.ir().ptr_add(start, skipped);
                    let count = match extent {
                        Extent::One => continue,
                        Extent::Empty => self.i64(0),
                        Extent::Length(length) => self.integer(length, Type::I64),
                        Extent::ToEnd => {
                            let array = item.ty_after(index, self.facts());
                            let whole = self.language.size(array);
                            let length = self.div(whole, size);
                            let left = self.sub(length, lower);
                            if self.ir().body.as_bits(stride) == Some(1) { left } else { self.div_up(left, stride) }
                        }
                    };
                    dimensions.push((count, self.mul(size, stride)));
                }
                StepKind::Follow => unreachable!("a run ends before a pointer"),
            }
        }
        let ty = item.ty_after(end, self.facts());
        let element_size = if self.facts().is_complete(ty) { self.language.size(ty) } else { self.i64(0) };
        (Run { start, dimensions, element_size }, end)
    }

    /// The bytes from a run's first element to the end of its last.
    pub fn span_of(&mut self, run: &Run) -> Value {
        let (zero, one) = (self.i64(0), self.i64(1));
        let mut bytes = run.element_size;
        for &(count, distance) in run.dimensions.iter().rev() {
            if distance == bytes {
                bytes = self.mul(count, distance);
                continue;
            }
            let gaps = self.sub(count, one);
            let reach = self.mul(gaps, distance);
            let total = self.add(reach, bytes);
            let smaller = self.ir().binary(BinaryOp::UMin, count, bytes);
            let is_empty = self.ir().compare(Condition::Eq, smaller, zero);
            bytes = self.ir().select(is_empty, zero, total);
        }
        bytes
    }
}
