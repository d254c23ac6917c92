//! Compatible and composite types (C17 6.2.7).

use super::{Length, Signature, Type, TypeKind, Types};

impl Types {
    pub(crate) fn compatible(&self, a: Type, b: Type) -> bool {
        a.qualifiers() == b.qualifiers() && self.compatible_unqualified(a, b)
    }

    pub(crate) fn compatible_unqualified(&self, a: Type, b: Type) -> bool {
        if self.plain(a) == self.plain(b) {
            return true;
        }
        match (self.kind(a), self.kind(b)) {
            (TypeKind::Error, _) | (_, TypeKind::Error) => true,
            (TypeKind::Enum(id), TypeKind::Int(kind)) | (TypeKind::Int(kind), TypeKind::Enum(id)) => {
                self.enums[id].underlying == Some(kind)
            }
            (TypeKind::Pointer(a), TypeKind::Pointer(b)) => self.compatible(a, b),
            (TypeKind::Array(a, m), TypeKind::Array(b, n)) => lengths_agree(m, n) && self.compatible(a, b),
            (TypeKind::Vector(a, m), TypeKind::Vector(b, n)) => m == n && self.compatible(a, b),
            (TypeKind::Function(a), TypeKind::Function(b)) => {
                self.compatible_signatures(&self.signatures[a], &self.signatures[b])
            }
            _ => false,
        }
    }

    /// Like `compatible_unqualified`, but the qualifiers of an array's elements count as the array's (C23 6.7.4.1).
    pub(crate) fn compatible_pointees(&self, a: Type, b: Type) -> bool {
        match (self.kind(a), self.kind(b)) {
            (TypeKind::Array(a, m), TypeKind::Array(b, n)) => lengths_agree(m, n) && self.compatible_pointees(a, b),
            _ => self.compatible_unqualified(a, b),
        }
    }

    /// C17 6.7.6.3 paragraph 15.
    fn compatible_signatures(&self, a: &Signature, b: &Signature) -> bool {
        if !self.compatible_unqualified(a.result, b.result) {
            return false;
        }
        match (a.prototyped, b.prototyped) {
            (true, true) => {
                a.variadic == b.variadic
                    && a.parameters.len() == b.parameters.len()
                    && a.parameters.iter().zip(&b.parameters).all(|(&a, &b)| self.compatible_parameters(a, b))
            }
            (false, false) => true,
            _ => {
                let prototype = if a.prototyped { a } else { b };
                let survives_promotion = |&ty: &Type| self.compatible_unqualified(ty, self.promoted_argument(ty));
                !prototype.variadic && prototype.parameters.iter().all(survives_promotion)
            }
        }
    }

    fn compatible_parameters(&self, a: Type, b: Type) -> bool {
        let holds = |union: Type, member: Type| {
            self.record_id(union).map(|id| &self.records[id]).is_some_and(|record| {
                record.transparent && record.fields.iter().any(|field| self.compatible_unqualified(field.ty, member))
            })
        };
        self.compatible_unqualified(a, b) || holds(a, b) || holds(b, a)
    }

    /// The composite of two compatible types; where they say as much as each other, `a`.
    pub(crate) fn composite(&mut self, a: Type, b: Type) -> Type {
        if self.plain(a) == self.plain(b) {
            return a;
        }
        let composite = match (self.kind(a), self.kind(b)) {
            (TypeKind::Pointer(x), TypeKind::Pointer(y)) => {
                let pointee = self.composite(x, y);
                self.pointer_to(pointee)
            }
            (TypeKind::Array(x, m), TypeKind::Array(y, n)) => {
                let element = self.composite(x, y);
                let second_says_more = matches!((m, n), (_, Length::Fixed(_)) | (Length::Unknown, _));
                self.array_of(element, if second_says_more { n } else { m })
            }
            (TypeKind::Function(x), TypeKind::Function(y)) => {
                let (x, y) = (self.signatures[x].clone(), self.signatures[y].clone());
                let result = self.composite(x.result, y.result);
                let signature = if x.prototyped && y.prototyped {
                    let parameters = x.parameters.iter().zip(&y.parameters).map(|(&x, &y)| self.composite(x, y));
                    Signature { result, parameters: parameters.collect(), ..x }
                } else {
                    Signature { result, ..if y.prototyped { y } else { x } }
                };
                self.function(signature)
            }
            _ => return a,
        };
        if composite == self.plain(a) { a } else { self.qualified(composite, a.qualifiers()) }
    }
}

fn lengths_agree(a: Length, b: Length) -> bool {
    !matches!((a, b), (Length::Fixed(a), Length::Fixed(b)) if a != b)
}
