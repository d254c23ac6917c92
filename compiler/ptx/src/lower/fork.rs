//! Lowers a fork, in the way that the threads which meet it allow.

use ferry_ir::parallel::{Family, Fork, Levels};
use ferry_ir::*;
use smallvec::smallvec;

use super::context::{Context, Member, Mode, Runners, Spread};
use super::survey::{Facts, Request, Site, is_parallel};
use super::{Lowering, Place};
use crate::edit::{Structured, base_of};
use crate::intrinsics::{JOB_SECTION, WARP, block_vote};

/// Whether the fork's members are the group's own threads. If not, the group's leader runs it alone.
pub fn spreads_over(runners: Runners, fork: &Fork) -> bool {
    is_parallel(fork) && (runners == Runners::Block || fork.levels == Levels::LANE)
}

impl Lowering<'_> {
    pub(super) fn fork(&mut self, b: &mut Builder, inst: &InstData, place: &Place) {
        let site = Site::of(&b.body, inst).expect("it is a fork");
        let (sizes, captures) = inst.args.split_at(Fork::SIZES);
        match place.mode.runners {
            _ if !is_parallel(&site.fork) => self.fork_alone(b, &site.fork, captures, place),
            Runners::One => self.fork_alone(b, &site.fork, captures, place),
            Runners::Warp => {
                let lane = Member { count: b.int(Type::I32, WARP.into()), ..Member::along(b, 'x') };
                let mode = members_mode(b, &site.fork, Spread::Warp, captures, place);
                let context = place.context.forked_as(b, site.fork.levels, lane);
                self.call_specialised(b, site.fork.body, captures, mode, context);
            }
            Runners::Block => {
                let count = self.is_partial(&site).then(|| self.thread_count(b, &site, sizes, place.context));
                self.fork_block(b, &site, count, captures, place);
            }
            Runners::Leader => self.fork_waiting(b, &site, sizes, captures, place.context),
            Runners::Unknown => {
                let leads = b.compare_imm(Condition::Ne, place.context.leads, 0);
                b.choose(leads, |b, leads| {
                    match leads {
                        true => self.fork_waiting(b, &site, sizes, captures, place.context),
                        false => self.fork_alone(b, &site.fork, captures, place),
                    }
                    smallvec![]
                });
            }
        }
    }

    /// Whether a fork in a block's code may leave some of its threads out.
    pub(super) fn is_partial(&self, site: &Site) -> bool {
        site.threads != Request::Free || self.plan.settings && !self.plan.rows && is_counted(&site.fork)
    }

    fn fork_alone(&mut self, b: &mut Builder, fork: &Fork, captures: &[Value], place: &Place) {
        let threads = if fork.levels.contains(Levels::THREAD) { Spread::Alone } else { place.mode.threads };
        let context = place.context.forked(b, fork.levels);
        self.call_specialised(b, fork.body, captures, Mode::of(Runners::One, threads), context);
    }

    /// Runs a fork on the first `count` threads of a block that is in step, or on all of them.
    pub(super) fn fork_block(
        &mut self,
        b: &mut Builder,
        site: &Site,
        count: Option<Value>,
        captures: &[Value],
        place: &Place,
    ) {
        let fork = &site.fork;
        let (spread, member) = match count {
            None if self.plan.rows && self.survey.wants_rows(site) => (Spread::Rows, Member::along(b, 'y')),
            None => (Spread::Block, Member::in_block(b, self.plan.rows)),
            Some(count) => (Spread::Part, Member { count, ..Member::in_block(b, self.plan.rows) }),
        };
        let mode = members_mode(b, fork, spread, captures, place);
        let context = place.context.forked_as(b, fork.levels, member);
        if spread != Spread::Part {
            self.call_specialised(b, fork.body, captures, mode, context);
            return;
        }
        let takes_part = b.compare(Condition::ULt, member.index, member.count);
        b.when(takes_part, |b| _ = self.call_specialised(b, fork.body, captures, mode, context));
        if self.survey.own(fork.body).intersects(Facts::BARRIER | Facts::REDUCES | Facts::UNKNOWN) {
            // A member's barrier votes true, so this joins each of them and ends when all the threads are here.
            b.do_while(&[], |b, _| {
                let no = b.int(Type::Bool, 0);
                (block_vote(b, no), smallvec![])
            });
        }
    }

    /// OpenMP 5.2, 10.1.1, with the block's size as the thread limit.
    fn thread_count(&mut self, b: &mut Builder, site: &Site, sizes: &[Value], context: Context) -> Value {
        let block = Member::in_block(b, self.plan.rows).count;
        if !is_counted(&site.fork) {
            return block;
        }
        let or_else = |b: &mut Builder, size, default| {
            let is_given = b.compare_imm(Condition::Ne, size, 0);
            b.select(is_given, size, default)
        };
        let usual = match self.plan.settings {
            true => self.call_library(b, "__ferry_team_default_size", &[], &[Type::I32], context)[0],
            false => block,
        };
        let (wanted, limit) = (or_else(b, sizes[1], usual), or_else(b, sizes[3], block));
        let limit = b.binary(BinaryOp::UMin, limit, block);
        b.binary(BinaryOp::UMin, wanted, limit)
    }

    /// Hands a fork to the threads that wait for this leader, with its captures in a record that they can reach.
    fn fork_waiting(&mut self, b: &mut Builder, site: &Site, sizes: &[Value], captures: &[Value], context: Context) {
        let job = self.job(&site.fork, b.loc);
        let bytes = 8 * captures.len().max(1) as u64;
        let record = self.share(b, bytes, 8, context);
        for (index, &capture) in (0..).zip(captures) {
            let field = b.offset(record, 8 * index);
            b.store(field, capture);
        }
        let (job, count) = (b.address_of(job.into()), self.thread_count(b, site, sizes, context));
        self.call_library(b, "__ferry_team_fork", &[job, record, count], &[], context);
        self.unshare(b, record, context);
    }

    /// Makes the ordinary function `job(record, index, count)`, which runs one member of a fork.
    fn job(&mut self, fork: &Fork, loc: Loc) -> FuncId {
        let original = &self.survey.source.functions[fork.body];
        let (symbol, types) = (original.symbol.clone(), original.signature.argument_types().collect::<Vec<_>>());
        let mut b = Builder::new(&Signature::of_scalars(&[Type::Ptr, Type::I32, Type::I32, Type::I32], &[]));
        b.loc = loc;
        let &[record, index, count, _] = b.body.params() else { unreachable!("it has four parameters") };
        let load = |(index, ty): (u64, Type)| {
            let field = b.offset(record, 8 * index);
            b.load(ty, field)
        };
        let captures: Values = (0..).zip(types).map(load).collect();
        let context = Context::initial(&mut b);
        let place = Place { mode: Mode::of(Runners::One, Spread::Alone), context, replicated: Default::default() };
        let mode = members_mode(&b, fork, Spread::Part, &captures, &place);
        let context = context.forked_as(&mut b, fork.levels, Member { index, count });
        self.call_specialised(&mut b, fork.body, &captures, mode, context);
        b.ret(&[]);
        let job = self.add_function(&symbol, b.body, &[]);
        self.module.functions[job].symbol.section = Some(JOB_SECTION.to_owned());
        job
    }
}

/// Whether the program can choose the number of members.
fn is_counted(fork: &Fork) -> bool {
    fork.family == Family::OpenMp && fork.levels.contains(Levels::THREAD)
}

fn members_mode(b: &Builder, fork: &Fork, spread: Spread, captures: &[Value], place: &Place) -> Mode {
    let runners = if spread == Spread::Rows { Runners::Warp } else { Runners::One };
    let is_replicated = |&index: &usize| place.replicated.contains(&base_of(&b.body, captures[index]));
    let replicated = (0..captures.len()).filter(is_replicated).collect();
    match fork.levels.contains(Levels::THREAD) {
        true => Mode { runners, threads: spread, lanes: Spread::Alone, replicated },
        false => Mode { runners, threads: place.mode.threads, lanes: spread, replicated },
    }
}
