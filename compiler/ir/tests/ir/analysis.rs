//! Holds the analyses against their definitions on seeded random graphs.

use ferry_ir::analysis::{Cfg, Dominators, LoopForest};
use ferry_ir::*;

fn random_body(seed: u64) -> Body {
    let mut state = seed;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    let mut body = Body::default();
    let blocks: Vec<Block> = (0..2 + below(12)).map(|_| body.add_block()).collect();
    let condition = body.int(Type::Bool, 1);
    for &block in &blocks {
        let edges = [(); 2].map(|()| Edge::from(blocks[1 + below(blocks.len() - 1)]));
        body.blocks[block].terminator = match below(8) {
            0 => Terminator::Trap,
            1 | 2 => Terminator::Jump(edges[0].clone()),
            _ => Terminator::Branch(condition, edges),
        };
    }
    body
}

fn reached(body: &Body, from: Block, avoiding: Option<Block>) -> Vec<Block> {
    let (mut seen, mut stack) = (Vec::new(), vec![from]);
    while let Some(block) = stack.pop() {
        if Some(block) != avoiding && !seen.contains(&block) {
            seen.push(block);
            stack.extend(body.successors(block));
        }
    }
    seen
}

#[test]
fn a_dominator_is_on_every_path() {
    for body in (0..500).map(random_body) {
        let cfg = Cfg::new(&body);
        let (dominators, post) = (Dominators::new(&body, &cfg), Dominators::post(&body, &cfg));
        let exits = |from, avoiding| reached(&body, from, avoiding).iter().any(|&b| body.successors(b).count() == 0);
        let all_exit = cfg.order().iter().all(|&block| exits(block, None));
        assert_eq!(post.preorder().len(), cfg.order().len());
        for &a in cfg.order() {
            for &b in cfg.order() {
                assert_eq!(dominators.dominates(a, b), !reached(&body, body.entry(), Some(a)).contains(&b));
                assert!(!all_exit || post.dominates(a, b) != exits(b, Some(a)));
            }
        }
    }
}

#[test]
fn a_loop_holds_the_blocks_that_reach_its_latches() {
    for body in (0..500).map(random_body) {
        let cfg = Cfg::new(&body);
        let forest = LoopForest::new(&cfg, &Dominators::new(&body, &cfg));
        for (id, data) in &forest.loops {
            for &block in cfg.order() {
                let onward = reached(&body, block, Some(data.header));
                let inside = block == data.header || data.back_edges.iter().any(|edge| onward.contains(&edge.from));
                assert_eq!((forest.contains(id, block), data.blocks.contains(&block)), (inside, inside));
            }
        }
    }
}
