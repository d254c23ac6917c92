//! Supplies the extents that list items leave out of a pointer's target.

use super::*;
use crate::{Shape, Traits};

pub(super) fn complete(directive: &mut Directive, facts: &dyn Facts) {
    let is_open_acc = directive.family() == Family::OpenAcc;
    for clause in &mut directive.clauses {
        let (kind, on_compute) = (clause.kind, clause.on_compute);
        for item in &mut clause.items {
            let Some(variable) = item.variable() else { continue };
            let declared = facts.declared_length(variable).map(Extent::Length);
            match &mut item.steps[..] {
                [] if is_open_acc => look_through_pointer(item, variable, kind, declared, facts),
                [_, Step { kind: StepKind::Index { lower: None, extent: extent @ Extent::ToEnd, .. }, .. }, ..]
                    if let Some(declared) = declared =>
                {
                    *extent = declared;
                }
                // OpenMP 6.0, 5.2.5: `map(p[:])` finds the mapped storage that `p` points into.
                [.., before, Step { kind: StepKind::Index { extent: extent @ Extent::ToEnd, .. }, .. }]
                    if before.is_follow() && kind == ClauseKind::Map && on_compute =>
                {
                    *extent = Extent::Empty;
                }
                _ => {}
            }
        }
    }
}

/// In programs written for nvc, a parameter that is declared as an array names that array, and `present(p)` means what
/// `p` points to, unless the pointer itself has been mapped.
fn look_through_pointer(item: &mut Item, variable: Var, kind: ClauseKind, declared: Option<Extent>, facts: &dyn Facts) {
    use ClauseKind::*;
    let Shape::Pointer(ty) = facts.shape_of(variable) else { return };
    let extent = match (kind, declared) {
        (Present, _) if !facts.has(variable, Traits::LISTED | Traits::ON_DEVICE) => Extent::Empty,
        (Copy | MapIn | MapOut | Create | NoCreate | Delete | To | From, Some(declared)) => declared,
        _ => return,
    };
    item.steps =
        [StepKind::Follow, StepKind::Index { lower: None, extent, stride: None }].map(|kind| Step { kind, ty }).into();
}
