//! Types as a C programmer writes them.

use ferry_preprocessor::{Interner, Symbol};

use super::{Length, Qualifiers, Type, TypeKind, Types};

impl Types {
    /// For a message: `'size_t' (aka 'unsigned long')`.
    pub(crate) fn quoted(&self, ty: Type, names: &Interner) -> String {
        let written = self.spell(ty, String::new(), names);
        let meant = self.spell(Type(self.plain(ty).0 | ty.qualifiers().bits()), String::new(), names);
        if written == meant || meant.ends_with(UNNAMED) {
            format!("'{written}'")
        } else {
            format!("'{written}' (aka '{meant}')")
        }
    }

    /// Wraps `declarator`, the part nearer the declared name, in `ty`.
    fn spell(&self, ty: Type, declarator: String, names: &Interner) -> String {
        let qualifiers = spell_qualifiers(ty.qualifiers());
        let tagged =
            |keyword: &str, tag: Option<Symbol>| format!("{keyword} {}", tag.map_or(UNNAMED, |t| names.name(t)));
        let bracketed = || if declarator.starts_with('*') { format!("({declarator})") } else { declarator.clone() };
        let specifier = match (self.alias(ty).and_then(|alias| alias.name), self.kind(ty)) {
            (Some(name), _) => names.name(name).to_owned(),
            (_, TypeKind::Error) => "<error>".to_owned(),
            (_, TypeKind::Void) => "void".to_owned(),
            (_, TypeKind::Int(kind)) => kind.name().to_owned(),
            (_, TypeKind::Float(kind)) => kind.name().to_owned(),
            (_, TypeKind::Complex(kind)) => format!("_Complex {}", kind.name()),
            (_, TypeKind::Enum(id)) => tagged("enum", self.enums[id].tag),
            (_, TypeKind::Record(id)) => {
                tagged(if self.records[id].is_union { "union" } else { "struct" }, self.records[id].tag)
            }
            (_, TypeKind::Vector(element, size)) => {
                format!("{} __attribute__((vector_size({size})))", self.spell(element, String::new(), names))
            }
            (_, TypeKind::Pointer(pointee)) => {
                return self.spell(pointee, format!("*{qualifiers}{declarator}").trim_end().to_owned(), names);
            }
            (_, TypeKind::Array(element, length)) => {
                let length = match length {
                    Length::Fixed(length) => length.to_string(),
                    Length::Unknown => String::new(),
                    Length::Variable(_) | Length::Unspecified => "*".to_owned(),
                };
                return self.spell(element, format!("{}[{length}]", bracketed()), names);
            }
            (_, TypeKind::Function(id)) => {
                let signature = &self.signatures[id];
                let mut list: Vec<_> =
                    signature.parameters.iter().map(|&p| self.spell(p, String::new(), names)).collect();
                if signature.variadic {
                    list.push("...".to_owned());
                } else if signature.prototyped && list.is_empty() {
                    list.push("void".to_owned());
                }
                return self.spell(signature.result, format!("{}({})", bracketed(), list.join(", ")), names);
            }
        };
        let gap = if declarator.is_empty() || declarator.starts_with('[') { "" } else { " " };
        format!("{qualifiers}{specifier}{gap}{declarator}")
    }
}

const UNNAMED: &str = "(unnamed)";

/// Each is followed by a space.
pub(crate) fn spell_qualifiers(qualifiers: Qualifiers) -> String {
    let words = ["const ", "volatile ", "restrict ", "_Atomic "];
    qualifiers.iter().map(|qualifier| words[qualifier.bits().trailing_zeros() as usize]).collect()
}
