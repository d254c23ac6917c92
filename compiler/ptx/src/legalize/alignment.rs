//! Proves accesses better aligned than their types say, so that neighbours can become one wide access.
//!
//! A kernel's arrays nearly always start at a multiple of 16 bytes, but nothing promises it. If that would help, the
//! kernel gets a second copy of its code, and a test in front chooses.

use ferry_ir::analysis::Cfg;
use ferry_ir::*;

use crate::edit::{build, substitute};
use crate::spaces::{Spaces, read_only_loads};
use crate::vectors::{self, WIDEST};

/// Larger kernels are not worth copying.
const MAX_COPIED: usize = 3000;

pub fn improve(module: &Module, body: &mut Body, is_kernel: bool) {
    raise(module, body, &[]);
    if !is_kernel || body.live_insts().count() > MAX_COPIED {
        return;
    }
    let wide_accesses = |body: &Body| {
        let read_only = read_only_loads(module, body, &Spaces::infer(module, body, true), true);
        vectors::find(body, &read_only).iter().map(|vector| vector.members.len() - 1).sum::<usize>()
    };
    let with = |assumed: &[Value]| {
        let mut copy = body.clone();
        raise(module, &mut copy, assumed);
        (wide_accesses(&copy), copy)
    };
    let mut assumed: Vec<Value> = body.params().iter().copied().filter(|&it| body.ty(it) == Type::Ptr).collect();
    let (most, mut aligned) = with(&assumed);
    if most == wide_accesses(body) {
        return;
    }
    // Only the pointers that matter are tested.
    for param in assumed.clone() {
        let others: Vec<Value> = assumed.iter().copied().filter(|&other| other != param).collect();
        let (count, copy) = with(&others);
        if count == most {
            (assumed, aligned) = (others, copy);
        }
    }
    add_version(body, &aligned, &assumed);
}

fn add_version(body: &mut Body, aligned: &Body, tested: &[Value]) {
    let general = body.split_block(body.entry(), 0);
    let copy = body.import(aligned);
    // Analyses know the kernel's own parameters best, so the copy uses them directly.
    let own = std::mem::take(&mut body.blocks[copy.block(aligned.entry())].params);
    substitute(body, &own.into_iter().zip(body.params().to_vec()).collect());
    build(body, |b| {
        let bits = tested.iter().fold(b.int(Type::I64, 0), |bits, &pointer| {
            let address = b.cast(Cast::Bits, pointer, Type::I64);
            b.binary(BinaryOp::Or, address, bits)
        });
        let low_bits = b.binary_imm(BinaryOp::And, bits, (WIDEST - 1).into());
        let is_aligned = b.compare_imm(Condition::Eq, low_bits, 0);
        b.branch(is_aligned, copy.block(aligned.entry()), general);
    });
}

/// A number's remainder by a power of two that is at most [`WIDEST`].
#[derive(Clone, Copy, PartialEq, Eq)]
struct LowBits {
    modulus: u32,
    remainder: u32,
}

impl LowBits {
    const UNKNOWN: LowBits = LowBits { modulus: 1, remainder: 0 };

    fn new(modulus: u32, value: u32) -> LowBits {
        let modulus = modulus.clamp(1, WIDEST);
        LowBits { modulus, remainder: value % modulus }
    }

    /// The largest power of two that is known to divide the number.
    fn alignment(self) -> u32 {
        1 << (self.remainder | self.modulus).trailing_zeros()
    }

    fn either(self, other: LowBits) -> LowBits {
        let differing = self.remainder ^ other.remainder | self.modulus | other.modulus;
        LowBits::new(1 << differing.trailing_zeros(), self.remainder)
    }

    fn times(self, other: LowBits) -> LowBits {
        let modulus = (self.modulus * other.alignment()).min(other.modulus * self.alignment());
        LowBits::new(modulus, self.remainder * other.remainder)
    }
}

/// Raises the alignment of each access to what is proved, if the `assumed` parameters are fully aligned.
fn raise(module: &Module, body: &mut Body, assumed: &[Value]) {
    let known = low_bits(module, body, assumed);
    for inst in body.live_insts().collect::<Vec<_>>() {
        let InstData { op: Op::Load(access) | Op::Store(access), args, .. } = &mut body.insts[inst] else { continue };
        access.align = access.align.max(known[args[0]].map_or(1, LowBits::alignment));
    }
}

fn low_bits(module: &Module, body: &Body, assumed: &[Value]) -> SecondaryMap<Value, Option<LowBits>> {
    let mut known = SecondaryMap::new();
    for (value, data) in body.values.iter() {
        known[value] = match data.def {
            ValueDef::Constant(Constant::Bits(bits)) => Some(LowBits::new(WIDEST, bits as u32)),
            ValueDef::Constant(Constant::Symbol(SymbolId::Global(id))) => {
                Some(LowBits::new(module.globals.get(id).map_or(1, |global| global.symbol.align), 0))
            }
            ValueDef::Param(_) if assumed.contains(&value) => Some(LowBits::new(WIDEST, 0)),
            ValueDef::Param(block) if block != body.entry() => None,
            ValueDef::Result(_) => None,
            _ => Some(LowBits::UNKNOWN),
        };
    }
    let (cfg, mut changed) = (Cfg::new(body), true);
    while std::mem::take(&mut changed) {
        let mut learn = |known: &mut SecondaryMap<Value, Option<LowBits>>, value: Value, bits: LowBits| {
            let bits = Some(known[value].map_or(bits, |old| old.either(bits)));
            changed |= std::mem::replace(&mut known[value], bits) != bits;
        };
        for &block in cfg.order() {
            for inst in body.blocks[block].insts.iter().map(|&inst| &body.insts[inst]) {
                let bits = transfer(body, inst, |index| known[inst.args[index]].unwrap_or(LowBits::UNKNOWN));
                inst.results.iter().for_each(|&result| learn(&mut known, result, bits));
            }
            for edge in body.blocks[block].terminator.edges() {
                for (&arg, &param) in edge.args.iter().zip(&body.blocks[edge.to].params) {
                    let bits = known[arg].unwrap_or(LowBits::UNKNOWN);
                    learn(&mut known, param, bits);
                }
            }
        }
    }
    known
}

fn transfer(body: &Body, inst: &InstData, arg: impl Fn(usize) -> LowBits) -> LowBits {
    let common = || arg(0).modulus.min(arg(1).modulus);
    match inst.op {
        Op::PtrAdd | Op::Binary(BinaryOp::Add, _) => LowBits::new(common(), arg(0).remainder + arg(1).remainder),
        Op::Binary(BinaryOp::Sub, _) => LowBits::new(common(), arg(0).remainder.wrapping_sub(arg(1).remainder)),
        Op::Binary(BinaryOp::Mul, _) => arg(0).times(arg(1)),
        Op::Binary(BinaryOp::Shl, _) if let Some(count) = body.as_bits(inst.args[1]) => {
            arg(0).times(LowBits::new(WIDEST, 1 << count.min(8)))
        }
        Op::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend) if body.ty(inst.args[0]).is_int() => arg(0),
        Op::Select => arg(1).either(arg(2)),
        _ => LowBits::UNKNOWN,
    }
}
