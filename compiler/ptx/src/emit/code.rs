//! A function as lines of PTX over virtual registers, and its final text.

use std::fmt::{self, Write};

use ferry_ir::{Loc, Type};

/// In a line's text, a register's number stands between two of these.
const READ: char = '\u{1}';
const WRITTEN: char = '\u{2}';

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub u32);

/// A register as the destination of an instruction.
pub struct Out(pub Reg);

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{READ}{}{READ}", self.0)
    }
}

impl fmt::Display for Out {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{WRITTEN}{}{WRITTEN}", self.0.0)
    }
}

/// A kind of register. An integer of fewer than 32 bits is in a `B32`, whose upper bits are undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Pred,
    B16,
    B32,
    B64,
    F32,
    F64,
}

impl Class {
    const ALL: [Class; 6] = [Class::Pred, Class::B16, Class::B32, Class::B64, Class::F32, Class::F64];

    pub fn of(ty: Type) -> Class {
        match ty {
            Type::Bool => Class::Pred,
            Type::I8 | Type::I16 | Type::I32 => Class::B32,
            Type::I64 | Type::Ptr => Class::B64,
            Type::F32 => Class::F32,
            Type::F64 => Class::F64,
            Type::I128 | Type::F80 | Type::F128 => unreachable!("{ty:?} is gone before emission"),
        }
    }

    pub fn name(self) -> &'static str {
        ["pred", "b16", "b32", "b64", "f32", "f64"][self as usize]
    }

    fn prefix(self) -> &'static str {
        ["%p", "%rs", "%r", "%rd", "%f", "%fd"][self as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// It may go if nothing reads what it writes.
    Pure,
    /// A pure move between two registers.
    Copy,
    Effect,
    /// Text that may write its results before it has read all its inputs.
    Opaque,
}

pub struct Line {
    pub text: String,
    pub kind: Kind,
    pub loc: Loc,
}

impl Line {
    fn marked(&self, mark: char) -> impl Iterator<Item = Reg> + '_ {
        self.text.split(mark).skip(1).step_by(2).map(|number| Reg(number.parse().expect("a register's number")))
    }

    pub fn reads(&self) -> impl Iterator<Item = Reg> + '_ {
        self.marked(READ)
    }

    pub fn writes(&self) -> impl Iterator<Item = Reg> + '_ {
        self.marked(WRITTEN)
    }
}

/// An index into [`Code::blocks`].
pub type Label = usize;

#[derive(Clone, Copy, Default)]
pub enum Exit {
    /// The last line does not go on.
    #[default]
    None,
    Jump(Label),
    Branch(Reg, [Label; 2]),
}

#[derive(Default)]
pub struct CodeBlock {
    pub lines: Vec<Line>,
    pub exit: Exit,
}

impl CodeBlock {
    pub fn successors(&self) -> &[Label] {
        match &self.exit {
            Exit::None => &[],
            Exit::Jump(to) => std::slice::from_ref(to),
            Exit::Branch(_, to) => to,
        }
    }

    pub fn condition(&self) -> Option<Reg> {
        if let Exit::Branch(condition, _) = self.exit { Some(condition) } else { None }
    }
}

#[derive(Default)]
pub struct Code {
    pub blocks: Vec<CodeBlock>,
    /// The blocks in the order of the text.
    pub order: Vec<Label>,
    pub classes: Vec<Class>,
}

impl Code {
    pub fn register(&mut self, class: Class) -> Reg {
        self.classes.push(class);
        Reg(self.classes.len() as u32 - 1)
    }

    pub fn add_block(&mut self) -> Label {
        self.blocks.push(CodeBlock::default());
        self.blocks.len() - 1
    }

    /// The register declarations and the statements. `merged` gives the register that stands for each.
    pub fn text(mut self, merged: &[Reg]) -> String {
        self.skip_empty_blocks();
        let mut names = Names { classes: &self.classes, merged, numbers: vec![None; merged.len()], counts: [0; 6] };
        let jumps: Vec<_> = (0..self.order.len()).map(|position| self.jumps(position)).collect();
        let mut is_target = vec![false; self.blocks.len()];
        jumps.iter().flatten().for_each(|&(_, to)| is_target[to] = true);
        let (mut text, mut loc) = (String::new(), Loc::default());
        for (&label, jumps) in self.order.iter().zip(jumps) {
            if is_target[label] {
                let _ = writeln!(text, "$L{label}:");
            }
            for line in &self.blocks[label].lines {
                if line.loc != loc && line.loc.line != 0 {
                    loc = line.loc;
                    let _ = writeln!(text, "\t.loc {} {} {}", loc.file, loc.line, loc.column);
                }
                names.write(&mut text, &line.text);
            }
            for (guard, to) in jumps {
                names.write(&mut text, &format!("{guard}bra $L{to};"));
            }
        }
        let used = Class::ALL.into_iter().zip(names.counts).filter(|&(_, count)| count > 0);
        used.map(|(class, count)| format!("\t.reg .{} {}<{count}>;\n", class.name(), class.prefix()))
            .collect::<String>()
            + &text
    }

    /// The branch instructions that end a block, each with its guard.
    fn jumps(&self, position: usize) -> Vec<(String, Label)> {
        let next = self.order.get(position + 1).copied();
        let mut jumps = match self.blocks[self.order[position]].exit {
            Exit::None => Vec::new(),
            Exit::Jump(to) => vec![(String::new(), to)],
            Exit::Branch(condition, [yes, no]) if Some(yes) == next => {
                vec![(format!("@!{condition} "), no), (String::new(), yes)]
            }
            Exit::Branch(condition, [yes, no]) => vec![(format!("@{condition} "), yes), (String::new(), no)],
        };
        jumps.pop_if(|(_, to)| Some(*to) == next);
        jumps
    }

    fn skip_empty_blocks(&mut self) {
        let onward = |label: Label| match self.blocks[label] {
            CodeBlock { ref lines, exit: Exit::Jump(to) } if lines.is_empty() => Some(to),
            _ => None,
        };
        // A few steps are enough, and an empty loop has no end.
        let targets: Vec<Label> =
            (0..self.blocks.len()).map(|label| (0..8).fold(label, |at, _| onward(at).unwrap_or(at))).collect();
        for block in &mut self.blocks {
            match &mut block.exit {
                Exit::None => {}
                Exit::Jump(to) => *to = targets[*to],
                Exit::Branch(_, to) => *to = to.map(|to| targets[to]),
            }
        }
        let (mut is_reached, mut pending) = (vec![false; self.blocks.len()], vec![self.order[0]]);
        while let Some(label) = pending.pop() {
            if !std::mem::replace(&mut is_reached[label], true) {
                pending.extend(self.blocks[label].successors());
            }
        }
        self.order.retain(|&label| is_reached[label]);
    }
}

/// Numbers the registers of each class as they appear.
struct Names<'a> {
    classes: &'a [Class],
    merged: &'a [Reg],
    numbers: Vec<Option<u32>>,
    counts: [u32; 6],
}

impl Names<'_> {
    fn write(&mut self, text: &mut String, line: &str) {
        text.push('\t');
        for (index, piece) in line.split([READ, WRITTEN]).enumerate() {
            if index % 2 == 0 {
                text.push_str(piece);
                continue;
            }
            let register = self.merged[piece.parse::<usize>().expect("a register's number")].0 as usize;
            let class = self.classes[register];
            let count = &mut self.counts[class as usize];
            let number = *self.numbers[register].get_or_insert_with(|| std::mem::replace(count, *count + 1));
            let _ = write!(text, "{}{number}", class.prefix());
        }
        text.push('\n');
    }
}
