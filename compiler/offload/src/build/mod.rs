//! Builds the IR of a construct.

mod acc;
mod atomic;
mod data;
mod emitter;
mod flow;
mod loops;
mod omp;
mod outline;
mod private;
mod reduction;
mod region;

use emitter::Emitter;
pub use emitter::State;

use crate::Language;
use crate::directive::{ClauseKind, Construct, Leaf};

/// Appends a construct to the function that the front end is building.
pub fn build_construct(language: &mut dyn Language, construct: &Construct) {
    let mut emitter = Emitter { language };
    emitter.locate_at(construct.directive.span);
    emitter.scoped(|emitter| emitter.construct(construct));
}

impl Emitter<'_> {
    fn construct(&mut self, construct: &Construct) {
        use Leaf::*;
        let directive = &construct.directive;
        match directive.leaves[0] {
            AccParallel | Serial => self.acc_region(construct),
            Kernels => self.kernels(construct),
            AccLoop if self.language.state().probe.is_some() => self.probe_loop(construct),
            AccLoop => self.acc_loop(construct),
            Target | Teams | Distribute | Parallel | For | Simd | Loop | Sections | Single | Scope => {
                self.team_construct(construct);
            }
            Masked | Master => self.masked(construct),
            Data | Declare | TargetData | HostData => self.data_region(construct),
            EnterData | ExitData | Update | TargetEnterData | TargetExitData | TargetUpdate => {
                self.move_data(construct)
            }
            Wait => self.wait(directive),
            Init | Shutdown | Set => self.manage_device(directive),
            AccAtomic | Atomic => self.atomic(construct),
            Task => self.task(construct),
            Taskloop => self.taskloop(construct),
            // A graph is never recorded, so its code runs each time.
            Taskgraph if directive.says(ClauseKind::Nogroup) => self.block(construct),
            Taskgroup | Taskgraph => self.taskgroup(construct),
            Taskwait => self.taskwait(directive),
            Taskyield => self.perform(ferry_abi::threads::TASKYIELD, &[]),
            Depobj => self.dependence_object(directive),
            Dispatch => self.dispatch_call(construct),
            Interop => self.interop(directive),
            Critical => self.critical(construct),
            Barrier => self.barrier(),
            Flush => self.flush(directive),
            Ordered => self.ordered(construct),
            Cancel | CancellationPoint => self.cancel(directive),
            Error => self.run_time_error(directive),
            Allocate => self.allocated_variables(construct),
            Tile => self.tile(construct),
            Interchange | Reverse => self.reorder(construct),
            Scan => self.scan_input(construct),
            // These promise or advise, and change no result.
            Assume | Unroll | Cache | Nothing => self.block(construct),
            Section => self.error(directive.span, "'omp section' must stand directly in 'omp sections'"),
            Routine | Threadprivate | DeclareReduction | DeclareMapper | Metadirective | BeginMetadirective
            | EndMetadirective | DeclareVariant | BeginDeclareVariant | EndDeclareVariant | DeclareSimd
            | DeclareTarget | BeginDeclareTarget | EndDeclareTarget | Requires | Assumes | BeginAssumes
            | EndAssumes => {
                unreachable!("the front end acts on declarations as it parses them")
            }
        }
    }
}
