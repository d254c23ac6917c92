//! Function calls.

use ferry_ir::{self as ir, Op, SymbolId};
use smallvec::SmallVec;

use super::{Lowering, Place, Value};
use crate::tree::*;

impl Lowering<'_> {
    /// An aggregate result goes to `destination`, which the callee cannot reach, or else to a temporary.
    pub(super) fn call(
        &mut self,
        call: ExprId,
        callee: ExprId,
        arguments: &[ExprId],
        destination: Option<Place>,
    ) -> Value {
        let (unit, types) = (self.unit, self.types);
        let (Expr { ty: result_type, span, .. }, function) = (&unit[call], unit.as_function(callee));
        if let Some(value) = function.and_then(|function| self.expand_library_call(call, function, arguments)) {
            return value;
        }
        let variadic = types.pointee(unit[callee].ty).and_then(|ty| types.signature(ty)).and_then(|signature| {
            // A function without a prototype may turn out to be variadic, unless it is defined here.
            let is_unknown =
                !signature.prototyped && function.is_none_or(|function| unit[function].definition.is_none());
            let named = signature.variadic.then_some(signature.parameters.len());
            if is_unknown { Some(ferry_ir::Signature::UNPROTOTYPED as usize) } else { named }
        });
        let signature =
            self.signature(*result_type, arguments.iter().map(|&argument| unit[argument].ty), variadic, *span);

        let address = self.scalar(callee);
        let result = signature.aggregate_result().map(|_| destination.unwrap_or_else(|| self.temporary(*result_type)));
        let mut values: SmallVec<[ir::Value; 8]> = result.iter().map(|place| place.address).collect();
        for &argument in arguments {
            values.push(match self.value(argument) {
                Value::Scalar(value) => value,
                value => self.spill(value, unit[argument].ty).address,
            });
        }
        let outer = self.b.loc;
        self.at(*span);
        let results = self.emit_call(address, signature, &values);
        if function.is_some_and(|function| unit[function].attributes.has(Flags::NORETURN)) {
            self.b.body.blocks[self.b.block].cold = self.b.block != self.b.body.entry();
            self.b.terminate(ir::Terminator::Unreachable);
            self.start_unreachable_block();
        }
        self.b.loc = outer;
        match (result, results.first()) {
            (Some(place), _) if types.is_complex(*result_type) => self.load(place),
            (Some(place), _) => Value::Aggregate(place),
            (None, Some(&value)) => Value::Scalar(value),
            (None, None) => Value::Void,
        }
    }

    /// Calls a function that is known by its name alone.
    pub(crate) fn call_external(
        &mut self,
        name: &str,
        signature: ir::Signature,
        arguments: &[ir::Value],
    ) -> ir::Values {
        let symbol = self.external_function(name, &signature);
        let address = self.b.address_of(symbol);
        self.emit_call(address, signature, arguments)
    }

    fn emit_call(&mut self, address: ir::Value, signature: ir::Signature, arguments: &[ir::Value]) -> ir::Values {
        if let Some(ir::Constant::Symbol(SymbolId::Function(callee))) = self.b.body.as_constant(address)
            && signature.variadic.is_none()
            && self.module.functions[callee].signature == signature
        {
            return self.b.call(callee, &signature, arguments);
        }
        let results: SmallVec<[ir::Type; 2]> = signature.result_types().collect();
        self.b.inst(Op::CallPointer(Box::new(signature)), &[&[address], arguments].concat(), &results)
    }
}
