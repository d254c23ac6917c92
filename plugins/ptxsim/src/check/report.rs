//! Words the findings, with the likeliest mend.

use super::Site;
use super::races::{Cause, Race};
use super::unwritten::Finding;
use crate::exec::Launch;
use crate::fault::Fault;
use crate::memory::{Datum, Home, SHARED, identify, window};

pub fn unwritten(launch: &Launch, Finding { lane, origin }: Finding) -> Box<Fault> {
    let datum = datum(launch, origin.address);
    let mend = match datum.home {
        Home::Mapped => "if the host has the value, map it with `copyin`, `copy`, `to` or `tofrom`, or `update` it",
        Home::Team => "set it before it is read; to start with the host's value, make it `firstprivate`",
        Home::Allocated => "set it, or copy the host's data there, before it is read",
    };
    let mut fault =
        Fault::failure(lane, format!("use of unwritten memory: nothing has written {datum}\n  mend: {mend}"));
    fault.place = Some(place(launch, origin.site));
    fault
}

pub fn race(launch: &Launch, address: u64, race: &Race) -> Box<Fault> {
    let datum = datum(launch, address);
    let site = launch.ledger.sites.lock().get(race.earlier.site() as usize).copied();
    let there = site.map_or("another line".into(), |site| place(launch, site));
    let block = launch.ledger.order.block_of(race.earlier).unwrap_or(0);
    let ([bx, by, bz], [x, y, z]) = (split(block, launch.grid), split(race.earlier.thread() as u64, launch.block));
    let (does, did) =
        (if race.writes { "writes" } else { "reads" }, if race.earlier_writes { "wrote" } else { "read" });
    let title = if race.cause == Cause::ReadOnly { "write to data taken as read-only" } else { "data race" };
    Fault::failure(
        race.lane,
        format!(
            "{title}: a thread {does} {datum}\n  {there}: block ({bx}, {by}, {bz}), thread ({x}, {y}, {z}) {did} it{}\n  \
             mend: {}",
            if race.cause == Cause::ReadOnly { "" } else { ", and nothing orders the two" },
            mend(race.cause, &datum)
        ),
    )
}

fn mend(cause: Cause, datum: &Datum) -> String {
    let clause = |clause| format!("`{clause}{})`", datum.name.as_deref().unwrap_or("..."));
    match cause {
        Cause::ReadOnly => "remove `restrict` from pointers that overlap".into(),
        Cause::HalfAtomic => "one access is atomic; make the other `atomic` too, or put it after a barrier".into(),
        Cause::Update if datum.index.is_none() => {
            format!("add a clause such as {}, or make the update `atomic`", clause("reduction(+:"))
        }
        Cause::Update => "make the update `atomic`, or name the array in a `reduction` clause".into(),
        Cause::Overwrite if datum.index.is_none() => {
            format!("if each iteration needs its own, add {}; to share it, use `atomic`", clause("private("))
        }
        Cause::Dependence if datum.index.is_none() => format!(
            "if each iteration needs its own, add {}; to hand it over, use a barrier, a lock or `flush`",
            clause("private(")
        ),
        Cause::Overwrite => {
            format!("if it is scratch space, add {}; otherwise two iterations store to one element", clause("private("))
        }
        Cause::Dependence => {
            "the iterations are not independent; write to a second array, or run the loop in order".into()
        }
    }
}

fn datum(launch: &Launch, address: u64) -> Datum {
    if window(address) != SHARED {
        return identify(launch.arena, address);
    }
    let offset = (address - SHARED) as usize;
    let (symbol, range) = launch.shared_ranges().find(|(_, range)| range.contains(&offset)).unwrap_or_default();
    Datum::in_shared(symbol, offset.saturating_sub(range.start), range.len())
}

fn place(launch: &Launch, (id, pc): Site) -> String {
    launch.modules.iter().find(|program| program.id == id).unwrap_or(&launch.program).place_of(pc)
}

fn split(index: u64, [width, height, _]: [u32; 3]) -> [u64; 3] {
    let (width, height) = (u64::from(width), u64::from(height));
    [index % width, index / width % height, index / width / height]
}
