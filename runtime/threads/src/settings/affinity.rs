//! The variables for thread affinity (21.1.6, 21.1.7, 21.2.4 and 21.2.5).

use std::os::unix::ffi::OsStringExt;

use parking_lot::Mutex;

use super::places::{self, Place};
use super::{flag, parse, variable};

const DEFAULT_FORMAT: &str = "level %L thread %n of %N (id %i) runs on processors %A";

/// An `omp_proc_bind_t`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Policy {
    #[default]
    Unbound,
    Bound,
    Primary,
    Close,
    Spread,
}

/// In the order of their numbers.
pub const POLICIES: [(&str, Policy); 6] = [
    ("false", Policy::Unbound),
    ("true", Policy::Bound),
    ("primary", Policy::Primary),
    ("close", Policy::Close),
    ("spread", Policy::Spread),
    ("master", Policy::Primary),
];

pub struct Affinity {
    /// Threads are bound or displayed, so each region has something to do.
    pub matters: bool,
    pub is_displayed: bool,
    /// By level of nesting. The last holds for all deeper levels.
    pub policies: Vec<Policy>,
    pub places: Vec<Place>,
    pub format: Mutex<Vec<u8>>,
}

impl Affinity {
    pub(super) fn read() -> Self {
        let expected = "a name such as 'cores', or a list such as '{0:4}:2:4' with processors that the program may use";
        let places = variable("OMP_PLACES", expected, |text| places::parse(text, &places::own_processors()));
        let policies =
            variable("OMP_PROC_BIND", "'true', 'false' or a list of 'primary', 'close' and 'spread'", |text| {
                let policies = parse::list(text, |word| parse::word(word, &POLICIES))?;
                (policies.len() == 1 || !policies.contains(&Policy::Unbound)).then_some(policies)
            });
        let policies = policies.unwrap_or(vec![if places.is_some() { Policy::Bound } else { Policy::Unbound }]);
        let is_bound = policies[0] != Policy::Unbound;
        let places = places.or_else(|| is_bound.then(|| places::parse("cores", &places::own_processors()))?);
        let is_displayed = flag("OMP_DISPLAY_AFFINITY").unwrap_or(false);
        let format = std::env::var_os("OMP_AFFINITY_FORMAT").unwrap_or(DEFAULT_FORMAT.into()).into_vec().into();
        Self { matters: is_bound || is_displayed, is_displayed, policies, places: places.unwrap_or_default(), format }
    }

    /// The policy for the teams that a region at this level starts.
    pub fn policy(&self, level: u32) -> Policy {
        if self.places.is_empty() {
            Policy::Unbound
        } else {
            self.policies[(level as usize).min(self.policies.len() - 1)]
        }
    }
}
