//! The constructs that prepare a call into other code (OpenMP 5.2, 7.6 and 14.1).

use ferry_abi::entry::{DEFAULT_DEVICE, SET_DEFAULT_DEVICE};
use ferry_ir::Type;

use crate::build::Emitter;
use crate::directive::{ClauseKind, Construct, Directive};

impl Emitter<'_> {
    /// The front end has chosen the variant already.
    pub fn dispatch_call(&mut self, construct: &Construct) {
        self.await_dependences(&construct.directive);
        let Some(device) = construct.directive.expr(ClauseKind::Device) else { return self.block(construct) };
        let (device, outer) = (self.integer(device, Type::I32), self.ask(DEFAULT_DEVICE, &[]));
        self.perform(SET_DEFAULT_DEVICE, &[device]);
        self.block_then(construct, SET_DEFAULT_DEVICE, &[outer]);
    }

    /// Ferry offers no foreign runtime, so every object is `omp_interop_none`.
    pub fn interop(&mut self, directive: &Directive) {
        self.await_dependences(directive);
        for item in directive.items(ClauseKind::Initialise).chain(directive.items(ClauseKind::Destroy)) {
            let (object, none) = (self.locate(item).run.start, self.i64(0));
            self.ir().store(object, none);
        }
    }
}
