//! Orders a function's code so that running the lowest instruction first makes lanes reconverge.
//!
//! The order is a weak topological one (Bourdoncle, 1993): a block comes after all that lead to it, and the blocks
//! of a loop lie together, before whatever follows the loop. Each loop then ends in one `Repeat`, to which all its
//! back edges go, so lanes that finish an iteration early wait there for the rest.

use crate::program::{Action, Instruction, Pc, Place, Program};
use std::ops::Range;

struct Block {
    code: Range<usize>,
    /// Branch targets, and then the next block if control can fall into it.
    successors: Vec<usize>,
    falls_through: bool,
}

#[derive(Clone, Copy)]
enum Item {
    Block(usize),
    /// The end of the loop that this block heads.
    Latch(usize),
}

/// Appends a function to the program. Its branches name PTX instructions, whose code begins at `starts`.
pub fn append(program: &mut Program, mut code: Vec<(Instruction, Place)>, starts: &[Pc]) {
    for (instruction, _) in &mut code {
        targets(instruction).iter_mut().for_each(|target| *target = starts[*target as usize]);
    }
    let blocks = find_blocks(&mut code);
    let order = order(&blocks);
    let mut code: Vec<_> = code.into_iter().map(Some).collect();

    let first = program.code.len();
    let (mut heads, mut latches) = (vec![0; blocks.len()], vec![0; blocks.len()]);
    for (position, &item) in order.iter().enumerate() {
        let here = program.code.len() as Pc;
        let jump = match item {
            Item::Latch(head) => {
                latches[head] = here;
                Some(Action::Repeat(heads[head]))
            }
            Item::Block(block) => {
                heads[block] = here;
                for (instruction, place) in code[blocks[block].code.clone()].iter_mut().filter_map(Option::take) {
                    program.code.push(instruction);
                    program.places.push(place);
                }
                let is_next = matches!(order.get(position + 1), Some(&Item::Block(next)) if next == block + 1);
                (blocks[block].falls_through && !is_next).then_some(Action::Branch(block as Pc + 1))
            }
        };
        if let Some(action) = jump {
            program.code.push(Instruction { action, guard: None, counted: false, effect: None });
            program.places.extend_from_within(program.places.len() - 1..);
        }
    }
    for (pc, instruction) in program.code.iter_mut().enumerate().skip(first) {
        for target in targets(instruction) {
            let block = *target as usize;
            *target = if heads[block] as usize <= pc { latches[block] } else { heads[block] };
        }
    }
}

fn targets(instruction: &mut Instruction) -> &mut [Pc] {
    match &mut instruction.action {
        Action::Branch(target) => std::slice::from_mut(target),
        Action::Switch(_, targets) => targets,
        _ => &mut [],
    }
}

/// Splits the code into basic blocks, and makes its branches name those.
fn find_blocks(code: &mut [(Instruction, Place)]) -> Vec<Block> {
    let ends_block = |instruction: &Instruction| {
        matches!(instruction.action, Action::Branch(_) | Action::Switch(..) | Action::Return | Action::Exit)
    };
    let mut leaders = vec![0];
    for (index, (instruction, _)) in code.iter_mut().enumerate() {
        leaders.extend(ends_block(instruction).then_some(index + 1));
        leaders.extend(targets(instruction).iter().map(|&target| target as usize));
    }
    leaders.sort_unstable();
    leaders.dedup();
    let block = |(index, bounds): (usize, &[usize])| {
        let (last, _) = &mut code[bounds[1] - 1];
        let falls_through = last.guard.is_some() || !ends_block(last);
        let mut successors = Vec::new();
        for target in targets(last) {
            *target = leaders.partition_point(|&leader| leader < *target as usize) as Pc;
            successors.push(*target as usize);
        }
        successors.extend(falls_through.then_some(index + 1));
        Block { code: bounds[0]..bounds[1], successors, falls_through }
    };
    leaders.windows(2).enumerate().map(block).collect()
}

fn order(blocks: &[Block]) -> Vec<Item> {
    let mut search = Search { blocks, number: vec![0; blocks.len()], count: 0 };
    let mut order = Vec::with_capacity(blocks.len());
    // Components still to be placed, with the next one last. An empty one stands for its latch.
    let mut pending = search.components(&[0]);
    while let Some((head, members)) = pending.pop() {
        order.push(if members.is_empty() { Item::Latch(head) } else { Item::Block(head) });
        if members.len() > 1 || (members.len() == 1 && blocks[head].successors.contains(&head)) {
            pending.push((head, Vec::new()));
            members.iter().filter(|&&member| member != head).for_each(|&member| search.number[member] = 0);
            pending.extend(search.components(&blocks[head].successors));
        }
    }
    order
}

/// Tarjan's search for strongly connected components, among the blocks whose number is 0.
struct Search<'a> {
    blocks: &'a [Block],
    number: Vec<usize>,
    count: usize,
}

impl Search<'_> {
    const DONE: usize = usize::MAX;

    /// Each component's first block and its members, in reverse topological order.
    fn components(&mut self, roots: &[usize]) -> Vec<(usize, Vec<usize>)> {
        let (mut components, mut open) = (Vec::new(), Vec::new());
        // A block, the successors that it has yet to visit, and the lowest number that it reaches.
        let mut path = vec![(None, roots.iter(), Self::DONE)];
        while let Some((block, successors, low)) = path.last_mut() {
            match (successors.next(), *block) {
                (Some(&next), _) if self.number[next] != 0 => *low = self.number[next].min(*low),
                (Some(&next), _) => {
                    self.count += 1;
                    self.number[next] = self.count;
                    open.push(next);
                    path.push((Some(next), self.blocks[next].successors.iter(), self.count));
                }
                (None, None) => break,
                (None, Some(block)) => {
                    let low = *low;
                    path.pop();
                    if low == self.number[block] {
                        let members = open.split_off(open.iter().rposition(|&each| each == block).unwrap_or(0));
                        members.iter().for_each(|&member| self.number[member] = Self::DONE);
                        components.push((block, members));
                    } else if let Some((_, _, outer)) = path.last_mut() {
                        *outer = low.min(*outer);
                    }
                }
            }
        }
        components
    }
}
