//! Drops the lines that folding left unused, and the moves between registers that can be one.
//!
//! `ptxas` would do both; doing them here keeps the text short and the simulator's counts close to the hardware's.

use rustc_hash::{FxHashMap, FxHashSet};

use super::code::{Code, Kind, Line, Reg};

/// Gives the register that stands for each.
pub fn clean_up(code: &mut Code) -> Vec<Reg> {
    drop_unused(code);
    let copies: Vec<(Reg, Reg)> = lines(code).filter_map(as_copy).collect();
    let mut conflicts = conflicts(code, &copies.iter().flat_map(|&(to, from)| [to, from]).collect());
    let mut merged: Vec<Reg> = (0..code.classes.len() as u32).map(Reg).collect();
    // Later copies first: those are on the back edges of loops.
    for &(to, from) in copies.iter().rev() {
        let (to, from) = (find(&mut merged, to), find(&mut merged, from));
        let others = conflicts.remove(&from).unwrap_or_default();
        let is_free = others.iter().all(|&other| find(&mut merged, other) != to);
        if is_free {
            merged[from.0 as usize] = to;
        }
        conflicts.entry(if is_free { to } else { from }).or_default().extend(others);
    }
    for register in 0..merged.len() {
        merged[register] = find(&mut merged, Reg(register as u32));
    }
    for block in &mut code.blocks {
        block
            .lines
            .retain(|line| as_copy(line).is_none_or(|(to, from)| merged[to.0 as usize] != merged[from.0 as usize]));
    }
    merged
}

fn lines(code: &Code) -> impl Iterator<Item = &Line> {
    code.order.iter().flat_map(|&label| &code.blocks[label].lines)
}

fn as_copy(line: &Line) -> Option<(Reg, Reg)> {
    (line.kind == Kind::Copy).then(|| line.writes().next().zip(line.reads().next()))?
}

fn find(merged: &mut [Reg], mut register: Reg) -> Reg {
    while merged[register.0 as usize] != register {
        let above = merged[merged[register.0 as usize].0 as usize];
        merged[register.0 as usize] = above;
        register = above;
    }
    register
}

fn drop_unused(code: &mut Code) {
    let is_removable = |line: &Line| matches!(line.kind, Kind::Pure | Kind::Copy);
    let mut pending: Vec<Reg> = code.blocks.iter().filter_map(|block| block.condition()).collect();
    let mut inputs: Vec<Vec<Reg>> = vec![Vec::new(); code.classes.len()];
    for line in lines(code) {
        match is_removable(line) {
            true => line.writes().for_each(|register| inputs[register.0 as usize].extend(line.reads())),
            false => pending.extend(line.reads()),
        }
    }
    let mut is_needed = vec![false; code.classes.len()];
    while let Some(Reg(register)) = pending.pop() {
        is_needed[register as usize] = true;
        pending.append(&mut inputs[register as usize]);
    }
    for block in &mut code.blocks {
        block.lines.retain(|line| !is_removable(line) || line.writes().any(|register| is_needed[register.0 as usize]));
    }
}

/// For each of the `candidates`, the others that hold another value while it is live.
fn conflicts(code: &Code, candidates: &FxHashSet<Reg>) -> FxHashMap<Reg, Vec<Reg>> {
    let mut conflicts: FxHashMap<Reg, Vec<Reg>> = FxHashMap::default();
    for (block, mut live) in code.blocks.iter().zip(live_at_ends(code, candidates)) {
        live.extend(block.condition().filter(|register| candidates.contains(register)));
        for line in block.lines.iter().rev() {
            let reads: Vec<Reg> = line.reads().filter(|register| candidates.contains(register)).collect();
            if line.kind == Kind::Opaque {
                live.extend(&reads);
            }
            let writes: Vec<Reg> = line.writes().filter(|register| candidates.contains(register)).collect();
            for &written in &writes {
                let is_same_value = |other: Reg| other == written || line.kind == Kind::Copy && reads.contains(&other);
                for &other in live.iter().chain(&writes).filter(|&&other| !is_same_value(other)) {
                    conflicts.entry(written).or_default().push(other);
                    conflicts.entry(other).or_default().push(written);
                }
            }
            writes.iter().for_each(|written| _ = live.remove(written));
            live.extend(reads);
        }
    }
    conflicts
}

fn live_at_ends(code: &Code, candidates: &FxHashSet<Reg>) -> Vec<FxHashSet<Reg>> {
    let mut predecessors = vec![Vec::new(); code.blocks.len()];
    let mut written = vec![FxHashSet::default(); code.blocks.len()];
    // Registers that are live at the start of a block.
    let mut pending = Vec::new();
    for (label, block) in code.blocks.iter().enumerate() {
        block.successors().iter().for_each(|&next| predecessors[next].push(label));
        let mut note_read = |register: Reg, written: &FxHashSet<Reg>| {
            pending
                .extend((candidates.contains(&register) && !written.contains(&register)).then_some((label, register)));
        };
        for line in &block.lines {
            line.reads().for_each(|register| note_read(register, &written[label]));
            written[label].extend(line.writes());
        }
        block.condition().into_iter().for_each(|register| note_read(register, &written[label]));
    }
    let mut live = vec![FxHashSet::default(); code.blocks.len()];
    while let Some((label, register)) = pending.pop() {
        for &earlier in &predecessors[label] {
            if live[earlier].insert(register) && !written[earlier].contains(&register) {
                pending.push((earlier, register));
            }
        }
    }
    live
}
