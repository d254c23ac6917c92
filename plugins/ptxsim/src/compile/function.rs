//! Compiles one function: declares its names, decodes its instructions and lays them out.

use super::opcode::Opcode;
use super::{Failure, Module, Result, Symbol, at, layout, parameter_layout};
use crate::check::{Effect, Flow};
use crate::exec::{Op, Predicate, ROW_BYTES, Slot};
use crate::program::{Action, Function, Instruction, Pc, Place, Value};
use crate::ptx::syntax::{self, Body, Label, Operand, Scope, Variable};
use crate::ptx::types::{Space, Type};
use rustc_hash::FxHashMap;

/// Of one warp's frame.
const MAX_FRAME_BYTES: usize = 1 << 30;

/// What a name stands for inside a function.
#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Register(Slot, Type),
    /// A `.param` variable of a call.
    Parameter(Value),
    /// An offset among the kernel's parameters.
    KernelParameter(usize),
    /// An offset among the function's local variables.
    Local(usize),
    Label(&'a Label<'a>),
    Module(Symbol<'a>),
}

pub struct Builder<'m, 'a> {
    pub module: &'m mut Module<'a>,
    pub index: usize,
    pub function: Function,
    body: &'a Body<'a>,
    names: FxHashMap<(Scope, &'a str), Binding<'a>>,
    /// `%r<N>` by its prefix. Its registers get slots as they are first used.
    families: FxHashMap<(Scope, &'a str), (u32, Type)>,
    frame_bytes: usize,
    next_predicate: usize,
    /// Scratch registers, which each instruction may use anew.
    temporaries: Vec<Slot>,
    temporaries_used: usize,
    /// Branch targets are indices of PTX instructions until `layout` has run.
    code: Vec<(Instruction, Place)>,

    scope: Scope,
    place: Place,
    guard: Option<Predicate>,
    pub text: &'a str,
    pub opcode: Opcode<'a>,
    pub operands: &'a [Operand<'a>],
    pub effect: Effect,
}

pub fn compile<'a>(
    module: &mut Module<'a>,
    index: usize,
    syntax: &'a syntax::Function<'a>,
) -> std::result::Result<(), Failure> {
    let body = syntax.body.as_ref().expect("only definitions are compiled");
    let mut builder = Builder {
        module,
        index,
        function: Function {
            name: syntax.name.into(),
            is_kernel: syntax.is_kernel,
            local_align: 1,
            ..Function::default()
        },
        body,
        names: Default::default(),
        families: Default::default(),
        frame_bytes: 2 * ROW_BYTES,
        next_predicate: 0,
        temporaries: Vec::new(),
        temporaries_used: 0,
        code: Vec::new(),
        scope: 0,
        place: Place { ptx_line: syntax.line, ..Place::default() },
        guard: None,
        text: "",
        opcode: Opcode::new(""),
        operands: &[],
        effect: Effect::default(),
    };
    builder.declare_signature(syntax).map_err(at(syntax.line))?;
    builder.declare_body()?;
    let mut starts = Vec::with_capacity(body.instructions.len() + 1);
    for instruction in &body.instructions {
        starts.push(builder.code.len() as Pc);
        let explain = |problem| format!("`{}`: {problem}", instruction.opcode);
        builder.instruction(instruction).map_err(explain).map_err(at(instruction.line))?;
    }
    starts.push(builder.code.len() as Pc);
    builder.guard = None;
    builder.act(Action::Return);
    if builder.frame_bytes > MAX_FRAME_BYTES {
        return Err(at(syntax.line)(format!("`{}` has too many registers and parameters", syntax.name)).into());
    }

    let Builder { function, code, frame_bytes, .. } = builder;
    let program = &mut module.program;
    let entry = program.code.len() as Pc;
    layout::append(program, code, &starts);
    program.functions.push(Function { entry, rows: frame_bytes / ROW_BYTES, ..function });
    Ok(())
}

impl<'a> Builder<'_, 'a> {
    fn instruction(&mut self, instruction: &'a syntax::Instruction<'a>) -> Result {
        (self.scope, self.temporaries_used) = (instruction.scope, 0);
        self.place = Place { ptx_line: instruction.line, source: instruction.source };
        (self.text, self.opcode) = (instruction.opcode, Opcode::new(instruction.opcode));
        self.operands = &instruction.operands;
        self.guard = instruction.guard.as_ref().map(|guard| self.predicate(guard)).transpose()?;
        let first = self.code.len();
        self.effect =
            Effect { flow: flow(instruction), guard: self.guard.map(|guard| guard.slot), ..Effect::default() };
        self.decode()?;
        self.code[first].0.counted = true;
        if let Some((last, _)) = self.code.last_mut().filter(|_| self.module.arena.shadow.is_some()) {
            last.effect = Some(Box::new(std::mem::take(&mut self.effect)));
        }
        self.opcode.finish()
    }

    fn decode(&mut self) -> Result {
        match self.opcode.name {
            "add" | "sub" | "mul" | "mad" | "div" | "min" | "max" | "abs" | "neg" if self.opcode.has_float_type() => {
                self.float()
            }
            "fma" | "sqrt" | "rcp" | "rsqrt" | "sin" | "cos" | "ex2" | "lg2" | "tanh" | "copysign" => self.float(),
            "add" | "sub" | "addc" | "subc" => self.add(),
            "mul" | "mad" | "madc" => self.multiply(),
            "div" | "rem" | "min" | "max" => self.integer_binary(),
            "abs" | "neg" => self.integer_unary(),
            "mul24" | "mad24" | "sad" => self.rare_arithmetic(),
            "and" | "or" | "xor" | "not" => self.logic(),
            "shl" | "shr" => self.shift(),
            "shf" => self.funnel_shift(),
            "popc" | "clz" | "brev" | "bfind" | "cnot" => self.scan_bits(),
            "bfe" | "bfi" => self.bit_field(),
            "prmt" | "lop3" => self.mix_bits(),
            "setp" | "set" => self.compare(),
            "selp" | "slct" => self.select(),
            "testp" => self.classify(),
            "cvt" => self.convert(),
            "mov" => self.mov(),
            "ld" | "ldu" | "st" => self.load_or_store(),
            "atom" | "red" => self.atomic(),
            "cvta" => self.convert_address(),
            "isspacep" => self.test_space(),
            "fence" | "membar" => self.fence(),
            "alloca" | "stacksave" | "stackrestore" => self.stack(),
            "bra" | "brx" => self.branch(),
            "call" => self.call(),
            "ret" | "exit" | "trap" | "brkpt" => self.stop(),
            "nanosleep" => self.sleep(),
            "bar" | "barrier" => self.barrier(),
            "shfl" => self.shuffle(),
            "vote" => self.vote(),
            "match" => self.match_lanes(),
            "redux" => self.reduce_lanes(),
            "activemask" => self.active_mask(),
            _ => Err("the simulator does not know this instruction".into()),
        }
    }

    pub fn act(&mut self, action: Action) {
        self.code.push((Instruction { action, guard: self.guard, counted: false, effect: None }, self.place));
    }

    pub fn emit(&mut self, op: Op) -> Result {
        self.act(Action::Compute(op));
        Ok(())
    }

    fn declare_signature(&mut self, syntax: &'a syntax::Function<'a>) -> Result {
        let signature = &syntax.signature;
        if syntax.is_kernel {
            for (parameter, range) in signature.parameters.iter().zip(parameter_layout(signature)) {
                self.bind(0, parameter.name, Binding::KernelParameter(range.start))?;
            }
            return Ok(());
        }
        for result in &signature.results {
            let value = self.declare_value(0, result)?;
            self.function.results.push(value);
        }
        for parameter in &signature.parameters {
            let value = self.declare_value(0, parameter)?;
            self.function.parameters.push(value);
            if parameter.space == Space::Param && self.takes_address(parameter.name) {
                let offset = self.local(value.bytes, parameter.align);
                self.function.spilled.push((value, offset));
                self.names.insert((0, parameter.name), Binding::Local(offset));
            }
        }
        Ok(())
    }

    fn takes_address(&self, name: &str) -> bool {
        self.body.instructions.iter().any(|instruction| {
            matches!(instruction.operands[..], [_, Operand::Name(source) | Operand::Offset(source, _)] if source == name)
        })
    }

    fn declare_body(&mut self) -> std::result::Result<(), Failure> {
        for (scope, variable) in &self.body.variables {
            let declared = match (variable.space, variable.family) {
                (Space::Register, Some(count)) => {
                    self.families.insert((*scope, variable.name), (count, variable.ty));
                    Ok(())
                }
                (Space::Register | Space::Param, _) => self.declare_value(*scope, variable).map(drop),
                (Space::Local, _) => {
                    let offset = self.local(variable.bytes, variable.align);
                    self.bind(*scope, variable.name, Binding::Local(offset))
                }
                _ => {
                    let symbol = self.module.allocate(variable, format!("{} {scope} {}", self.index, variable.name))?;
                    self.module.initialise(variable, symbol).and(self.bind(
                        *scope,
                        variable.name,
                        Binding::Module(symbol),
                    ))
                }
            };
            declared.map_err(at(variable.line))?;
        }
        for (scope, name, label) in &self.body.labels {
            self.bind(*scope, name, Binding::Label(label)).map_err(at(self.place.ptx_line))?;
        }
        Ok(())
    }

    fn declare_value(&mut self, scope: Scope, variable: &Variable<'a>) -> Result<Value> {
        let bytes = value_bytes(variable.bytes);
        let (slot, binding) = match variable.space {
            Space::Register if variable.bytes == variable.ty.bytes() => {
                let slot = self.register_slot(variable.ty);
                (slot, Binding::Register(slot, variable.ty))
            }
            Space::Param => {
                let slot = self.rows(32 * bytes);
                (slot, Binding::Parameter(Value { slot, bytes }))
            }
            _ => return Err(format!("`{}` must be a scalar register or a .param variable", variable.name)),
        };
        self.bind(scope, variable.name, binding)?;
        Ok(Value { slot, bytes })
    }

    fn bind(&mut self, scope: Scope, name: &'a str, binding: Binding<'a>) -> Result {
        match self.names.insert((scope, name), binding) {
            None if !name.contains('.') => Ok(()),
            None => Err(format!("the name `{name}` has a dot in it")),
            Some(_) => Err(format!("`{name}` is defined twice")),
        }
    }

    pub fn lookup(&mut self, name: &'a str) -> Result<Binding<'a>> {
        let mut scope = self.scope;
        loop {
            if let Some(&binding) = self.names.get(&(scope, name)) {
                return Ok(binding);
            }
            if let Some(ty) = self.family_type(scope, name) {
                let binding = Binding::Register(self.register_slot(ty), ty);
                self.names.insert((scope, name), binding);
                return Ok(binding);
            }
            if scope == 0 {
                return match self.module.symbols.get(name) {
                    None => Err(format!("`{name}` is not declared")),
                    Some(Symbol::Unresolved) => Err(format!("`{name}` is declared, but not defined")),
                    Some(&symbol) => Ok(Binding::Module(symbol)),
                };
            }
            scope = self.body.parents[scope];
        }
    }

    fn family_type(&self, scope: Scope, name: &'a str) -> Option<Type> {
        let digits = name.trim_end_matches(|last: char| last.is_ascii_digit()).len();
        (digits..name.len()).find_map(|split| {
            let &(count, ty) = self.families.get(&(scope, &name[..split]))?;
            (name[split..].parse::<u32>().ok()? < count).then_some(ty)
        })
    }

    fn register_slot(&mut self, ty: Type) -> Slot {
        if ty != Type::PRED {
            return self.rows(32 * value_bytes(ty.bytes()));
        }
        if self.next_predicate.is_multiple_of(ROW_BYTES) {
            self.next_predicate = self.frame_bytes;
            self.frame_bytes += ROW_BYTES;
        }
        self.next_predicate += 4;
        Slot::in_frame(self.next_predicate - 4)
    }

    fn rows(&mut self, bytes: usize) -> Slot {
        self.frame_bytes += bytes;
        Slot::in_frame(self.frame_bytes - bytes)
    }

    /// A register of any type, which lasts for this PTX instruction.
    pub fn temporary(&mut self) -> Slot {
        if self.temporaries_used == self.temporaries.len() {
            let slot = self.rows(2 * ROW_BYTES);
            self.temporaries.push(slot);
        }
        self.temporaries_used += 1;
        self.temporaries[self.temporaries_used - 1]
    }

    fn local(&mut self, bytes: usize, align: usize) -> usize {
        let offset = self.function.local_bytes.next_multiple_of(align);
        self.function.local_bytes = offset + bytes;
        self.function.local_align = self.function.local_align.max(align);
        offset
    }
}

/// How an instruction passes values on. Those that use memory say so themselves.
fn flow(instruction: &syntax::Instruction) -> Flow {
    let (name, on_predicates) = (Opcode::new(instruction.opcode).name, instruction.opcode.ends_with(".pred"));
    match (name, &instruction.operands[..]) {
        ("mov", [Operand::Vector(_), _]) => Flow::Extract,
        ("mov", [_, Operand::Vector(_)]) => Flow::Join,
        ("mov" | "cvta", _) => Flow::Copy,
        // Narrow integers are widened and narrowed on their way through registers.
        ("cvt", _) if !instruction.opcode.contains(".f") => Flow::Copy,
        ("selp", _) => Flow::Select,
        ("and" | "or", _) if on_predicates => Flow::Logic(name == "or"),
        ("and" | "shl" | "shr" | "bfe", _) => Flow::Extract,
        ("or" | "bfi" | "prmt" | "lop3" | "shf", _) => Flow::Join,
        ("bar", _) if instruction.opcode.contains(".warp") => Flow::Collective,
        ("shfl" | "vote" | "match" | "redux", _) => Flow::Collective,
        ("bra" | "brx" | "bar" | "barrier", _) => Flow::Control,
        ("call", _) => Flow::Call,
        ("ret" | "exit", _) => Flow::Return,
        ("fence" | "membar", _) => Flow::Fence,
        _ => Flow::Compute,
    }
}

/// What each lane of a frame keeps for a value of this size.
pub fn value_bytes(bytes: usize) -> usize {
    bytes.next_multiple_of(4).max(4)
}
