//! Adds a lane function's versions to the module, and makes the function choose among them.
//!
//! ```text
//! f(args):  if (level >= AVX512) return f.avx512(args);
//!           if (level >= AVX2) return f.avx2(args);
//!           the code for one lane
//! ```

use ferry_abi::entry::SIMD_LEVEL;
use ferry_ir::{
    Attributes, Body, Builder, Condition, Contents, Definition, Edge, FuncId, Function, Global, GlobalId, Linkage,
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

pub struct Dispatcher<'a> {
    options: &'a Options,
    /// Added to the module when first needed.
    source: Option<LevelSource>,
}

impl Dispatcher<'_> {
    pub fn new(options: &Options) -> Dispatcher<'_> {
        Dispatcher { options, source: None }
    }

    pub fn install(&mut self, module: &mut Module, id: FuncId, mut body: Body, versions: Vec<Version>) {
        if !versions.is_empty() {
            body = self.add_choice(module, id, body, versions);
        }
        let function = &mut module.functions[id];
        function.lanes = None;
        function.definition = Definition::Body(Box::new(body));
    }

    fn add_choice(&mut self, module: &mut Module, id: FuncId, body: Body, versions: Vec<Version>) -> Body {
        let mut builder = Builder::resume(body);
        let (entry, args) = (builder.body.entry(), Values::from(builder.body.params()));
        let one_lane = builder.body.split_block(entry, 0);
        builder.loc = module.functions[id].symbol.loc;
        let mut level = None;
        for Version { target, code } in versions {
            let suffix = if target.level == SimdLevel::Avx512 { "avx512" } else { "avx2" };
            let Function { symbol, signature, .. } = &module.functions[id];
            let symbol = Symbol { loc: symbol.loc, ..internal(format!("{}.{suffix}", symbol.name)) };
            let version = module.functions.push(machine_function(symbol, signature.clone(), code));
            let (run, next) = (builder.add_block(), builder.add_block());
            if target.level <= self.options.lowest {
                builder.jump(run);
            } else {
                let level = *level.get_or_insert_with(|| self.read_level(module, &mut builder));
                let can_run = builder.compare_imm(Condition::UGe, level, target.level as i128);
                builder.branch(can_run, run, next);
            }
            builder.switch_to(run);
            builder.effect(Op::Call(version), &args);
            builder.ret(&[]);
            builder.switch_to(next);
        }
        builder.jump(one_lane);
        builder.body.remove_unreachable_blocks();
        builder.body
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
