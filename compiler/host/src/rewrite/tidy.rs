//! Removes what Cranelift adds for WebAssembly's sake, and shortens epilogues.
//!
//! Each pattern lies within one of Cranelift's own sequences, so no other jump leads into its middle.

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::TrapCode;
use iced_x86::{Code, Mnemonic, Register};
use smallvec::smallvec;

use super::{Item, Link, MOV_LOAD, locate};

const LEAVE: u8 = 0xc9;
/// The number of instructions after a conversion that saturate it.
const SATURATION: usize = 10;
const TWO_BYTE_OPCODE: u8 = 0x0f;

pub(super) fn apply(compiled: &CompiledCode, items: &mut Vec<Item>) {
    let traps = compiled.buffer.traps();
    let is_division_trap = |origin: u32| {
        let found = traps.binary_search_by_key(&origin, |trap| trap.offset);
        found.is_ok_and(|index| traps[index].code == TrapCode::INTEGER_DIVISION_BY_ZERO)
    };
    let mut unwanted = vec![false; items.len()];
    for index in 2..items.len() {
        let mnemonic = |index: usize| items.get(index).map(|item| item.decoded.mnemonic());
        match (items[index].decoded.code(), &items[index].link) {
            // A test for zero before `idiv`. Without it the signal is SIGFPE, as C programmers expect.
            (Code::Je_rel32_64, &Link::Jump { target, .. })
                if is_division_trap(target) && mnemonic(locate(items, target)) == Some(Mnemonic::Ud2) =>
            {
                unwanted[index] = true;
                unwanted[index - 1] = mnemonic(index - 1) == Some(Mnemonic::Test);
            }
            // `cmp -1; jne divide; mov 0; jmp done; divide: idiv`, for a remainder that overflows.
            (Code::Jne_rel32_64, &Link::Jump { target, .. })
                if mnemonic(index + 3) == Some(Mnemonic::Idiv)
                    && items[index + 3].origin == target
                    && is_division_trap(target) =>
            {
                unwanted[index - 1..index + 3].fill(true);
            }
            (Code::Jno_rel32_64, _) if saturates(&items[index - 2..]) => unwanted[index - 1..][..SATURATION].fill(true),
            (Code::Lea_r64_m, Link::Table(_)) => drop_clamp(&mut items[..index], &mut unwanted),
            // `add rsp, n; mov rsp, rbp; pop rbp; ret`
            (Code::Retnq, _) => {
                let add = index.checked_sub(3).filter(|&add| items[add].decoded.op0_register() == Register::RSP);
                unwanted[add.filter(|&add| mnemonic(add) == Some(Mnemonic::Add)).unwrap_or(index - 2)..index - 1]
                    .fill(true);
                items[index - 1].bytes = smallvec![LEAVE];
            }
            _ => {}
        }
    }
    let mut unwanted = unwanted.into_iter();
    items.retain(|_| unwanted.next() == Some(false));
}

/// Whether these items are a conversion to an integer, and the steps that saturate it. Its jumps do not show where it
/// ends, since Cranelift leads a jump to a jump straight to the final target.
fn saturates(items: &[Item]) -> bool {
    use Mnemonic::*;
    let Some(items) = items.first_chunk::<{ SATURATION + 1 }>() else { return false };
    matches!(
        items.each_ref().map(|item| item.decoded.mnemonic()),
        [Cvttsd2si | Cvttss2si, Cmp, Jno, Ucomisd | Ucomiss, Jnp, Xor, Jmp, Xorpd, Ucomisd | Ucomiss, Jae, Mov]
    )
}

/// From `mov bound, n; mov index, index; cmp index, bound; cmovb bound, index` to `mov bound, index`, unless the
/// register allocator has put something in between.
fn drop_clamp(before_table: &mut [Item], unwanted: &mut [bool]) {
    let count = before_table.len();
    let [.., set, extend, compare, clamp] = before_table else { return };
    if clamp.decoded.code() != Code::Cmovb_r32_rm32 || compare.decoded.mnemonic() != Mnemonic::Cmp {
        return;
    }
    let (bound, index) = (clamp.decoded.op0_register(), clamp.decoded.op1_register());
    let opcode = usize::from(clamp.bytes[0] != TWO_BYTE_OPCODE);
    clamp.bytes.remove(opcode);
    clamp.bytes[opcode] = MOV_LOAD;
    unwanted[count - 2] = true;
    let sets_bound = |item: &Item| item.decoded.code() == Code::Mov_r32_imm32 && item.decoded.op0_register() == bound;
    let moved = (extend.decoded.op0_register(), extend.decoded.op1_register());
    if sets_bound(extend) {
        unwanted[count - 3] = true;
    } else if sets_bound(set) && extend.decoded.mnemonic() == Mnemonic::Mov && moved == (index, index) {
        unwanted[count - 4..count - 2].fill(true);
    }
}
