//! Sizes the stack of kernels for which the driver cannot, because of recursion, `alloca` or calls through pointers.

use std::collections::HashMap;

use super::{Body, Resolver, SymbolId};

#[derive(Clone, Copy, Default)]
struct Need {
    bytes: u64,
    is_open: bool,
}

/// The most bytes of variables on a chain of calls from such a kernel, with each function on it once and one call
/// through a pointer. In `order`, each symbol comes after those that it refers to, cycles aside.
pub(super) fn open_ended(
    resolver: &Resolver,
    order: &[SymbolId],
    kernels: impl Iterator<Item = SymbolId>,
    callable: &[SymbolId],
) -> Option<u64> {
    let mut needs: HashMap<SymbolId, Need> = HashMap::new();
    for &id in order {
        let symbol = resolver.symbol(id);
        let Body::Function { dynamic_stack, frame, .. } = symbol.body else { continue };
        let mut need = Need { bytes: frame.into(), is_open: dynamic_stack };
        let targets = symbol.references.iter().filter_map(|reference| resolver.resolve(id.unit, &reference.name));
        for callee in targets.filter(|&target| matches!(resolver.symbol(target).body, Body::Function { .. })) {
            let inner = needs.get(&callee).copied().unwrap_or(Need { bytes: 0, is_open: true });
            need =
                Need { bytes: need.bytes.max(inner.bytes + u64::from(frame)), is_open: need.is_open || inner.is_open };
        }
        needs.insert(id, need);
    }
    let open = kernels.filter_map(|id| needs.get(&id)).filter(|need| need.is_open);
    let through_pointer = callable.iter().map(|id| needs[id].bytes).max().unwrap_or(0);
    open.map(|need| need.bytes + through_pointer).max()
}
