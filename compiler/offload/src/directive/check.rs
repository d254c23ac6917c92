//! The rules on a directive's clauses that the tables cannot state.

use ferry_source::{Diagnostic, Diagnostics};

use super::*;
use crate::{Shape, Traits};

type Checked = Result<(), Diagnostic>;

/// Checks the clauses, and settles which leaves and devices they apply to.
pub(super) fn directive(directive: &mut Directive, facts: &dyn Facts) -> Checked {
    only_tuning_follows_device_type(directive)?;
    keep_clauses_for_our_devices(directive);
    super::extents::complete(directive, facts);
    narrow_conditions(directive)
        .and_then(|()| combination(directive))
        .and_then(|()| required_clauses(directive))
        .and_then(|()| exclusive_clauses(directive))
        .and_then(|()| directive.clauses.iter().try_for_each(|each| clause(directive, each, facts)))
        .and_then(|()| one_sharing_clause(directive))
}

fn ensure(holds: bool, span: Span, message: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(Diagnostic::error(span, message())) }
}

/// OpenACC 3.3, 2.5.1, 2.9, 2.14.4 and 2.15.1 list the clauses that may differ between device types.
fn only_tuning_follows_device_type(directive: &Directive) -> Checked {
    use ClauseKind::*;
    if directive.has_any(&[Leaf::Init, Leaf::Shutdown, Leaf::Set]) {
        return Ok(());
    }
    directive.clauses.iter().skip_while(|clause| clause.kind != DeviceTypes).try_for_each(|clause| {
        let may_follow = matches!(clause.kind, DeviceTypes | Async | Wait | NumTeams | NumThreads | VectorLength)
            || matches!(clause.kind, Collapse | Gang | Worker | Vector | Seq | Independent | Auto | Tile | BindName);
        ensure(may_follow, clause.span, || format!("'{}' cannot follow 'device_type'", clause.spelling))
    })
}

/// OpenACC 3.3, 2.4: the clauses after a `device_type` override the default ones for that type. Ferry builds one form
/// of a construct, so it takes those for its GPUs. A loop that another of its devices must run in order stays in order.
fn keep_clauses_for_our_devices(directive: &mut Directive) {
    if directive.has_any(&[Leaf::Init, Leaf::Shutdown, Leaf::Set]) || !directive.says(ClauseKind::DeviceTypes) {
        return;
    }
    let all = std::mem::take(&mut directive.clauses);
    let groups: Vec<_> = all.chunk_by(|_, next| next.kind != ClauseKind::DeviceTypes).collect();
    let group_for = |names: &[&str]| {
        let is_for = |group: &&&[Clause]| {
            group[0].kind == ClauseKind::DeviceTypes && group[0].names.iter().any(|(name, _)| names.contains(&&**name))
        };
        groups.iter().find(is_for).map(|group| &group[1..])
    };
    let ours = group_for(&["nvidia", "acc_device_nvidia"]).or(group_for(&["*"])).unwrap_or_default();
    let in_order = |clause: &&Clause| matches!(clause.kind, ClauseKind::Seq | ClauseKind::Auto);
    let host_order = group_for(&["host", "multicore"]).and_then(|group| group.iter().find(in_order));
    directive.clauses = all.iter().take_while(|clause| clause.kind != ClauseKind::DeviceTypes).cloned().collect();
    let is_level = |kind| matches!(kind, ClauseKind::Gang | ClauseKind::Worker | ClauseKind::Vector);
    let is_order = |kind| matches!(kind, ClauseKind::Seq | ClauseKind::Auto | ClauseKind::Independent);
    for new in ours.iter().chain(host_order) {
        directive.clauses.retain(|old| {
            let replaced = old.kind == new.kind || is_order(old.kind) && is_order(new.kind);
            let opposed = |a, b| a == ClauseKind::Seq && is_level(b);
            !replaced && !opposed(old.kind, new.kind) && !opposed(new.kind, old.kind)
        });
        directive.clauses.push(new.clone());
    }
}

/// `if(target: …)` applies to that leaf alone.
fn narrow_conditions(directive: &mut Directive) -> Checked {
    let mut covered = Leaves::default();
    let name = directive.name();
    for clause in directive.clauses.iter_mut().filter(|clause| clause.kind == ClauseKind::If) {
        if !clause.words.is_empty() {
            let named = clause.words.join(" ");
            let leaf = directive.leaves.iter().find(|leaf| leaf.row().spelling == named);
            let leaf = leaf.ok_or_else(|| Diagnostic::error(clause.span, format!("'{named}' is no part of {name}")))?;
            clause.leaves = Leaves::of(&[*leaf]);
        }
        ensure(covered.common(clause.leaves).is_empty(), clause.span, || format!("too many 'if' clauses on {name}"))?;
        covered = covered.with(clause.leaves);
    }
    Ok(())
}

fn combination(directive: &Directive) -> Checked {
    let has = |leaf| directive.has(leaf);
    let is_unlisted = has(Leaf::Distribute) && has(Leaf::Parallel) && !has(Leaf::For)
        || has(Leaf::Target) && directive.has_any(&[Leaf::Sections, Leaf::Masked, Leaf::Master]);
    ensure(!is_unlisted, directive.span, || format!("{} is not a combined directive", directive.name()))
}

fn required_clauses(directive: &Directive) -> Checked {
    use ClauseKind::*;
    let (kinds, what): (&[ClauseKind], _) = match directive.innermost() {
        Leaf::EnterData => (&[MapIn, Create, Attach], "a 'copyin', 'create' or 'attach'"),
        Leaf::ExitData => (&[MapOut, Delete, Detach], "a 'copyout', 'delete' or 'detach'"),
        Leaf::HostData => (&[UseDevice], "a 'use_device'"),
        Leaf::Update => (&[To, From], "a 'self', 'host' or 'device'"),
        Leaf::Set => (&[DefaultAsync, DeviceNum, DeviceTypes], "a 'default_async', 'device_num' or 'device_type'"),
        Leaf::TargetData => (&[Map, UseDevice, UseDeviceAddress], "a 'map', 'use_device_ptr' or 'use_device_addr'"),
        Leaf::TargetEnterData | Leaf::TargetExitData | Leaf::DeclareMapper => (&[Map], "a 'map'"),
        Leaf::TargetUpdate => (&[To, From], "a 'to' or 'from'"),
        Leaf::Cancel | Leaf::CancellationPoint => (&[Cancelled], "a 'parallel', 'for', 'sections' or 'taskgroup'"),
        Leaf::Scan => (&[Inclusive, Exclusive], "an 'inclusive' or 'exclusive'"),
        Leaf::Depobj => (&[Depend, Update, Destroy], "a 'depend', 'update' or 'destroy'"),
        Leaf::Atomic if directive.says(Fail) => (&[Compare], "a 'compare'"),
        Leaf::DeclareTarget if !directive.clauses.is_empty() => (&[Enter, Link, Operand], "an 'enter' or 'link'"),
        Leaf::Tile => (&[Tile], "a 'sizes'"),
        _ => return Ok(()),
    };
    let found = kinds.iter().any(|&kind| directive.says(kind));
    ensure(found, directive.span, || format!("{} needs {what} clause", directive.name()))
}

fn exclusive_clauses(directive: &Directive) -> Checked {
    use ClauseKind::*;
    const GROUPS: &[&[ClauseKind]] = &[
        &[Seq, Auto, Independent],
        &[Seq, Gang],
        &[Seq, Worker],
        &[Seq, Vector],
        &[Read, Write, Update],
        &[Read, Capture],
        &[Read, Write, Compare],
        &[Inclusive, Exclusive],
        &[Copyprivate, Nowait],
        &[MemoryOrder],
        &[Grainsize, NumTasks],
        &[Nogroup, Reduction],
        &[Ordered, Order],
        &[Cancelled],
    ];
    for group in GROUPS {
        let mut present = directive.clauses.iter().filter(|clause| group.contains(&clause.kind));
        let Some(first) = present.next() else { continue };
        if let Some(second) = present.find(|clause| clause.spelling != first.spelling) {
            let message = format!("'{}' cannot be used with '{}'", second.spelling, first.spelling);
            return Err(Diagnostic::error(second.span, message));
        }
    }
    Ok(())
}

fn clause(directive: &Directive, clause: &Clause, facts: &dyn Facts) -> Checked {
    use ClauseKind::*;
    let spelling = clause.spelling;
    if matches!(
        clause.kind,
        NumTeams | NumThreads | VectorLength | ThreadLimit | Grainsize | NumTasks | Tile | Schedule
    ) {
        let positive = clause.expressions().all(|expr| facts.constant(expr).is_none_or(|value| value > 0));
        ensure(positive, clause.span, || format!("the argument of '{spelling}' must be positive"))?;
    }
    if clause.kind == Map {
        let allowed: &[&str] = match directive.leaves[0] {
            Leaf::TargetEnterData => &["to", "tofrom", "alloc", "storage"],
            Leaf::TargetExitData => &["from", "tofrom", "release", "delete", "storage"],
            _ => &["to", "from", "tofrom", "alloc", "storage"],
        };
        let is_type = |word: &&&str| ["to", "from", "tofrom", "alloc", "release", "delete", "storage"].contains(word);
        if let Some(word) = clause.words.iter().filter(is_type).find(|word| !allowed.contains(word)) {
            return Err(Diagnostic::error(clause.span, format!("{} cannot take map type '{word}'", directive.name())));
        }
    }
    if clause.has("inscan") {
        let is_plain_loop =
            directive.has_any(&[Leaf::For, Leaf::Simd]) && !directive.has_any(&[Leaf::Distribute, Leaf::Taskloop]);
        ensure(is_plain_loop, clause.span, || format!("{} cannot take an 'inscan' reduction", directive.name()))?;
    }
    if clause.kind == Depend {
        let has_type = clause.words.iter().any(|&word| word != "iterator");
        ensure(has_type, clause.span, || "'depend' needs a dependence type".into())?;
    }
    clause.items.iter().try_for_each(|each| item(directive, clause, each, facts))
}

fn item(directive: &Directive, clause: &Clause, item: &Item, facts: &dyn Facts) -> Checked {
    use ClauseKind::*;
    let (name, spelling) = (&item.name, clause.spelling);
    let demand = |holds, rule: &str| ensure(holds, item.span, || format!("'{name}' in '{spelling}' {rule}"));
    if item.root == Root::AllMemory {
        return demand(clause.kind == Depend && (clause.has("out") || clause.has("inout")), "needs 'out' or 'inout'");
    }
    if matches!(clause.kind, Depend | Hint) {
        return Ok(());
    }
    let is_reduction = matches!(clause.kind, Reduction | TaskReduction | InReduction);
    let is_open_mp = directive.family() == Family::OpenMp;
    let shape = facts.shape(item.ty(facts));
    for (index, step) in item.steps.iter().enumerate() {
        let StepKind::Index { extent, stride, .. } = step.kind else { continue };
        let is_bounded =
            !item.steps[..index].last().is_some_and(Step::is_follow) && facts.is_complete(item.ty_after(index, facts));
        demand(is_bounded || !matches!(extent, Extent::ToEnd), "needs a length: the size of its target is unknown")?;
        let is_unit = stride.is_none_or(|stride| facts.constant(stride) == Some(1));
        demand(is_unit || matches!(clause.kind, To | From), "must be contiguous")?;
    }
    let needs_size = !matches!(clause.kind, Shared | Present | UseDevice | UseDeviceAddress | DeviceAddress | Operand);
    demand(!needs_size || facts.is_complete(item.ty(facts)), "has an incomplete type")?;
    if matches!(clause.kind, Attach | Detach) || clause.kind == DevicePointer && !is_open_mp {
        demand(matches!(shape, Shape::Pointer(_)), "must be a pointer")?;
    }
    if clause.kind == Linear {
        demand(matches!(shape, Shape::Pointer(_) | Shape::Integer { .. }), "must be an integer or a pointer")?;
    }
    let is_sharing = clause.kind.privatises() || is_reduction || matches!(clause.kind, Shared | Copyin | Copyprivate);
    let names_variable = is_sharing || matches!(clause.kind, UseDevice | UseDeviceAddress | DevicePointer | Allocate);
    let Some(variable) = item.variable() else { return demand(!names_variable, "must be a variable") };
    if is_sharing {
        let is_local_part = item.indirections() == 0 || item.is_behind_root();
        demand(item.is_whole() || (is_reduction || !is_open_mp) && is_local_part, "must be a whole variable")?;
        let is_thread_local = facts.has(variable, Traits::THREAD_LOCAL);
        demand(is_thread_local || clause.kind != Copyin, "must be threadprivate")?;
        demand(!is_thread_local || matches!(clause.kind, Copyin | Copyprivate), "must not be threadprivate")?;
        let is_assigned = is_reduction || matches!(clause.kind, Lastprivate | Linear);
        demand(!is_assigned || item.indirections() > 0 || !facts.has(variable, Traits::CONSTANT), "is constant")?;
    }
    Ok(())
}

/// OpenMP 5.2, 5.4: only `firstprivate` and `lastprivate` may both name a variable.
fn one_sharing_clause(directive: &Directive) -> Checked {
    let mut seen: Vec<(Var, &Clause)> = Vec::new();
    for clause in
        directive.clauses.iter().filter(|clause| clause.kind.privatises() || clause.kind == ClauseKind::Shared)
    {
        for item in clause.items.iter().filter(|item| item.is_whole()) {
            let Some(variable) = item.variable() else { continue };
            let pair = |a, b| a == ClauseKind::Firstprivate && b == ClauseKind::Lastprivate;
            let clashes = |(other, earlier): &&(Var, &Clause)| {
                let repeats = earlier.kind == clause.kind && clause.kind != ClauseKind::Reduction;
                *other == variable && !repeats && !pair(earlier.kind, clause.kind) && !pair(clause.kind, earlier.kind)
            };
            if let Some((_, earlier)) = seen.iter().find(clashes) {
                let message = format!("'{}' is in both '{}' and '{}'", item.name, earlier.spelling, clause.spelling);
                return Err(Diagnostic::error(item.span, message));
            }
            seen.push((variable, clause));
        }
    }
    Ok(())
}

/// Whether a built-in operator works on elements of this type. OpenACC reduces a record member by member.
pub(super) fn can_reduce(operator: Operator, element: Ty, facts: &dyn Facts) -> bool {
    match facts.shape(element) {
        Shape::Boolean(_) | Shape::Integer { .. } => true,
        Shape::Float(_) => !matches!(operator, Operator::BitAnd | Operator::BitOr | Operator::BitXor),
        Shape::Complex(_) => matches!(operator, Operator::Add | Operator::Mul),
        Shape::Record => {
            let members = facts.members(element);
            !members.is_empty() && members.iter().all(|&(_, ty)| can_reduce(operator, facts.element(ty), facts))
        }
        Shape::Pointer(_) | Shape::Array(_) | Shape::Other => false,
    }
}

/// OpenMP's `default(none)`. OpenACC's depends on the data constructs outside, so the capture table applies it.
pub(super) fn default_none(construct: &Construct, facts: &dyn Facts, diagnostics: &Diagnostics) {
    let directive = &construct.directive;
    if directive.family() == Family::OpenAcc || !directive.all(ClauseKind::Default).any(|clause| clause.has("none")) {
        return;
    }
    for (variable, span) in crate::sharing::unlisted(construct, facts) {
        if !facts.has(variable, Traits::CONSTANT) {
            let message = format!("'{}' needs a data-sharing clause", facts.name(variable));
            let error = Diagnostic::error(span, message).note(directive.span, "this directive says 'default(none)'");
            diagnostics.report(error);
        }
    }
}
