//! Rules for addresses. A constant offset comes last, so `a[i]` and `a[i + 1]` share a base and are seen to differ.

use ferry_ir::*;

use super::Simplifier;
use crate::alias::split_offset;
use crate::rewrite::{Expr, with_constant};

impl Simplifier<'_> {
    pub(super) fn rewrite_ptr_add(&mut self, pointer: Value, bytes: Value) -> Option<Value> {
        if self.bits(bytes) == Some(0) {
            return Some(pointer);
        }
        let (base, base_offset) = split_offset(self.body(), pointer);
        let (variable, offset) = match self.bits(bytes) {
            Some(_) if base == pointer => return None,
            Some(offset) => (None, offset as i64),
            None => match self.split_constant(bytes, false, 0) {
                Some((rest, offset)) => (Some(rest), offset),
                None if base == pointer => return None,
                None => (Some(bytes), 0),
            },
        };
        let base = variable.map_or(base, |bytes| self.make(Expr::PtrAdd(base, bytes), Type::Ptr));
        let offset = self.constant(Type::I64, offset.wrapping_add(base_offset) as u128);
        Some(self.make(Expr::PtrAdd(base, offset), Type::Ptr))
    }

    /// Splits an index into an `I64` and a constant, if it has one. An `extended` index is narrower, and is read as
    /// signed. Narrow sums are never regrouped, since that would lose their promise not to wrap.
    fn split_constant(&mut self, index: Value, extended: bool, depth: u32) -> Option<(Value, i64)> {
        let is_exact = |flags: ArithFlags| !extended || flags.contains(ArithFlags::NO_SIGNED_WRAP);
        if depth > 4 {
            return None;
        }
        if let Some((x, constant, _)) = with_constant(self.body(), index, BinaryOp::Add).filter(|sum| is_exact(sum.2)) {
            let (rest, more) = self.split_constant(x, extended, depth + 1).unwrap_or_else(|| (self.widened(x), 0));
            return Some((rest, more.wrapping_add(constant as i64)));
        }
        match self.expr(index)? {
            Expr::Cast(Cast::SignExtend, x) if self.ty(x) == Type::I32 => self.split_constant(x, true, depth + 1),
            Expr::Binary(op @ (BinaryOp::Mul | BinaryOp::Shl), flags, x, y) if is_exact(flags) => {
                let operand = self.body().as_signed(y)? as i64;
                let factor = if op == BinaryOp::Mul { operand } else { 1i64.checked_shl(operand.try_into().ok()?)? };
                let (rest, constant) = self.split_constant(x, extended, depth + 1)?;
                let product = self.binary_imm(BinaryOp::Mul, ArithFlags::empty(), rest, factor as u128);
                Some((product, constant.wrapping_mul(factor)))
            }
            _ => None,
        }
    }

    fn widened(&mut self, value: Value) -> Value {
        if self.ty(value) == Type::I64 { value } else { self.cast(Cast::SignExtend, value, Type::I64) }
    }

    /// Replaces a load from a constant variable by what it holds.
    pub(super) fn load_constant(&mut self, load: Inst) -> Option<()> {
        let (address, result) = (self.body().insts[load].args[0], self.body().insts[load].results[0]);
        let (base, offset) = split_offset(self.body(), address);
        let Constant::Symbol(SymbolId::Global(id)) = self.body().as_constant(base)? else { return None };
        let (bytes, pointers) = self.cx.fixed_contents(id)?;
        let (ty, start) = (self.ty(result), u64::try_from(offset).ok()?);
        let end = start + u64::from(ty.bits() / 8);
        if end > self.cx.module.globals[id].size || pointers.len() > 4096 {
            return None;
        }
        let value = match pointers.iter().find(|pointer| pointer.offset < end && start < pointer.offset + 8) {
            None => {
                let byte = |at: u64| u128::from(bytes.get(at as usize).copied().unwrap_or(0));
                self.constant(ty, (start..end).rev().fold(0, |bits, at| bits << 8 | byte(at)))
            }
            Some(pointer) if pointer.offset == start && ty == Type::Ptr => {
                let (target, addend) =
                    (self.builder.address_of(pointer.target), self.constant(Type::I64, pointer.addend as u128));
                self.make(Expr::PtrAdd(target, addend), ty)
            }
            Some(_) => return None,
        };
        self.substitution.set(result, value);
        Some(())
    }
}
