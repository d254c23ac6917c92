//! Tasks (12).

use std::cell::Cell;

use crate::settings::Controls;

#[derive(Default)]
pub struct Task {
    pub controls: Cell<Controls>,
}
