//! A function that asks the CPU for its SIMD level, for objects that do not link the runtime.

use ferry_ir::MachineCode;
use iced_x86::Register::{EAX, EBX, ECX, ESI, RBP, RBX, RSP};
use iced_x86::{Code, Mnemonic, Register};

use super::assembler::{Assembler, Item};

enum Source {
    /// A register after `cpuid`, with the leaf.
    Leaf(u32, Register),
    /// The register states that the system saves.
    SavedStates,
}

/// For AVX2 and then for AVX-512, the bits that must all be set (Intel SDM, volume 2, `CPUID`).
const REQUIREMENTS: [&[(Source, &[u32])]; 2] = [
    &[
        // FMA, POPCNT, OSXSAVE and AVX.
        (Source::Leaf(1, ECX), &[12, 23, 27, 28]),
        (Source::SavedStates, &[1, 2]),
        // BMI1, AVX2 and BMI2. A CPU with XSAVE has this leaf.
        (Source::Leaf(7, EBX), &[3, 5, 8]),
        // LZCNT.
        (Source::Leaf(0x8000_0001, ECX), &[5]),
    ],
    // F, DQ, BW and VL.
    &[(Source::SavedStates, &[5, 6, 7]), (Source::Leaf(7, EBX), &[16, 17, 30, 31])],
];

/// The code of `fn() -> I8`.
pub fn level_detector() -> MachineCode {
    const DONE: usize = 0;
    let mut assembler = Assembler::new(1, false);
    let word = |bits: u32| Item::Immediate((bits as i32).into());
    assembler.instruction(Mnemonic::Push, &[RBP.into()]);
    assembler.instruction(Mnemonic::Mov, &[RBP.into(), RSP.into()]);
    assembler.instruction(Mnemonic::Push, &[RBX.into()]);
    assembler.code.saved_registers.push(3);
    assembler.instruction(Mnemonic::Mov, &[ESI.into(), word(0)]);
    for requirements in REQUIREMENTS {
        for (source, bits) in requirements {
            assembler.instruction(Mnemonic::Mov, &[ECX.into(), word(0)]);
            let (query, answer) = match *source {
                Source::Leaf(leaf, answer) => {
                    assembler.instruction(Mnemonic::Mov, &[EAX.into(), word(leaf)]);
                    (Code::Cpuid, answer)
                }
                Source::SavedStates => (Code::Xgetbv, EAX),
            };
            assembler.bare(query);
            assembler.instruction(Mnemonic::Not, &[answer.into()]);
            assembler.instruction(Mnemonic::Test, &[answer.into(), word(bits.iter().map(|bit| 1 << bit).sum())]);
            assembler.jump(Code::Jne_rel32_64, DONE);
        }
        assembler.instruction(Mnemonic::Add, &[ESI.into(), word(1)]);
    }
    assembler.bind(DONE);
    assembler.instruction(Mnemonic::Mov, &[EAX.into(), ESI.into()]);
    assembler.instruction(Mnemonic::Pop, &[RBX.into()]);
    assembler.instruction(Mnemonic::Pop, &[RBP.into()]);
    assembler.bare(Code::Retnq);
    assembler.finish(&[]).expect("these instructions have encodings")
}
