//! Gives each operand a place that its constraint allows.

use ferry_ir::{Asm, AsmOperand, Body, Constant, InstData, Module, Type, Value};

use super::registers::*;
use super::{Operand, Place, Statement};

/// What a constraint asks for.
enum Wish {
    Exactly(Place),
    /// One of these general registers.
    General(&'static [u8]),
    Vector,
    Memory,
    X87,
    SameAs(usize),
}

struct Request<'a> {
    constraint: &'a str,
    wish: Wish,
    ty: Type,
    input: Option<Value>,
    output: Option<Type>,
}

impl<'a> Statement<'a> {
    pub fn new(module: &Module, body: &Body, asm: &'a Asm, inst: &InstData) -> Result<Statement<'a>, String> {
        let mut statement = Statement { template: &asm.template, operands: Vec::new(), clobbered: Vec::new() };
        for clobber in &asm.clobbers {
            statement.add_clobber(clobber.trim_start_matches('%'))?;
        }
        let requests = requests(module, body, asm, inst)?;
        let mut allocator = Allocator::new(&requests, &statement.clobbered);
        // The choosiest go first.
        let mut order: Vec<usize> = (0..requests.len()).collect();
        order.sort_by_key(|&index| match requests[index].wish {
            Wish::General(allowed) => allowed.len(),
            Wish::SameAs(_) => usize::MAX,
            _ => GENERAL.len(),
        });
        let mut places = vec![None; requests.len()];
        for index in order {
            places[index] = Some(allocator.place(&requests[index], &places)?);
        }
        for (request, place) in requests.iter().zip(places.into_iter().flatten()) {
            let input = request.input.filter(|_| !matches!(place, Place::Number(_) | Place::Symbol(_)));
            statement.operands.push(Operand { place, ty: request.ty, input, output: request.output });
        }
        Ok(statement)
    }

    fn add_clobber(&mut self, name: &str) -> Result<(), String> {
        let is_numbered = |stem| name.strip_prefix(stem).is_some_and(|digit| matches!(digit.parse(), Ok(0..8u8)));
        match Register::parse(name) {
            Some(RBP) => return Err("'rbp' is the frame pointer, so inline assembly must preserve it".into()),
            Some(register) => self.clobbered.push(register),
            None if name == "st" || name.starts_with("st(") => {}
            None if ["memory", "cc", "flags", "fpsr", "dirflag", "redzone"].contains(&name) => {}
            None if is_numbered("mm") || is_numbered("k") => {}
            None => return Err(format!("unknown register '{name}' among the clobbers of inline assembly")),
        }
        Ok(())
    }
}

fn requests<'a>(module: &Module, body: &Body, asm: &'a Asm, inst: &InstData) -> Result<Vec<Request<'a>>, String> {
    let (mut args, mut results) = (inst.args.iter().copied(), inst.results.iter());
    let request = |(index, operand): (usize, &'a AsmOperand)| {
        let is_output = index < asm.outputs.len();
        let has_input = !is_output || operand.in_memory || operand.constraint.contains('+');
        let input = if has_input { args.next() } else { None };
        let output = if is_output && !operand.in_memory { results.next().map(|&result| body.ty(result)) } else { None };
        let ty = output.or(input.map(|value| body.ty(value))).unwrap_or(Type::Ptr);
        let constant = input.filter(|_| !is_output).and_then(|value| immediate(module, body, value));
        let wish = if operand.in_memory { Wish::Memory } else { wish(&operand.constraint, ty, constant)? };
        Ok(Request { constraint: &operand.constraint, wish, ty, input, output })
    };
    asm.outputs.iter().chain(&asm.inputs).enumerate().map(request).collect()
}

fn immediate(module: &Module, body: &Body, value: Value) -> Option<Place> {
    match body.as_constant(value)? {
        Constant::Bits(_) if !body.ty(value).is_float() => Some(Place::Number(body.as_signed(value)? as i64)),
        Constant::Symbol(symbol) => Some(Place::Symbol(module.symbol(symbol).name.clone())),
        _ => None,
    }
}

/// Follows the first alternative of a constraint, and prefers an immediate to a register.
fn wish(constraint: &str, ty: Type, constant: Option<Place>) -> Result<Wish, String> {
    let letters = constraint.trim_start_matches(['=', '+', '&', '%']).split(',').next().unwrap_or_default();
    if let Some(condition) = letters.strip_prefix("@cc") {
        return Ok(Wish::Exactly(Place::Flag(condition.into())));
    }
    if let Some(name) = letters.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        return match Register::parse(name) {
            Some(register) if register != RBP && register != RSP => Ok(Wish::Exactly(Place::Register(register))),
            _ => Err(format!("register '{name}' cannot hold an operand of inline assembly")),
        };
    }
    if let Ok(number) = letters.parse() {
        return Ok(Wish::SameAs(number));
    }
    if let Some(constant) = constant.filter(|constant| letters.chars().any(|letter| accepts(letter, constant))) {
        return Ok(Wish::Exactly(constant));
    }
    if letters.starts_with("Yz") {
        return Ok(Wish::Exactly(Place::Register(Register::Vector(0))));
    }
    letters.chars().find_map(|letter| register_wish(letter, ty)).ok_or_else(|| {
        if letters.chars().all(|letter| "inIJKLMNOeZs".contains(letter)) {
            format!("the operand for constraint '{constraint}' must be a constant within its range")
        } else {
            format!("constraint '{constraint}' of inline assembly is not supported for an operand of this type")
        }
    })
}

fn accepts(letter: char, constant: &Place) -> bool {
    let Place::Number(number) = *constant else { return matches!(letter, 'i' | 's') };
    match letter {
        'i' | 'n' => true,
        'e' | 'g' | 'X' => i32::try_from(number).is_ok(),
        'Z' => u32::try_from(number).is_ok(),
        'I' => (0..32).contains(&number),
        'J' => (0..64).contains(&number),
        'K' => i8::try_from(number).is_ok(),
        'L' => [0xff, 0xffff, 0xffff_ffff].contains(&number),
        'M' => (0..4).contains(&number),
        'N' => u8::try_from(number).is_ok(),
        'O' => (0..128).contains(&number),
        _ => false,
    }
}

fn register_wish(letter: char, ty: Type) -> Option<Wish> {
    let exactly = |register| Wish::Exactly(Place::Register(register));
    let in_x87 = matches!(ty, Type::F32 | Type::F64 | Type::F80);
    Some(match letter {
        't' if in_x87 => Wish::Exactly(Place::X87(0)),
        'u' if in_x87 => Wish::Exactly(Place::X87(1)),
        'f' if in_x87 => Wish::X87,
        'x' | 'v' if ty != Type::F80 => Wish::Vector,
        'A' if ty == Type::I128 => Wish::Exactly(Place::Pair),
        'g' | 'X' if ty.bytes() > 8 => Wish::Vector,
        _ if ty.bytes() > 8 => return None,
        'a' | 'A' => exactly(RAX),
        'b' => exactly(RBX),
        'c' => exactly(RCX),
        'd' => exactly(RDX),
        'S' => exactly(RSI),
        'D' => exactly(RDI),
        'Q' => Wish::General(&WITH_HIGH_BYTE),
        'R' => Wish::General(&LEGACY),
        'r' | 'q' | 'l' | 'g' | 'X' | 'p' => Wish::General(&GENERAL),
        _ => return None,
    })
}

/// Hands out registers. No input shares one with an output unless it must, so every output may be an early clobber.
struct Allocator {
    taken: Vec<Register>,
    x87_depth: usize,
}

impl Allocator {
    fn new(requests: &[Request], clobbered: &[Register]) -> Allocator {
        let mut allocator = Allocator { taken: clobbered.to_vec(), x87_depth: 0 };
        for request in requests {
            match request.wish {
                Wish::Exactly(Place::Register(register)) => allocator.taken.push(register),
                Wish::Exactly(Place::Pair) => allocator.taken.extend([RAX, RDX]),
                Wish::Exactly(Place::X87(depth)) => allocator.x87_depth = allocator.x87_depth.max(depth + 1),
                _ => {}
            }
        }
        allocator
    }

    fn place(&mut self, request: &Request, places: &[Option<Place>]) -> Result<Place, String> {
        let general = |allowed: &'static [u8]| allowed.iter().copied().map(Register::General);
        let place = match request.wish {
            Wish::Exactly(ref place) => Some(place.clone()),
            Wish::General(allowed) => self.take(general(allowed)).map(Place::Register),
            Wish::Vector => self.take((0..16).map(Register::Vector)).map(Place::Register),
            Wish::Memory => self.take(general(&GENERAL)).map(Place::Memory),
            Wish::X87 => {
                self.x87_depth += 1;
                Some(Place::X87(self.x87_depth - 1))
            }
            Wish::SameAs(index) => {
                places.get(index).cloned().flatten().filter(|place| !matches!(place, Place::Memory(_)))
            }
        };
        place.ok_or_else(|| format!("no register can meet constraint '{}' of inline assembly", request.constraint))
    }

    fn take(&mut self, mut candidates: impl Iterator<Item = Register>) -> Option<Register> {
        let register = candidates.find(|register| !self.taken.contains(register))?;
        self.taken.push(register);
        Some(register)
    }
}
