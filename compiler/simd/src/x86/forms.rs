//! Finds the encoding of a mnemonic that fits a list of operands.
//!
//! iced names each encoding after its operands, as in `EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er`. Reading those names
//! lets the selector's tables hold mnemonics alone, whatever the level, the register size and the operands' places.

use std::sync::{LazyLock, OnceLock};

use iced_x86::{Code, Mnemonic, OpKind};
use regalloc2::RegClass;

use super::code::{Extent, GENERAL, OPMASK, VECTOR};

#[derive(Clone, Copy, Debug)]
pub enum Argument {
    Register(RegClass, u32),
    Memory(Extent),
    /// An address with a vector of indices, of this size.
    Scattered(u32),
    Immediate(i64),
}

/// What an encoding takes as one operand.
#[derive(Default)]
struct Parameter {
    register: Option<(RegClass, u32)>,
    /// In bytes; 0 for an address that is not read.
    memory: Option<u32>,
    broadcast: Option<u32>,
    scattered: Option<u32>,
    immediate_bits: Option<u32>,
}

pub struct Form {
    pub code: Code,
    evex: bool,
    maskable: bool,
    parameters: Vec<Parameter>,
}

/// The shortest encoding. `evex` limits the choice to encodings that are, or are not, AVX-512's.
pub fn find(mnemonic: Mnemonic, arguments: &[Argument], masked: bool, evex: Option<bool>) -> Option<&'static Form> {
    static FORMS: LazyLock<Vec<OnceLock<Vec<Form>>>> =
        LazyLock::new(|| Mnemonic::values().map(|_| OnceLock::new()).collect());
    let forms = FORMS[mnemonic as usize].get_or_init(|| {
        let mut forms: Vec<Form> =
            Code::values().filter(|code| code.mnemonic() == mnemonic).filter_map(Form::parse).collect();
        forms.sort_by_key(|form| (form.evex, form.parameters.last().and_then(|last| last.immediate_bits)));
        forms
    });
    forms.iter().find(|form| {
        evex.is_none_or(|evex| evex == form.evex)
            && (form.maskable || !masked)
            && form.parameters.len() == arguments.len()
            && form.parameters.iter().zip(arguments).all(|(parameter, &argument)| form.takes(parameter, argument))
    })
}

impl Form {
    /// Gives `None` for encodings with operands that are never wanted, such as segment registers.
    fn parse(code: Code) -> Option<Form> {
        let name = format!("{code:?}");
        let mut words = name.split('_').filter(|word| !matches!(*word, "VEX" | "EVEX" | "er" | "sae")).skip(1);
        let mut form = Form { code, evex: name.starts_with("EVEX"), maskable: false, parameters: Vec::new() };
        words.try_for_each(|word| {
            match word {
                "k1" | "k1z" => form.maskable = true,
                _ => form.parameters.push(Parameter::parse(word)?),
            }
            Some(())
        })?;
        Some(form)
    }

    /// The number of bytes that an operand covers if it is in memory.
    pub fn memory_bytes(&self, operand: usize) -> Option<u32> {
        self.parameters[operand].memory
    }

    /// How the last operand, an immediate, is stored and extended.
    pub fn immediate_kind(&self) -> OpKind {
        use Mnemonic::*;
        let extends = matches!(self.code.mnemonic(), Add | Sub | And | Or | Xor | Cmp | Test | Imul | Mov);
        let bytes = self.parameters[0].register.filter(|_| extends).map_or(1, |(_, bytes)| bytes);
        match (self.parameters.last().and_then(|last| last.immediate_bits), bytes) {
            (Some(8), 2) => OpKind::Immediate8to16,
            (Some(8), 4) => OpKind::Immediate8to32,
            (Some(8), 8) => OpKind::Immediate8to64,
            (Some(16), _) => OpKind::Immediate16,
            (Some(32), 8) => OpKind::Immediate32to64,
            (Some(32), _) => OpKind::Immediate32,
            (Some(64), _) => OpKind::Immediate64,
            _ => OpKind::Immediate8,
        }
    }

    fn takes(&self, parameter: &Parameter, argument: Argument) -> bool {
        let holds = |class, bytes| parameter.register == Some((class, if class == OPMASK { 0 } else { bytes }));
        match argument {
            Argument::Register(class, bytes) => holds(class, bytes),
            Argument::Memory(Extent::Implied) => parameter.memory.is_some(),
            Argument::Memory(Extent::Bytes(bytes)) => parameter.memory == Some(bytes),
            Argument::Memory(Extent::Like(class, bytes)) => parameter.memory.is_some() && holds(class, bytes),
            Argument::Memory(Extent::Broadcast { element, vector }) => {
                parameter.broadcast == Some(element) && holds(VECTOR, vector)
            }
            Argument::Scattered(bytes) => parameter.scattered == Some(bytes),
            Argument::Immediate(value) => match (parameter.immediate_bits, self.parameters[0].register) {
                (Some(bits), Some((GENERAL, _))) => bits == 64 || matches!(value >> (bits - 1), 0 | -1),
                (Some(_), _) => (0..256).contains(&value),
                (None, _) => false,
            },
        }
    }
}

impl Parameter {
    fn parse(word: &str) -> Option<Parameter> {
        let bytes = |bits: &str| bits.parse::<u32>().ok().map(|bits| bits / 8);
        let vector = |letter: &str| ["x", "y", "z"].iter().position(|&it| it == letter).map(|step| 16 << step);
        if let Some(bits) = word.strip_prefix("imm") {
            return Some(Parameter { immediate_bits: Some(bits.parse().ok()?), ..Parameter::default() });
        }
        if word.starts_with("vm") {
            return Some(Parameter { scattered: Some(vector(word.get(4..)?)?), ..Parameter::default() });
        }
        if let Some(size) = word.strip_prefix("rm").and_then(bytes) {
            return Some(Parameter { register: Some((GENERAL, size)), memory: Some(size), ..Parameter::default() });
        }
        let end = if word.get(1..3) == Some("mm") { 3 } else { word.find('m').unwrap_or(word.len()) };
        let (register, memory) = word.split_at(end);
        let register = match register {
            "" => None,
            "k" | "kr" => Some((OPMASK, 0)),
            "xmm" | "ymm" | "zmm" => Some((VECTOR, vector(&register[..1])?)),
            _ => Some((GENERAL, bytes(register.strip_prefix('r')?)?)),
        };
        let (memory, broadcast) =
            memory.split_once('b').map_or((memory, None), |(size, element)| (size, bytes(element)));
        let memory = match memory {
            "" => None,
            "m" => Some(0),
            _ => Some(bytes(memory.strip_prefix('m')?)?),
        };
        Some(Parameter { register, memory, broadcast, ..Parameter::default() })
    }
}
