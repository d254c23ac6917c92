//! Which constructs may stand directly inside which (OpenMP 5.2, 17.1; OpenACC 3.3, 2.5.4).

use ferry_source::{Diagnostic, Diagnostics};

use super::Leaf::*;
use super::*;

const WORKSHARING: &[Leaf] = &[For, Sections, Single, Scope];
const FIT_FOR_LANES: &[Leaf] =
    &[Simd, Atomic, Loop, Scan, Ordered, Tile, Unroll, Interchange, Reverse, Assume, Error, Nothing];

pub(super) fn check(outer: &Construct, diagnostics: &Diagnostics) {
    check_inside(&outer.directive, outer, diagnostics);
}

fn check_inside(outer: &Directive, holder: &Construct, diagnostics: &Diagnostics) {
    for inner in &holder.body_uses.nested {
        if !may_hold(outer, &inner.directive) {
            let message = format!("{} cannot be nested directly in {}", inner.directive.name(), outer.name());
            let error =
                Diagnostic::error(inner.directive.span, message).note(outer.span, "the outer construct is here");
            diagnostics.report(error);
        } else if inner.directive.leaves == [AccLoop] && outer.is_compute() {
            check_inside(outer, inner, diagnostics);
        }
    }
}

fn may_hold(outer: &Directive, inner: &Directive) -> bool {
    let first = inner.leaves[0];
    if outer.is_compute() && outer.family() != inner.family() {
        return false;
    }
    if inner.family() == Family::OpenAcc {
        return !outer.is_compute() || matches!(first, AccLoop | AccAtomic | Cache);
    }
    if outer.is_compute() && matches!(first, TargetData | TargetEnterData | TargetExitData | TargetUpdate | Target) {
        return inner.clause(ClauseKind::Device).is_some_and(|device| device.has("ancestor"));
    }
    let innermost = outer.innermost();
    let binds_to_team = WORKSHARING.contains(&first) || first == Barrier;
    match innermost {
        // These leave the code inside in the region that it was in.
        Allocate | Assume => true,
        _ if first == Teams => matches!(innermost, Target | TargetData) || outer.family() == Family::OpenAcc,
        _ if let Some(cancelled) = inner.clause(ClauseKind::Cancelled) => match cancelled.spelling {
            "taskgroup" => matches!(innermost, Task | Taskloop),
            name => name == innermost.row().spelling,
        },
        For if first == Ordered => outer.says(ClauseKind::Ordered),
        _ if first == Distribute => innermost == Teams,
        Simd => FIT_FOR_LANES.contains(&first),
        For | Sections | Single | Task | Taskloop | Loop => !binds_to_team && !matches!(first, Masked | Master),
        Masked | Master | Critical | Ordered => !binds_to_team,
        _ => true,
    }
}
