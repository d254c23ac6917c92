//! What alias analysis can tell a back end.

use ferry_ir::analysis::Cfg;
use ferry_ir::{Body, Inst, Module};

use crate::alias::{Aliases, Reach};
use crate::context::Context;

/// Gives a test of whether two loads or stores may touch the same object, in the same iteration or in any two.
pub fn may_share_object<'a>(module: &'a Module, body: &'a Body, cfg: &Cfg) -> impl Fn(Inst, Inst) -> bool + use<'a> {
    let cx = Context::cautious(module);
    let aliases = Aliases::new(&cx, body, cfg);
    move |a, b| match [a, b].map(|inst| aliases.writes(&cx, body, inst).or_else(|| aliases.reads(&cx, body, inst))) {
        [Some(Reach::At(a)), Some(Reach::At(b))] => a.may_share_object(&b),
        _ => true,
    }
}
