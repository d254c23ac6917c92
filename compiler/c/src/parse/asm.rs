//! GNU inline assembly.

use ferry_preprocessor::{Punct, TokenKind};

use super::{Keyword, Parse, Parser};
use crate::tree::{Asm, AsmOperand, ExprKind};
use crate::types::Qualifiers;

impl Parser<'_> {
    /// "asm" ("volatile" | "inline")* "(" string (":" outputs (":" inputs (":" clobbers)?)?)? ")" ";"
    pub(super) fn asm_statement(&mut self) -> Parse<Asm> {
        self.advance();
        let mut volatile = false;
        while let Some(keyword @ (Keyword::Qualifier(_) | Keyword::Inline | Keyword::Goto)) = self.keyword() {
            let span = self.advance().span;
            if keyword == Keyword::Goto {
                return Err(self.syntax_error(span, "'asm goto' is not supported"));
            }
            volatile |= keyword == Keyword::Qualifier(Qualifiers::VOLATILE);
        }
        let asm = self.parenthesized(|this| {
            let template = this.string_text()?;
            let basic = !this.at(Punct::Colon);
            let outputs = this.asm_section(|this| this.asm_operand(true))?;
            let inputs = this.asm_section(|this| this.asm_operand(false))?;
            let clobbers = this.asm_section(Self::string_text)?;
            Ok(Asm { template, basic, volatile: volatile || outputs.is_empty(), outputs, inputs, clobbers })
        })?;
        self.expect(Punct::Semicolon)?;
        Ok(asm)
    }

    /// (":" (item ("," item)*)?)?
    fn asm_section<T>(&mut self, item: impl Fn(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        let mut items = Vec::new();
        let mut more = self.eat(Punct::Colon) && (self.peek().kind == TokenKind::String || self.at(Punct::LBracket));
        while more {
            items.push(item(self)?);
            more = self.eat(Punct::Comma);
        }
        Ok(items)
    }

    /// ("[" identifier "]")? string "(" expression ")"
    fn asm_operand(&mut self, is_output: bool) -> Parse<AsmOperand> {
        let mut name = None;
        if self.eat(Punct::LBracket) {
            name = Some(self.identifier()?.symbol);
            self.expect(Punct::RBracket)?;
        }
        let span = self.peek().span;
        let constraint = self.string_text()?;
        if constraint.starts_with(['=', '+']) != is_output {
            self.diagnostics.error(span, "the constraint of an output, and of nothing else, starts with '=' or '+'");
        }
        let mut value = self.parenthesized(Self::expression)?;
        let ty = self.type_of(value);
        let needs_memory = constraint.contains(['m', 'o', 'V']) && constraint.chars().all(|c| "=+&%,moV<>".contains(c));
        let allows_memory = constraint.contains(['m', 'o', 'V', 'g']) && !self.types().is_array(ty);
        let in_memory = needs_memory || allows_memory && !self.types().is_scalar(ty);
        if in_memory && (!self.unit.is_lvalue(value) || self.unit.bit_field(value).is_some()) {
            value = self.invalid(self.span_of(value), "an operand in memory must be an object with an address");
        } else if in_memory {
            self.note_address_taken(value);
        } else if !is_output {
            value = self.rvalue(value);
        } else if self.require_modifiable(value)
            && let ExprKind::Var(variable) = self.unit[value].kind
        {
            self.unit[variable].assigned = true;
        }
        let ty = self.type_of(value);
        if !in_memory && !ty.is_error() && (!self.types().is_scalar(ty) || self.types().is_complex(ty)) {
            self.diagnostics.error(
                self.span_of(value),
                format!("an operand of type {} in a register is not supported", self.unit.quoted(ty)),
            );
        }
        Ok(AsmOperand { name, constraint, in_memory, value })
    }
}
