//! Makes a kernel's entry function.

use std::rc::Rc;

use ferry_ir::*;
use smallvec::smallvec;

use super::context::{Context, Member, Mode, Runners, Spread};
use super::plan::{Plan, Style};
use super::survey::Site;
use super::{Lowering, Place};
use crate::edit::Structured;

impl Lowering<'_> {
    pub(super) fn kernel(&mut self, index: usize) -> (ferry_abi::kernel::Kernel, String) {
        let survey = Rc::clone(&self.survey);
        let parallel::Kernel { fork, loc } = &survey.source.kernels[index];
        let region = &survey.source.functions[fork.body];
        self.plan = Plan::new(&survey, fork);

        let mut b = Builder::new(&region.signature);
        b.loc = *loc;
        let words = b.body.params().to_vec();
        let (counters, scratch) = (b.body.add_param(b.block, Type::Ptr), b.body.add_param(b.block, Type::Ptr));
        let rows = b.int(Type::I32, self.plan.rows.into());
        let context = Context { counters, scratch, rows, ..Context::initial(&mut b) };
        if self.plan.settings {
            self.call_library(&mut b, "__ferry_team_start", &[], &[], context);
        }
        self.run_region(&mut b, Site::of_kernel(fork), &words, context);
        b.ret(&[]);

        let mut body = b.body;
        let original = survey.body(fork.body);
        let unaliased = original.params().iter().zip(&words).filter(|(param, _)| original.unaliased.contains(param));
        body.unaliased = unaliased.map(|(_, &word)| word).collect();
        for (param, size) in [(counters, self.plan.counters), (scratch, self.plan.scratch)] {
            if size == 0 {
                let (entry, null) = (body.entry(), body.int(Type::Ptr, 0));
                body.blocks[entry].params.retain(|other| *other != param);
                body.map_uses(|value| if value == param { null } else { value });
            } else {
                body.unaliased.push(param);
            }
        }
        let entry = self.add_function(&region.symbol, body, &[]);
        self.module.functions[entry].symbol.name = entry_name(&region.symbol.name, index);
        self.module.kernels[index].fork.body = entry;
        (self.plan.describe(words.len()), self.plan.remark())
    }

    fn run_region(&mut self, b: &mut Builder, site: Site, words: &[Value], context: Context) {
        let region = site.fork.body;
        let alone = |runners| Mode::of(runners, Spread::Alone);
        match self.plan.style {
            Style::Flat => {
                let place = Place { mode: alone(Runners::Block), context, replicated: Default::default() };
                self.fork_block(b, &site, None, words, &place);
            }
            Style::Guarded => _ = self.call_specialised(b, region, words, alone(Runners::Block), context),
            Style::Serial if self.plan.x.max == 1 => {
                self.call_specialised(b, region, words, alone(Runners::One), context);
            }
            // The other threads are there only so that the program can ask how many it could have.
            Style::Serial => {
                let is_first = is_first_thread(b);
                b.when(is_first, |b| _ = self.call_specialised(b, region, words, alone(Runners::One), context));
            }
            Style::Generic => {
                let is_first = is_first_thread(b);
                b.choose(is_first, |b, leads| {
                    if leads {
                        let context = Context { leads: b.int(Type::I32, 1), ..context };
                        self.call_specialised(b, region, words, alone(Runners::Leader), context);
                    }
                    self.call_library(
                        b,
                        if leads { "__ferry_team_dismiss" } else { "__ferry_team_serve" },
                        &[],
                        &[],
                        context,
                    );
                    smallvec![]
                });
            }
        }
    }
}

fn is_first_thread(b: &mut Builder) -> Value {
    let thread = Member::along(b, 'x').index;
    b.compare_imm(Condition::Eq, thread, 0)
}

/// Profilers show this name, so it starts with that of the function that holds the region.
fn entry_name(region: &str, index: usize) -> String {
    format!("{}__kernel{index}", region.split('.').next().unwrap_or(region))
}
