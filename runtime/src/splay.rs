//! A splay tree of disjoint address ranges.
//!
//! Splaying is top-down (Sleator and Tarjan, 1985) and nodes live in an arena, so nothing recurses. Links and keys are
//! kept apart from the values, which a search never touches. An empty range may touch its neighbours, but may not lie
//! strictly inside one or be entered twice.

use std::cmp::Ordering;
use std::ops::{Index, IndexMut, Range};

/// Names a range until it is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Id(u32);

const NIL: u32 = u32::MAX;
const LEFT: usize = 0;
const RIGHT: usize = 1;

#[derive(Clone, Copy)]
struct Node {
    start: u64,
    end: u64,
    children: [u32; 2],
}

pub struct SplayTree<V> {
    nodes: Vec<Node>,
    values: Vec<Option<V>>,
    vacant: Vec<u32>,
    root: u32,
}

impl<V> Default for SplayTree<V> {
    fn default() -> Self {
        SplayTree { nodes: Vec::new(), values: Vec::new(), vacant: Vec::new(), root: NIL }
    }
}

/// The side of `node` on which `key` belongs, or `None` if they collide.
#[inline]
fn side(key: &Range<u64>, node: &Node) -> Option<usize> {
    match (key.start >= node.end).cmp(&(key.end <= node.start)) {
        Ordering::Less => Some(LEFT),
        Ordering::Greater => Some(RIGHT),
        Ordering::Equal => None,
    }
}

impl<V> SplayTree<V> {
    pub fn range(&self, id: Id) -> Range<u64> {
        let node = &self.nodes[id.0 as usize];
        node.start..node.end
    }

    /// `None` if the range has been removed, and its id not yet given to another.
    pub fn get_mut(&mut self, id: Id) -> Option<&mut V> {
        self.values[id.0 as usize].as_mut()
    }

    /// Any range that collides with `key`.
    pub fn find(&mut self, key: Range<u64>) -> Option<Id> {
        if self.root == NIL {
            return None;
        }
        self.root = self.splay(self.root, |node| side(&key, node));
        side(&key, &self.nodes[self.root as usize]).is_none().then_some(Id(self.root))
    }

    /// The range that holds the byte at `address`.
    pub fn find_byte(&mut self, address: u64) -> Option<Id> {
        self.find(address..address.checked_add(1)?)
    }

    /// The range that a zero-length section at `address` belongs to: the one with the byte there, else the one with the
    /// byte before it, else an empty one there.
    pub fn find_point(&mut self, address: u64) -> Option<Id> {
        (self.find_byte(address).or_else(|| self.find_byte(address.checked_sub(1)?)))
            .or_else(|| self.find(address..address))
    }

    /// The ranges that share a byte with `key`, in order.
    pub fn find_all(&mut self, key: Range<u64>) -> Vec<Id> {
        let (mut found, mut gaps) = (Vec::new(), vec![key]);
        while let Some(gap) = gaps.pop() {
            if let Some(id) = (!gap.is_empty()).then(|| self.find(gap.clone())).flatten() {
                let range = self.range(id);
                gaps.extend([range.end..gap.end, gap.start..range.start]);
                found.extend((!range.is_empty()).then_some(id));
            }
        }
        found.sort_unstable_by_key(|&id| self.range(id).start);
        found
    }

    /// Fails with a range that collides.
    pub fn insert(&mut self, key: Range<u64>, value: V) -> Result<Id, Id> {
        if let Some(other) = self.find(key.clone()) {
            return Err(other);
        }
        let mut node = Node { start: key.start, end: key.end, children: [NIL; 2] };
        if let Some(root) = self.nodes.get_mut(self.root as usize)
            && let Some(side) = side(&key, root)
        {
            node.children[side] = std::mem::replace(&mut root.children[side], NIL);
            node.children[1 - side] = self.root;
        }
        self.root = self.vacant.pop().unwrap_or(self.nodes.len() as u32);
        if let Some(place) = self.nodes.get_mut(self.root as usize) {
            *place = node;
            self.values[self.root as usize] = Some(value);
        } else {
            self.nodes.push(node);
            self.values.push(Some(value));
        }
        Ok(Id(self.root))
    }

    pub fn remove(&mut self, id: Id) -> V {
        let value = self.values[id.0 as usize].take().expect("the id names a range");
        self.find(self.range(id));
        let [left, right] = self.nodes[id.0 as usize].children;
        self.root = right;
        if left != NIL {
            self.root = self.splay(left, |_| Some(RIGHT));
            self.nodes[self.root as usize].children[RIGHT] = right;
        }
        self.vacant.push(id.0);
        value
    }

    /// In no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (Range<u64>, &V)> {
        let places = self.nodes.iter().zip(&self.values);
        places.filter_map(|(node, value)| Some((node.start..node.end, value.as_ref()?)))
    }

    /// Brings the last node on the path that `direction` gives to the top of the subtree, and returns it.
    #[inline]
    fn splay(&mut self, mut top: u32, direction: impl Fn(&Node) -> Option<usize>) -> u32 {
        let nodes = self.nodes.as_mut_slice();
        // The trees of nodes that were passed, by the side that the search went from them.
        let (mut heads, mut tails) = ([NIL; 2], [NIL; 2]);
        let mut append = |nodes: &mut [Node], side: usize, node: u32| {
            match std::mem::replace(&mut tails[side], node) {
                NIL => heads[side] = node,
                tail => nodes[tail as usize].children[side] = node,
            };
        };
        while let Some(side) = direction(&nodes[top as usize]) {
            let mut next = nodes[top as usize].children[side];
            if next != NIL && direction(&nodes[next as usize]) == Some(side) {
                nodes[top as usize].children[side] = nodes[next as usize].children[1 - side];
                nodes[next as usize].children[1 - side] = top;
                (top, next) = (next, nodes[next as usize].children[side]);
            }
            if next == NIL {
                break;
            }
            append(nodes, side, top);
            top = next;
        }
        let [left, right] = nodes[top as usize].children;
        append(nodes, LEFT, right);
        append(nodes, RIGHT, left);
        nodes[top as usize].children = [heads[RIGHT], heads[LEFT]];
        top
    }
}

impl<V> Index<Id> for SplayTree<V> {
    type Output = V;

    fn index(&self, id: Id) -> &V {
        self.values[id.0 as usize].as_ref().expect("the id names a range")
    }
}

impl<V> IndexMut<Id> for SplayTree<V> {
    fn index_mut(&mut self, id: Id) -> &mut V {
        self.values[id.0 as usize].as_mut().expect("the id names a range")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn collide(a: &Range<u64>, b: &Range<u64>) -> bool {
        a == b || (a.start < b.end && b.start < a.end)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        /// The addresses are few, so that empty ranges, neighbours and overlaps are common.
        #[test]
        fn agrees_with_a_list(steps in prop::collection::vec((0..5, 0..48u64, 0..5u64), 0..120)) {
            let (mut tree, mut model) = (SplayTree::default(), Vec::<Range<u64>>::new());
            for (action, start, size) in steps {
                let key = start..start + size;
                let collides = model.iter().any(|range| collide(range, &key));
                match action {
                    0 | 1 => {
                        prop_assert_eq!(tree.insert(key.clone(), key.clone()).is_err(), collides);
                        model.extend((!collides).then_some(key));
                    }
                    2 => {
                        let removed = tree.find(key.clone()).map(|id| tree.remove(id));
                        prop_assert_eq!(removed.as_ref().is_some_and(|range| collide(range, &key)), collides);
                        model.retain(|range| Some(range) != removed.as_ref());
                    }
                    3 => {
                        let with = |byte: u64| model.iter().find(|range| range.contains(&byte));
                        let empty = model.iter().find(|range| **range == (start..start));
                        let expected = with(start).or(with(start.wrapping_sub(1))).or(empty);
                        prop_assert_eq!(tree.find_point(start).map(|id| tree.range(id)), expected.cloned());
                    }
                    _ => {
                        let key = start..start + 4 * size;
                        model.sort_by_key(|range| range.start);
                        let expected = model.iter().filter(|range| key.clone().any(|byte| range.contains(&byte)));
                        let expected: Vec<_> = expected.collect();
                        prop_assert_eq!(tree.find_all(key).iter().map(|&id| &tree[id]).collect::<Vec<_>>(), expected);
                    }
                }
                prop_assert_eq!(tree.iter().count(), model.len());
            }
        }
    }

    #[test]
    fn a_tree_that_is_one_long_path_needs_no_stack() {
        let mut tree = SplayTree::default();
        for start in 0..200_000 {
            tree.insert(start..start + 1, start).unwrap();
        }
        assert_eq!(tree.find_byte(0).map(|id| tree[id]), Some(0));
    }
}
