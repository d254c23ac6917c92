//! `_FORTIFY_SOURCE`. glibc then wraps a function such as `memcpy` in an inline one, which passes the size of the buffer
//! to `__memcpy_chk`. That size is known only at the call, so the call goes to the checking function directly:
//!
//! ```c
//! char b[16];
//! memcpy(b, from, n);    // becomes __memcpy_chk(b, from, n, 16)
//! ```

use ferry_source::Span;

use crate::parse::Parser;
use crate::tree::*;
use crate::types::Type;

/// How the arguments of a checking function differ from the plain one's.
struct Shape {
    /// Where the added ones go: first the level, then the size.
    position: usize,
    has_level: bool,
    /// The argument whose size is passed.
    buffer: Option<usize>,
    /// The argument that bounds the bytes written. A constant that fits needs no check.
    length: Option<usize>,
}

fn shape_of(name: &str) -> Option<Shape> {
    let (position, has_level, buffer, length) = match name {
        "memcpy" | "memmove" | "mempcpy" | "memset" | "strncpy" | "stpncpy" => (3, false, Some(0), Some(2)),
        "strcpy" | "stpcpy" | "strcat" | "getcwd" => (2, false, Some(0), None),
        "strncat" => (3, false, Some(0), None),
        "fgets" | "fread" => (1, false, Some(0), None),
        "read" | "recv" | "readlink" => (3, false, Some(1), Some(2)),
        "sprintf" | "vsprintf" => (1, true, Some(0), None),
        "snprintf" | "vsnprintf" => (2, true, Some(0), None),
        "printf" => (0, true, None, None),
        "fprintf" => (1, true, None, None),
        _ => return None,
    };
    Some(Shape { position, has_level, buffer, length })
}

impl Parser<'_> {
    /// The callee that checks this call, if `function` is such a wrapper; `arguments` then become that callee's.
    pub(super) fn fortify(&mut self, function: FunctionId, arguments: &mut Vec<ExprId>, span: Span) -> Option<ExprId> {
        if !self.unit[function].attributes.has(Flags::GNU_INLINE) {
            return None;
        }
        let shape = shape_of(self.unit.name(self.unit[function].name))?;
        let (checker, level) = self.checker_in(function, shape.position)?;
        let mut added = Vec::new();
        if shape.has_level {
            added.push(self.int_constant(level?, Type::INT, span));
        }
        if let Some(buffer) = shape.buffer {
            let size = i128::from(self.size_of_pointed_object(*arguments.get(buffer)?)?);
            let length = shape.length.and_then(|index| self.unit.evaluate_strictly(*arguments.get(index)?));
            if length.is_some_and(|length| (0..=size).contains(&length)) {
                return None;
            }
            added.push(self.int_constant(size, Type::ULONG, span));
        }
        let position = Some(shape.position).filter(|&position| position <= arguments.len())?;
        arguments.splice(position..position, added);
        let callee = self.function_reference(checker, span);
        Some(self.rvalue(callee))
    }

    /// The checking function that a wrapper calls, and the constant that it passes at `position`.
    fn checker_in(&self, wrapper: FunctionId, position: usize) -> Option<(FunctionId, Option<i128>)> {
        let unit = &self.unit;
        let body = unit[wrapper].definition.as_ref()?.body;
        let name = format!("__{}_chk", unit.name(unit[wrapper].name));
        let mut found = None;
        unit.walk(Node::Stmt(body), |node| {
            if let Node::Expr(expr) = node
                && let ExprKind::Call { callee, ref arguments } = unit[expr].kind
                && let Some(checker) = unit.as_function(callee).filter(|&callee| unit.name(unit[callee].name) == name)
            {
                found = Some((checker, arguments.get(position).and_then(|&level| unit.evaluate_strictly(level))));
            }
            found.is_none()
        });
        found
    }
}
