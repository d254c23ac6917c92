//! Adds a lane function's versions to the module, and makes the function choose among them.
//!
//! ```text
//! f(args):  if (level >= AVX512) return f.avx512(args);
//!           if (level >= AVX2) return f.avx2(args);
//!           the code for one lane
//! ```

use ferry_abi::entry::SIMD_LEVEL;
use ferry_ir::{
    Attributes, Block, Builder, Condition, Contents, Definition, Edge, FuncId, Function, Global, GlobalId, Linkage,
    MachineCode, Module, Op, Ordering, Signature, Symbol, Type, Value, Values,
};

use crate::x86::{CODE_ALIGNMENT, level_detector};
use crate::{Options, SimdLevel, Version};

/// What the object's own record of the level holds until the CPU has been asked.
const UNKNOWN: u8 = u8::MAX;

#[derive(Clone, Copy)]
struct LevelSource {
    variable: GlobalId,
    /// Without the runtime: the function whose answer the variable keeps.
    detector: Option<FuncId>,
}

pub struct Dispatcher {
    options: Options,
    /// Makes the versions' names unique.
    choices: u32,
    /// Added to the module when first needed.
    source: Option<LevelSource>,
}

impl Dispatcher {
    pub fn new(options: Options) -> Dispatcher {
        Dispatcher { options, choices: 0, source: None }
    }

    /// Makes the function run the widest version that the CPU can, if any, in place of its own code.
    pub fn add_choice(&mut self, module: &mut Module, id: FuncId, builder: &mut Builder, versions: Vec<Version>) {
        let (entry, args) = (builder.body.entry(), Values::from(builder.body.params()));
        let (own_code, done) = (builder.body.split_block(entry, 0), builder.add_block());
        builder.loc = module.functions[id].symbol.loc;
        builder.switch_to(entry);
        self.call_widest(module, id, builder, versions, &args, [done, own_code]);
        builder.switch_to(done);
        builder.ret(&[]);
    }

    /// Ends the current block. It goes on to the first of `onward` if a version has run, and otherwise to the second.
    pub fn call_widest(
        &mut self,
        module: &mut Module,
        owner: FuncId,
        builder: &mut Builder,
        versions: Vec<Version>,
        args: &[Value],
        onward: [Block; 2],
    ) {
        let types: Vec<Type> = args.iter().map(|&arg| builder.ty(arg)).collect();
        let mut level = None;
        self.choices += 1;
        for Version { target, code, may_decline } in versions {
            let suffix = if target.level == SimdLevel::Avx512 { "avx512" } else { "avx2" };
            let name = format!("{}.{suffix}.{}", module.functions[owner].symbol.name, self.choices);
            let symbol = Symbol { loc: builder.loc, ..internal(name) };
            let version =
                module.functions.push(machine_function(symbol, Signature::of_scalars(&types, &[Type::I8]), code));
            let (run, next) = (builder.add_block(), builder.add_block());
            if target.level <= self.options.lowest {
                builder.jump(run);
            } else {
                let level = *level.get_or_insert_with(|| self.read_level(module, builder));
                let can_run = builder.compare_imm(Condition::UGe, level, target.level as i128);
                builder.branch(can_run, run, next);
            }
            builder.switch_to(run);
            let done = builder.value(Op::Call(version), args, Type::I8);
            if may_decline {
                let done = builder.compare_imm(Condition::Ne, done, 0);
                builder.branch(done, onward[0], onward[1]);
            } else {
                builder.jump(onward[0]);
            }
            builder.switch_to(next);
        }
        builder.jump(onward[1]);
    }

    fn read_level(&mut self, module: &mut Module, builder: &mut Builder) -> Value {
        let has_runtime = self.options.has_runtime;
        let source =
            *self.source.get_or_insert_with(|| if has_runtime { import_level(module) } else { own_level(module) });
        let address = builder.address_of(source.variable.into());
        let level = builder.value(Op::AtomicLoad(Ordering::Relaxed), &[address], Type::I8);
        let Some(detector) = source.detector else { return level };
        let (ask, known) = (builder.add_block(), builder.add_block());
        builder.body.blocks[ask].cold = true;
        let is_unknown = builder.compare_imm(Condition::Eq, level, UNKNOWN.into());
        builder.branch(is_unknown, ask, Edge::new(known, &[level]));
        builder.switch_to(ask);
        let answer = builder.value(Op::Call(detector), &[], Type::I8);
        builder.effect(Op::AtomicStore(Ordering::Relaxed), &[address, answer]);
        builder.jump(Edge::new(known, &[answer]));
        builder.switch_to(known);
        builder.body.add_param(known, Type::I8)
    }
}

fn internal(name: String) -> Symbol {
    Symbol { name, linkage: Linkage::Internal, align: CODE_ALIGNMENT, ..Symbol::default() }
}

fn machine_function(symbol: Symbol, signature: Signature, code: MachineCode) -> Function {
    let definition = Definition::Machine(Box::new(code));
    Function { symbol, signature, attributes: Attributes::NO_INLINE, lanes: None, definition }
}

fn import_level(module: &mut Module) -> LevelSource {
    let declared = module.globals.iter().find(|(_, global)| global.symbol.name == SIMD_LEVEL).map(|(id, _)| id);
    let symbol = Symbol { name: SIMD_LEVEL.into(), align: 1, ..Symbol::default() };
    let variable = declared.unwrap_or_else(|| module.globals.push(Global { symbol, size: 1, ..Global::default() }));
    LevelSource { variable, detector: None }
}

fn own_level(module: &mut Module) -> LevelSource {
    let contents = Contents::Data { bytes: vec![UNKNOWN], pointers: Vec::new() };
    let global = Global { symbol: internal("ferry.simd_level".into()), size: 1, contents, ..Global::default() };
    let signature = Signature::of_scalars(&[], &[Type::I8]);
    let detector = machine_function(internal("ferry.detect_simd_level".into()), signature, level_detector());
    LevelSource { variable: module.globals.push(global), detector: Some(module.functions.push(detector)) }
}
