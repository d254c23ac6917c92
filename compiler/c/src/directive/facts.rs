//! What the offload model may know of a C program.

use cranelift_entity::EntityRef;
use ferry_ir::Type as Scalar;
use ferry_offload::directive::Directive;
use ferry_offload::{Code, Expr, Facts, MovedAccess, Part, Role, Shape, Stmt, Traits, Ty, Uses, Var, Variable};

use super::{flow, pattern, uses};
use crate::tree::{ExprId, Node, StmtId, Storage, Unit, VarId};
use crate::types::{FloatFormat, FloatKind, Qualifiers, Type, TypeKind};

/// The tree's ids and the model's handles are the same numbers.
macro_rules! handles {
    ($($id:ident $handle:ident),*) => {$(
        impl From<$id> for $handle {
            fn from(id: $id) -> $handle {
                $handle(id.index() as u32)
            }
        }

        impl From<$handle> for $id {
            fn from(handle: $handle) -> $id {
                $id::new(handle.0 as usize)
            }
        }
    )*};
}

handles!(VarId Var, ExprId Expr, StmtId Stmt);

impl From<Type> for Ty {
    fn from(ty: Type) -> Ty {
        Ty(ty.to_bits())
    }
}

impl From<Ty> for Type {
    fn from(ty: Ty) -> Type {
        Type::from_bits(ty.0)
    }
}

impl From<Code> for Node {
    fn from(code: Code) -> Node {
        match code {
            Code::Expr(expr) => Node::Expr(expr.into()),
            Code::Stmt(stmt) => Node::Stmt(stmt.into()),
        }
    }
}

fn float_type(kind: FloatKind) -> Scalar {
    match kind.format() {
        FloatFormat::Single => Scalar::F32,
        FloatFormat::Double => Scalar::F64,
        FloatFormat::X87 => Scalar::F80,
        FloatFormat::Quad => Scalar::F128,
    }
}

impl Facts for Unit {
    fn variable(&self, variable: Var) -> Variable {
        let id = VarId::from(variable);
        let declared = &self[id];
        let qualifiers = self.types.innermost_element(declared.ty).qualifiers();
        let placement = self.directives.placement(id);
        let traits = [
            (Traits::AUTOMATIC, declared.is_local()),
            (Traits::THREAD_LOCAL, declared.storage == Storage::Thread),
            (Traits::ADDRESS_TAKEN, declared.address_taken || !declared.is_local()),
            (Traits::CONSTANT, qualifiers.contains(Qualifiers::CONST)),
            (Traits::VOLATILE, qualifiers.intersects(Qualifiers::VOLATILE | Qualifiers::ATOMIC)),
            (Traits::RESTRICTED, declared.ty.qualifiers().contains(Qualifiers::RESTRICT)),
            (Traits::HIDDEN, declared.name.is_none() && self.types.is_integer(declared.ty)),
            (Traits::ON_DEVICE, matches!(placement, ferry_ir::Placement::Both | ferry_ir::Placement::DeviceOnly)),
            (Traits::LISTED, self.directives.listed.contains(&id)),
            (Traits::LINKED, placement == ferry_ir::Placement::Link),
        ];
        let traits = traits.into_iter().filter(|&(_, holds)| holds).map(|(flag, _)| flag).collect();
        Variable { ty: declared.ty.into(), traits }
    }

    fn name(&self, variable: Var) -> String {
        self.var_name(variable.into()).to_owned()
    }

    fn shape(&self, ty: Ty) -> Shape {
        let ty = Type::from(ty);
        match self.types.kind(ty) {
            _ if self.types.is_bool(ty) => Shape::Boolean(Scalar::I8),
            TypeKind::Int(_) | TypeKind::Enum(_) => match self.types.size(ty).and_then(Scalar::int_of_bytes) {
                Some(scalar) => Shape::Integer { ty: scalar, signed: self.types.is_signed(ty) },
                None => Shape::Other,
            },
            TypeKind::Float(kind) => Shape::Float(float_type(kind)),
            TypeKind::Complex(kind) => Shape::Complex(float_type(kind)),
            TypeKind::Pointer(target) => Shape::Pointer(target.into()),
            TypeKind::Array(element, _) => Shape::Array(element.into()),
            TypeKind::Record(_) | TypeKind::Vector(..) => Shape::Record,
            TypeKind::Error | TypeKind::Void | TypeKind::Function(_) => Shape::Other,
        }
    }

    fn fixed_size(&self, ty: Ty) -> Option<u64> {
        self.types.size(ty.into())
    }

    fn align(&self, ty: Ty) -> u32 {
        self.types.align(ty.into())
    }

    fn variable_align(&self, variable: Var) -> u32 {
        self.var_align(variable.into())
    }

    fn is_complete(&self, ty: Ty) -> bool {
        self.types.is_complete(ty.into())
    }

    fn same_type(&self, a: Ty, b: Ty) -> bool {
        self.types.compatible_unqualified(a.into(), b.into())
    }

    fn members(&self, ty: Ty) -> Vec<(u64, Ty)> {
        let fields = self.types.record_id(ty.into()).into_iter().flat_map(|record| &self.types.records[record].fields);
        fields.filter(|field| field.bits.is_none()).map(|field| (field.offset, field.ty.into())).collect()
    }

    fn length_variables(&self, ty: Ty) -> Vec<Var> {
        self.types.length_variables(ty.into()).into_iter().map(Var::from).collect()
    }

    fn declared_length(&self, variable: Var) -> Option<Expr> {
        self.directives.declared_lengths.get(&variable.into()).map(|&length| length.into())
    }

    fn type_of(&self, expr: Expr) -> Ty {
        self[ExprId::from(expr)].ty.into()
    }

    fn constant(&self, expr: Expr) -> Option<i128> {
        self.as_int(expr.into())
    }

    fn uses(&self, code: Code) -> Uses {
        uses::of(self, code.into())
    }

    fn parts(&self, stmt: Stmt) -> Option<Vec<Part>> {
        pattern::parts(self, stmt.into())
    }

    fn accesses_moved_by(&self, body: Stmt, variable: Var) -> Vec<MovedAccess> {
        pattern::accesses_moved_by(self, body.into(), variable.into())
    }

    fn is_self_contained(&self, code: Code) -> bool {
        uses::is_self_contained(self, code.into())
    }

    fn has_other_way_to(&self, nest: Stmt, variable: Var) -> bool {
        self.has(variable, Traits::ADDRESS_TAKEN) && flow::has_other_way_to(self, nest.into(), variable.into())
    }

    fn reaches_directive(&self, code: Code, test: &dyn Fn(&Directive) -> bool) -> bool {
        uses::reaches_directive(self, code.into(), test)
    }

    fn role(&self, body: Stmt, variable: Var) -> Role {
        flow::role(self, body.into(), variable.into())
    }
}
