//! What memory is known to hold, carried along the walk to replace loads and drop stores that change nothing.
//!
//! Each block ends with a short list of cells. A join keeps the cells that all its edges bring, and a loop's header
//! keeps those that nothing in the loop may write.

use std::rc::Rc;

use ferry_ir::analysis::{Cfg, Dominators, EdgeRef, LoopForest};
use ferry_ir::*;

use super::Simplifier;
use crate::Target;
use crate::alias::{Aliases, Footprint, Location, Reach};
use crate::context::Context;
use crate::loops;
use crate::rewrite::extract;

/// The most cells kept, which bounds the work for each access.
const CAPACITY: usize = 48;
/// The most edges across which differing values are merged.
const MERGE_LIMIT: usize = 4;

#[derive(Clone, Copy)]
struct Cell {
    location: Location,
    content: Content,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Value(Value, Type),
    /// An index in `merges`.
    Merged(usize, Type),
    Zeros,
}

/// A block parameter that is added only when a load wants it.
struct Merge {
    block: Block,
    arriving: Vec<(EdgeRef, Content)>,
    depth: u32,
    param: Option<Value>,
}

pub struct KnownMemory {
    aliases: Aliases,
    loop_writes: SecondaryMap<Block, Option<Rc<Footprint>>>,
    at_end: SecondaryMap<Block, Option<Rc<Vec<Cell>>>>,
    cells: Rc<Vec<Cell>>,
    merges: Vec<Merge>,
    /// Dependence analysis makes more of a load than of a parameter.
    may_merge: bool,
}

impl Content {
    fn ty(self) -> Option<Type> {
        match self {
            Content::Value(_, ty) | Content::Merged(_, ty) => Some(ty),
            Content::Zeros => None,
        }
    }
}

impl KnownMemory {
    pub fn new(cx: &Context, body: &Body, cfg: &Cfg, dominators: &Dominators) -> KnownMemory {
        let aliases = Aliases::new(cx, body, cfg);
        let forest = LoopForest::new(cfg, dominators);
        let mut loop_writes = SecondaryMap::new();
        if !forest.irreducible {
            for (id, writes) in loops::writes(cx, body, &forest, &aliases) {
                loop_writes[forest[id].header] = Some(Rc::new(writes));
            }
        }
        KnownMemory {
            aliases,
            loop_writes,
            at_end: SecondaryMap::new(),
            cells: Rc::default(),
            merges: Vec::new(),
            may_merge: cx.target != Target::Analysis,
        }
    }

    pub fn enter(&mut self, block: Block, incoming: &[EdgeRef]) {
        let forward = incoming.iter().take_while(|edge| self.at_end[edge.from].is_some()).count();
        self.cells = match incoming[..forward] {
            [] => Rc::default(),
            [edge] => self.at_end[edge.from].clone().unwrap_or_default(),
            _ => Rc::new(self.join(block, &incoming[..forward], self.may_merge && forward == incoming.len())),
        };
        if forward < incoming.len() {
            let writes = self.loop_writes[block].clone();
            self.forget(|cell| writes.as_ref().is_none_or(|writes| writes.may_change(cell)));
        }
    }

    pub fn leave(&mut self, block: Block) {
        self.at_end[block] = Some(std::mem::take(&mut self.cells));
    }

    fn join(&mut self, block: Block, edges: &[EdgeRef], may_merge: bool) -> Vec<Cell> {
        let cells_on = |edge: EdgeRef| self.at_end[edge.from].as_deref().map_or(&[][..], Vec::as_slice);
        let (mut joined, mut arriving) = (Vec::new(), Vec::new());
        for cell in cells_on(edges[0]) {
            let matches = |other: &&Cell| {
                other.location.is_same(&cell.location)
                    && other.location.class == cell.location.class
                    && other.content.ty() == cell.content.ty()
            };
            arriving.clear();
            arriving.extend(edges.iter().map_while(|&edge| Some((edge, cells_on(edge).iter().find(matches)?.content))));
            if arriving.len() < edges.len() {
                continue;
            }
            let depth_of = |content| if let Content::Merged(index, _) = content { self.merges[index].depth } else { 0 };
            let depth = 1 + arriving.iter().map(|pair| depth_of(pair.1)).max().unwrap_or(0);
            if arriving.iter().all(|pair| pair.1 == cell.content) {
                joined.push(*cell);
            } else if let Some(ty) = cell.content.ty().filter(|_| may_merge && edges.len() <= MERGE_LIMIT && depth <= 4)
            {
                joined.push(Cell { content: Content::Merged(self.merges.len(), ty), ..*cell });
                self.merges.push(Merge { block, arriving: arriving.clone(), depth, param: None });
            }
        }
        joined
    }

    /// Takes note of an instruction that is not pure, and says whether it stays.
    pub(super) fn visit(&mut self, simplifier: &mut Simplifier, inst: Inst) -> bool {
        let (cx, body) = (simplifier.cx, simplifier.body());
        let InstData { op, args, results, .. } = &body.insts[inst];
        if let Op::Load(Access { volatile: false, .. }) = op
            && let Some(Reach::At(location)) = self.aliases.reads(cx, body, inst)
        {
            return self.load(simplifier, location, results[0]);
        }
        let Some(written) = self.aliases.writes(cx, body, inst) else { return true };
        let content = match op {
            Op::Store(Access { volatile: false, .. }) => Some(Content::Value(args[1], body.ty(args[1]))),
            Op::Fill { volatile: false, .. } if body.as_bits(args[1]) == Some(0) => Some(Content::Zeros),
            _ => None,
        };
        let new = match (written, content) {
            (Reach::At(location), Some(content)) if location.size != Location::UNBOUNDED => {
                Some(Cell { location, content })
            }
            _ => None,
        };
        let is_there =
            |new: Cell| self.cells.iter().any(|old| old.content == new.content && old.location.is_same(&new.location));
        if new.is_some_and(is_there) {
            return false;
        }
        self.forget(|cell| written.may_change(cell));
        new.into_iter().for_each(|cell| self.remember(cell));
        true
    }

    fn load(&mut self, simplifier: &mut Simplifier, location: Location, result: Value) -> bool {
        let ty = simplifier.ty(result);
        let serves = |cell: &&Cell| {
            cell.location.covers(&location) && cell.content.ty().is_none_or(|held| held == ty || held.bits() <= 64)
        };
        let value = match self.cells.iter().rev().find(serves).copied() {
            None => {
                self.remember(Cell { location, content: Content::Value(result, ty) });
                return true;
            }
            Some(Cell { content: Content::Zeros, .. }) => simplifier.constant(ty, 0),
            Some(cell) => {
                let whole = self.value_of(&mut simplifier.builder.body, simplifier.cfg, cell.content);
                extract(simplifier.builder, whole, location.offset.abs_diff(cell.location.offset), ty)
            }
        };
        simplifier.substitution.set(result, value);
        false
    }

    fn value_of(&mut self, body: &mut Body, cfg: &Cfg, content: Content) -> Value {
        let (index, ty) = match content {
            Content::Value(value, _) => return value,
            Content::Merged(index, ty) => (index, ty),
            Content::Zeros => unreachable!("zeros have no type, so they are never merged"),
        };
        if let Some(param) = self.merges[index].param {
            return param;
        }
        let (block, arriving) = (self.merges[index].block, std::mem::take(&mut self.merges[index].arriving));
        for &edge in cfg.incoming(block) {
            let arg = match arriving.iter().find(|pair| pair.0 == edge) {
                Some(&(_, content)) => self.value_of(body, cfg, content),
                None => body.constant(ty, Constant::Undefined),
            };
            body.edge_mut(edge).args.push(arg);
        }
        *self.merges[index].param.insert(body.add_param(block, ty))
    }

    fn forget(&mut self, is_stale: impl Fn(&Location) -> bool) {
        if self.cells.iter().any(|cell| is_stale(&cell.location)) {
            Rc::make_mut(&mut self.cells).retain(|cell| !is_stale(&cell.location));
        }
    }

    fn remember(&mut self, cell: Cell) {
        let cells = Rc::make_mut(&mut self.cells);
        if cells.len() == CAPACITY {
            cells.drain(..CAPACITY / 4);
        }
        cells.push(cell);
    }
}
