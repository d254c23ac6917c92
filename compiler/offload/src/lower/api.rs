//! Calls of the OpenACC and OpenMP routines.

use ferry_abi::api::{bound_name, device_type};
use ferry_ir::{BinaryOp, Builder, Cast, Condition, Constant, Definition, FuncId, Module, Op, SymbolId, Type, Value};
use rustc_hash::FxHashMap;

use super::{expand, take_body};

/// A function `int (void)` that front ends may call: whether a device runs the code. No call of it survives.
pub const ON_DEVICE: &str = "__ferry_on_device";

type Answer = fn(&mut Builder, Value, &[Value]) -> Value;

/// Expresses the queries about the running device by [`Op::OnDevice`], and gives the other routines Ferry's names.
/// Without `builtins`, a query that the program wrote stays a call.
pub fn bind_api(module: &mut Module, builtins: bool) {
    let mut queries: FxHashMap<FuncId, Answer> = FxHashMap::default();
    let mut renamed = FxHashMap::default();
    for (id, function) in
        module.functions.iter().filter(|(_, function)| matches!(function.definition, Definition::Declared))
    {
        let (name, signature) = (&*function.symbol.name, &function.signature);
        let takes = |types: &[Type]| {
            signature.argument_types().eq(types.iter().copied()) && signature.result_types().eq([Type::I32])
        };
        match name {
            ON_DEVICE => queries.insert(id, |_, on_device, _| on_device),
            "omp_is_initial_device" if builtins && takes(&[]) => queries.insert(id, is_initial_device),
            "acc_on_device" if builtins && takes(&[Type::I32]) => queries.insert(id, is_on_device_type),
            _ => None,
        };
        if name.starts_with("omp_") || name.starts_with("acc_") {
            renamed.extend(bound_name(name).map(|name| (id, name)));
        }
    }
    let callers = module.functions.keys().filter(|&id| !queries.is_empty() && module.functions[id].body().is_some());
    for function in callers.collect::<Vec<_>>() {
        let mut ir = take_body(module, function);
        expand(
            &mut ir,
            |op| matches!(op, Op::Call(callee) if queries.contains_key(callee)),
            |ir, inst| {
                let Op::Call(callee) = inst.op else { return None };
                let on_device = ir.value(Op::OnDevice, &[], Type::Bool);
                let answer = queries[&callee](ir, on_device, &inst.args);
                Some(ir.cast(Cast::ZeroExtend, answer, Type::I32))
            },
        );
        module.functions[function].definition = ir.finish();
    }
    rename(module, renamed);
}

fn is_initial_device(ir: &mut Builder, on_device: Value, _: &[Value]) -> Value {
    ir.binary_imm(BinaryOp::Xor, on_device, 1)
}

fn is_on_device_type(ir: &mut Builder, on_device: Value, arguments: &[Value]) -> Value {
    let pairs = [[device_type::NOT_HOST, device_type::NVIDIA], [device_type::HOST, device_type::NONE]];
    let [there, here] = pairs.map(|pair| {
        let [a, b] = pair.map(|ty| ir.compare_imm(Condition::Eq, arguments[0], ty.into()));
        ir.binary(BinaryOp::Or, a, b)
    });
    ir.select(on_device, there, here)
}

/// A construct may have declared a routine under Ferry's name already. The program's calls then join that one.
fn rename(module: &mut Module, renamed: FxHashMap<FuncId, String>) {
    if renamed.is_empty() {
        return;
    }
    let by_name = module.symbols_by_name();
    let twins: FxHashMap<FuncId, FuncId> =
        renamed.iter().filter_map(|(&id, name)| Some((id, by_name.get(&**name)?.function()?))).collect();
    for (id, name) in renamed.into_iter().filter(|(id, _)| !twins.contains_key(id)) {
        module.functions[id].symbol.name = name;
    }
    let signatures: FxHashMap<_, _> = twins.keys().map(|&id| (id, module.functions[id].signature.clone())).collect();
    let same: Vec<FuncId> = twins
        .iter()
        .filter(|&(id, &twin)| signatures[id] == module.functions[twin].signature)
        .map(|(&id, _)| id)
        .collect();
    for body in module.functions.values_mut().filter(|_| !twins.is_empty()).filter_map(|function| function.body_mut()) {
        for inst in body.live_insts().collect::<Vec<_>>() {
            let Op::Call(callee) = body.insts[inst].op else { continue };
            match twins.get(&callee) {
                Some(&twin) if same.contains(&callee) => body.insts[inst].op = Op::Call(twin),
                Some(&twin) => {
                    let address = body.constant(Type::Ptr, Constant::Symbol(SymbolId::Function(twin)));
                    body.insts[inst].op = Op::CallPointer(Box::new(signatures[&callee].clone()));
                    body.insts[inst].args.insert(0, address);
                }
                None => {}
            }
        }
    }
}
