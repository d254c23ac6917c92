//! The names of registers.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    /// By the number that instructions use.
    General(u8),
    Vector(u8),
}

pub const RAX: Register = Register::General(0);
pub const RCX: Register = Register::General(1);
pub const RDX: Register = Register::General(2);
pub const RBX: Register = Register::General(3);
pub const RSP: Register = Register::General(4);
pub const RBP: Register = Register::General(5);
pub const RSI: Register = Register::General(6);
pub const RDI: Register = Register::General(7);

/// Those that need no saving come first.
pub const GENERAL: [u8; 14] = [0, 1, 2, 6, 7, 8, 9, 10, 11, 3, 12, 13, 14, 15];
/// Those that an instruction can name without a prefix.
pub const LEGACY: [u8; 6] = [0, 1, 2, 6, 7, 3];
/// Those with a second byte, such as `ah`.
pub const WITH_HIGH_BYTE: [u8; 4] = [0, 1, 2, 3];

const STEMS: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];

impl Register {
    /// The name of its low `bytes` bytes.
    pub fn name(self, bytes: u32) -> String {
        match (self, bytes) {
            (Register::Vector(number), 32) => format!("ymm{number}"),
            (Register::Vector(number), 64) => format!("zmm{number}"),
            (Register::Vector(number), _) => format!("xmm{number}"),
            (Register::General(number @ 8..), 1) => format!("r{number}b"),
            (Register::General(number @ 8..), 2) => format!("r{number}w"),
            (Register::General(number @ 8..), 4) => format!("r{number}d"),
            (Register::General(number @ 8..), _) => format!("r{number}"),
            (Register::General(number), _) => {
                let stem = STEMS[usize::from(number)];
                match bytes {
                    1 => format!("{}l", stem.trim_end_matches('x')),
                    2 => stem.into(),
                    4 => format!("e{stem}"),
                    _ => format!("r{stem}"),
                }
            }
        }
    }

    pub fn high_byte_name(self) -> Option<String> {
        let Register::General(number @ 0..4) = self else { return None };
        Some(STEMS[usize::from(number)].replace('x', "h"))
    }

    /// Takes the name of any part of a register.
    pub fn parse(name: &str) -> Option<Register> {
        let name = name.trim_start_matches('%');
        (0..16).map(Register::General).chain((0..32).map(Register::Vector)).find(|register| {
            [1, 2, 4, 8, 32, 64].into_iter().any(|bytes| register.name(bytes) == name)
                || register.high_byte_name().is_some_and(|high| high == name)
        })
    }

    pub fn is_callee_saved(self) -> bool {
        matches!(self, Register::General(3 | 12..))
    }
}
