//! Runs IR with scalars of up to 64 bits. It shares no arithmetic with the optimiser.

use ferry_ir::*;

/// The program broke a promise, so any result is right.
#[derive(Debug, PartialEq)]
pub struct Undefined;

/// All that a run shows: its results, the arguments of external calls, and the variables at the end.
#[derive(Debug, PartialEq)]
pub struct Behaviour {
    pub results: Vec<u64>,
    calls: Vec<u64>,
    variables: Vec<u8>,
}

const GLOBAL_SPACING: usize = 256;

struct Machine<'a> {
    module: &'a Module,
    memory: Vec<u8>,
    calls: Vec<u64>,
    /// Broken arithmetic promises are fatal in the original, but the optimiser may speculate.
    strict: bool,
}

pub fn run(module: &Module, name: &str, args: &[u64], strict: bool) -> Result<Behaviour, Undefined> {
    let size = GLOBAL_SPACING * module.globals.len();
    let mut machine = Machine { module, memory: vec![0; size], calls: Vec::new(), strict };
    for (id, global) in &module.globals {
        if let Contents::Data { bytes, .. } = &global.contents {
            machine.memory[id.index() * GLOBAL_SPACING..][..bytes.len()].copy_from_slice(bytes);
        }
    }
    let results = machine.call(module.symbols_by_name()[name].function().unwrap(), args)?;
    Ok(Behaviour { results, calls: machine.calls, variables: machine.memory[..size].to_vec() })
}

impl Machine<'_> {
    fn call(&mut self, function: FuncId, args: &[u64]) -> Result<Vec<u64>, Undefined> {
        let Some(body) = self.module.functions[function].body() else {
            // An external function reads and writes the first variable.
            self.calls.extend(args.iter().copied().chain([self.memory[0].into()]));
            self.memory[0] = self.memory[0].wrapping_add(1);
            return Ok(Vec::new());
        };
        let frame = self.memory.len();
        let mut values: Vec<u64> = Vec::new();
        for data in body.values.values() {
            values.push(match data.def {
                ValueDef::Constant(Constant::Bits(bits)) => bits as u64,
                ValueDef::Constant(Constant::Symbol(SymbolId::Global(id))) => (id.index() * GLOBAL_SPACING) as u64,
                ValueDef::Constant(Constant::Slot(slot)) => {
                    self.memory.extend(vec![0xaa; body.slots[slot].size as usize]);
                    self.memory.len() as u64 - body.slots[slot].size
                }
                _ => 0x55,
            });
        }
        let (mut block, mut args) = (body.entry(), args.to_vec());
        loop {
            let data = &body.blocks[block];
            data.params.iter().zip(args).for_each(|(param, arg)| values[param.index()] = arg);
            for inst in data.insts.iter().map(|&inst| &body.insts[inst]) {
                let operands: Vec<u64> = inst.args.iter().map(|arg| values[arg.index()]).collect();
                let result = self.execute(body, inst, &operands)?;
                inst.results.iter().for_each(|&value| values[value.index()] = result & body.ty(value).mask() as u64);
            }
            let read = |list: &[Value]| list.iter().map(|value| values[value.index()]).collect::<Vec<u64>>();
            let edge = match &data.terminator {
                Terminator::Jump(edge) => edge,
                Terminator::Branch(condition, edges) => &edges[usize::from(values[condition.index()] == 0)],
                Terminator::Switch { value, cases, edges } => {
                    let value = values[value.index()].into();
                    &edges[cases.iter().take_while(|case| !(case.0..=case.1).contains(&value)).count()]
                }
                Terminator::Return(results) => {
                    self.memory.truncate(frame);
                    return Ok(read(results));
                }
                Terminator::Trap | Terminator::Unreachable => return Err(Undefined),
            };
            (block, args) = (edge.to, read(&edge.args));
        }
    }

    fn execute(&mut self, body: &Body, inst: &InstData, args: &[u64]) -> Result<u64, Undefined> {
        let ty = |index: usize| body.ty(inst.args[index]);
        let bytes = |at: usize, count: u64| args[at] as usize..(args[at] + count) as usize;
        match inst.op {
            Op::Binary(op, flags) => {
                return binary(op, if self.strict { flags } else { ArithFlags::empty() }, ty(0), args);
            }
            Op::Compare(condition) => return Ok(compare(condition, ty(0), args).into()),
            Op::Cast(Cast::SignExtend) => return Ok(ty(0).sign_extend(args[0].into()) as u64),
            Op::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::Bits) => return Ok(args[0]),
            Op::Select => return Ok(args[if args[0] != 0 { 1 } else { 2 }]),
            Op::PtrAdd => return Ok(args[0].wrapping_add(args[1])),
            Op::Call(callee) => return Ok(self.call(callee, args)?.first().copied().unwrap_or(0)),
            Op::Load(_) => {
                let held = &self.memory[bytes(0, body.ty(inst.results[0]).bytes().into())];
                return Ok(held.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
            }
            Op::Store(_) => {
                let size = ty(1).bytes();
                self.memory[bytes(0, size.into())].copy_from_slice(&args[1].to_le_bytes()[..size as usize]);
            }
            Op::Copy { .. } => self.memory.copy_within(bytes(1, args[2]), args[0] as usize),
            Op::Fill { .. } => self.memory[bytes(0, args[2])].fill(args[1] as u8),
            ref other => panic!("the interpreter has no {other:?}"),
        }
        Ok(0)
    }
}

fn binary(op: BinaryOp, flags: ArithFlags, ty: Type, args: &[u64]) -> Result<u64, Undefined> {
    use BinaryOp::*;
    let (a, b, width) = (u128::from(args[0]), u128::from(args[1]), ty.bits());
    let (x, y, count) = (ty.sign_extend(a), ty.sign_extend(b), b % u128::from(width));
    let signed = match op {
        SDiv | SRem | UDiv | URem if b == 0 => return Err(Undefined),
        SDiv | SRem if y == -1 && x == -1 << (width - 1) => return Err(Undefined),
        Add => x + y,
        Sub => x - y,
        Mul => x * y,
        SMulHigh => (x * y) >> width,
        UMulHigh => ((a * b) >> width) as i128,
        SDiv => x / y,
        SRem => x % y,
        UDiv => (a / b) as i128,
        URem => (a % b) as i128,
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        Shl => x << count,
        LShr => (a >> count) as i128,
        AShr => x >> count,
        RotateLeft => (a << count | (a << count) >> width) as i128,
        SMin => x.min(y),
        SMax => x.max(y),
        UMin => a.min(b) as i128,
        UMax => a.max(b) as i128,
        other => panic!("the interpreter has no {other:?}"),
    };
    let wrapped = ty.sign_extend(signed as u128) != signed;
    if wrapped && flags.contains(ArithFlags::NO_SIGNED_WRAP) { Err(Undefined) } else { Ok(signed as u64) }
}

fn compare(condition: Condition, ty: Type, args: &[u64]) -> bool {
    let (a, b) = (args[0], args[1]);
    let (x, y) = (ty.sign_extend(a.into()), ty.sign_extend(b.into()));
    match condition {
        Condition::Eq => a == b,
        Condition::Ne => a != b,
        Condition::SLt => x < y,
        Condition::SLe => x <= y,
        Condition::SGt => x > y,
        Condition::SGe => x >= y,
        Condition::ULt => a < b,
        Condition::ULe => a <= b,
        Condition::UGt => a > b,
        Condition::UGe => a >= b,
        other => panic!("the interpreter has no {other:?}"),
    }
}
