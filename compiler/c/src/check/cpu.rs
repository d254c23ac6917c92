//! The built-in functions that are about the x86 processor.

use ferry_source::Span;

use crate::parse::Parser;
use crate::tree::*;
use crate::types::{Length, Type};

/// The bits of the fourth word of libgcc's `__cpu_model`, from the lowest.
const FEATURES: &str = "cmov mmx popcnt sse sse2 sse3 ssse3 sse4.1 sse4.2 avx avx2 sse4a fma4 xop fma avx512f bmi bmi2 \
    aes pclmul avx512vl avx512bw avx512dq avx512cd avx512er avx512pf avx512vbmi avx512ifma avx5124vnniw avx5124fmaps \
    avx512vpopcntdq avx512vbmi2";

impl Parser<'_> {
    pub(super) fn pause(&mut self, span: Span) -> ExprId {
        let (template, clobbers) = ("pause".to_owned(), vec!["memory".to_owned()]);
        let asm = Asm { template, basic: false, volatile: true, outputs: Vec::new(), inputs: Vec::new(), clobbers };
        let statements = [self.add_stmt(StmtKind::Asm(Box::new(asm)), span)].into();
        self.add_expr(ExprKind::Statements { statements, value: None }, Type::VOID, span)
    }

    /// A frame starts with its caller's frame pointer, and then the return address.
    pub(super) fn frame_query(&mut self, query: Builtin, level: ExprId, span: Span) -> Result<ExprId, &'static str> {
        let level = self.unit.evaluate_int(level).and_then(|level| u8::try_from(level).ok());
        let level = level.ok_or("needs a constant level from 0 to 255")?;
        let mut address =
            self.builtin(if level == 0 { query } else { Builtin::FrameAddress }, &[], Type::VOID_POINTER, span);
        let frame_type = self.unit.types.pointer_to(Type::VOID_POINTER);
        let return_slot = (level > 0 && query == Builtin::ReturnAddress).then_some(1);
        for slot in std::iter::repeat_n(0, level.into()).chain(return_slot) {
            let (frame, slot) = (self.convert(address, frame_type), self.int_constant(slot, Type::INT, span));
            let saved = self.subscript(frame, slot, span);
            address = self.rvalue(saved);
        }
        Ok(address)
    }

    pub(super) fn cpu_init(&mut self, span: Span) -> Result<ExprId, &'static str> {
        let callee = self.library_function("__cpu_indicator_init", span).ok_or("has no library function")?;
        let call = self.call(callee, Vec::new(), span);
        Ok(self.convert(call, Type::VOID))
    }

    pub(super) fn cpu_supports(&mut self, feature: ExprId, span: Span) -> Result<ExprId, &'static str> {
        let ExprKind::String(name) = self.unit[self.unit.as_written(feature)].kind else {
            return Err("needs a string literal");
        };
        let name = self.unit.text(name);
        let bit = FEATURES.split(' ').position(|known| known == name).ok_or("does not know this feature")?;
        let (symbol, ty) =
            (self.unit.names.intern("__cpu_model"), self.unit.types.array_of(Type::UINT, Length::Fixed(4)));
        let model =
            Var { linkage: Linkage::External, defined: false, ..Var::new(Some(symbol), ty, span, Storage::Static) };
        let model = self.unit.vars.push(model);
        let (model, index) = (self.variable_reference(model, span), self.int_constant(3, Type::INT, span));
        let (word, mask) = (self.subscript(model, index, span), self.int_constant(1 << bit, Type::UINT, span));
        let (masked, zero) = (self.binary(BinaryOp::And, word, mask, span), self.int_constant(0, Type::UINT, span));
        Ok(self.binary(BinaryOp::Ne, masked, zero, span))
    }
}
