//! How C's types are described to the back ends' calling conventions.

use ferry_ir::{self as ir, Extension, Layout, Passed};
use ferry_source::Span;

use super::Lowering;
use crate::tree::FunctionId;
use crate::types::{Signature, Type, TypeKind};

impl Lowering<'_> {
    pub(crate) fn passed(&self, ty: Type, span: Span) -> Passed {
        let types = self.types;
        if types.is_scalar(ty) && !types.is_complex(ty) {
            let extension = match self.ir_type(ty) {
                ir::Type::I8 | ir::Type::I16 if types.is_signed(ty) => Extension::Signed,
                ir::Type::I8 | ir::Type::I16 => Extension::Unsigned,
                _ => Extension::None,
            };
            return Passed::Scalar(self.ir_type(ty), extension);
        }
        let (size, align) = (types.size(ty).unwrap_or(0), types.align(types.plain(ty)));
        let mut layout = Layout { size, align, fields: Vec::new(), complex: types.is_complex(ty) };
        if size <= Layout::MAX_DESCRIBED && !self.describe_fields(ty, 0, &mut layout.fields) {
            self.diagnostics.error(span, "passing or returning a vector is not supported");
        }
        Passed::Aggregate(Box::new(layout))
    }

    /// Gives false if there is a vector among them.
    fn describe_fields(&self, ty: Type, offset: u32, fields: &mut Vec<(u32, ir::Type)>) -> bool {
        let size = self.types.size(ty).unwrap_or(0) as u32;
        match self.types.kind(ty) {
            _ if size == 0 => {}
            TypeKind::Vector(..) => return false,
            TypeKind::Complex(_) => fields.extend([offset, offset + size / 2].map(|offset| (offset, self.ir_type(ty)))),
            TypeKind::Array(element, _) => {
                let stride = self.types.size(element).unwrap_or(1) as usize;
                return (offset..offset + size)
                    .step_by(stride)
                    .all(|offset| self.describe_fields(element, offset, fields));
            }
            TypeKind::Record(id) => {
                return self.types.records[id].fields.iter().all(|field| {
                    let start = offset + field.offset as u32;
                    let Some(bits) = field.bits else { return self.describe_fields(field.ty, start, fields) };
                    let touched =
                        u32::from(bits.shift) / 8..(u32::from(bits.shift) + u32::from(bits.width)).div_ceil(8);
                    fields.extend(touched.map(|byte| (start + byte, ir::Type::I8)));
                    true
                });
            }
            _ => fields.push((offset, self.ir_type(ty))),
        }
        true
    }

    pub(super) fn is_passed_as_scalars(&self, signature: &Signature) -> bool {
        let is_simple = |&ty: &Type| self.types.is_void(ty) || self.types.is_scalar(ty) && !self.types.is_complex(ty);
        is_simple(&signature.result) && signature.parameters.iter().all(is_simple)
    }

    pub(crate) fn signature(
        &self,
        result: Type,
        parameters: impl Iterator<Item = Type>,
        variadic: Option<usize>,
        span: Span,
    ) -> ir::Signature {
        ir::Signature {
            params: parameters.map(|ty| self.passed(ty, span)).collect(),
            results: (!self.types.is_void(result)).then(|| self.passed(result, span)).into_iter().collect(),
            variadic: variadic.map(|named| named as u32),
        }
    }

    /// The types in which a function's arguments arrive. Without a prototype they have been promoted.
    pub(super) fn arriving_types(&self, function: FunctionId) -> Vec<Type> {
        let function = &self.unit[function];
        match (self.types.signature(function.ty), &function.definition) {
            (Some(signature), Some(definition)) if signature.parameters.len() != definition.parameters.len() => {
                definition
                    .parameters
                    .iter()
                    .map(|&parameter| self.types.promoted_argument(self.unit[parameter].ty))
                    .collect()
            }
            (signature, _) => signature.map_or(Vec::new(), |signature| signature.parameters.to_vec()),
        }
    }

    pub(super) fn function_signature(&self, function: FunctionId) -> ir::Signature {
        let Some(signature) = self.types.signature(self.unit[function].ty) else { return ir::Signature::default() };
        let variadic = signature.variadic.then_some(signature.parameters.len());
        self.signature(signature.result, self.arriving_types(function).into_iter(), variadic, self.unit[function].span)
    }
}
