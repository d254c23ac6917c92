//! Splits Cranelift's output into instructions, jump tables and constants.

use cranelift_codegen::CompiledCode;
use iced_x86::{Code, Decoder, DecoderOptions, Instruction};

use super::{Item, Link, Listing};

pub(super) fn listing(compiled: &CompiledCode) -> Listing<'_> {
    let bytes = compiled.code_buffer();
    let mut decoder = Decoder::new(64, bytes, DecoderOptions::NONE);
    let (mut items, mut tables) = (Vec::with_capacity(bytes.len() / 4), Vec::new());
    // The code ends at the first instruction that does not go on, and that no jump passes.
    let mut furthest_target = 0;
    loop {
        let decoded = decoder.decode();
        assert!(!decoded.is_invalid(), "Cranelift's code ends in a return, a jump or a trap");
        let (origin, mut end) = (decoded.ip() as u32, decoded.next_ip() as u32);
        let own_bytes = &bytes[origin as usize..end as usize];
        let link = link(&decoder, &decoded, own_bytes);
        if let Link::Jump { target, .. } = link {
            furthest_target = furthest_target.max(target);
        }
        items.push(Item { origin, decoded, bytes: own_bytes.into(), link });
        if decoded.code() == Code::Jmp_rm64 {
            let table = jump_table(compiled, end);
            let address = items.iter_mut().rev().find(|item| matches!(item.link, Link::Constant { .. }));
            address.expect("a jump through a table starts with its address").link = Link::Table(tables.len() as u32);
            furthest_target = table.iter().copied().fold(furthest_target, u32::max);
            end += 4 * table.len() as u32;
            tables.push(table);
            decoder.set_position(end as usize).expect("the table lies within the code");
            decoder.set_ip(end.into());
        }
        if furthest_target < end
            && matches!(decoded.code(), Code::Retnq | Code::Jmp_rel32_64 | Code::Jmp_rm64 | Code::Ud2)
        {
            return Listing { items, tables, pool: (&bytes[end as usize..], end) };
        }
    }
}

fn link(decoder: &Decoder, decoded: &Instruction, bytes: &[u8]) -> Link {
    let target = decoded.near_branch_target() as u32;
    match *bytes {
        [0xe9, ..] => Link::Jump { condition: None, target },
        [0x0f, opcode @ 0x80..=0x8f, ..] => Link::Jump { condition: Some(opcode & 0xf), target },
        _ if decoded.is_ip_rel_memory_operand() => Link::Constant {
            field: decoder.get_constant_offsets(decoded).displacement_offset() as u8,
            target: decoded.ip_rel_memory_address() as u32,
        },
        _ => Link::None,
    }
}

/// Reads the table that follows an indirect jump. Translation gives the jump a source location, which ends with it.
fn jump_table(compiled: &CompiledCode, start: u32) -> Vec<u32> {
    let ranges = compiled.buffer.get_srclocs_sorted();
    let end = ranges[ranges.partition_point(|range| range.end < start)].end;
    let (entries, _) = compiled.code_buffer()[start as usize..end as usize].as_chunks();
    entries.iter().map(|&entry| start.wrapping_add(u32::from_le_bytes(entry))).collect()
}
