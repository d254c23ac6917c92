//! Complex arithmetic (C17 G.5).
//!
//! On the host, libgcc recovers the infinities that the plain formulas turn into NaNs. In a directive's region, and under
//! `-ffast-math`, everything is inline, and division is Smith's method.

use ferry_ir::{self as ir, Condition};
use ferry_source::Span;

use super::{Lowering, Value};
use crate::tree::BinaryOp::{self, Add, Div, Mul, Sub};
use crate::types::{FloatKind, Type};

type Parts = [ir::Value; 2];

impl Lowering<'_> {
    /// Either operand may be real.
    pub(super) fn complex_arithmetic(&mut self, op: BinaryOp, left: Value, right: Value, ty: Type) -> Value {
        use Value::{Complex, Scalar};
        let kind = self.types.float_kind(ty).unwrap_or(FloatKind::Double);
        let [real, imag] = match (op, left, right) {
            (Add | Sub, Complex(a, b), Complex(c, d)) => {
                [self.float_arithmetic(op, a, c), self.float_arithmetic(op, b, d)]
            }
            (Add | Sub, Complex(a, b), Scalar(c)) | (Add, Scalar(c), Complex(a, b)) => {
                [self.float_arithmetic(op, a, c), b]
            }
            (Sub, Scalar(a), Complex(c, d)) => [self.float_arithmetic(op, a, c), self.b.unary(ir::UnaryOp::FNeg, d)],
            (_, Complex(a, b), Scalar(c)) | (Mul, Scalar(c), Complex(a, b)) => {
                [a, b].map(|part| self.float_arithmetic(op, part, c))
            }
            (Mul, Complex(a, b), Complex(c, d)) => self.complex_product([a, b], [c, d], kind),
            (_, Complex(a, b), Complex(c, d)) => self.complex_quotient([a, b], [c, d], kind),
            (_, Scalar(a), Complex(c, d)) => {
                let zero = self.number(0, ty);
                self.complex_quotient([a, zero], [c, d], kind)
            }
            _ => return Value::Void,
        };
        Complex(real, imag)
    }

    fn calls_helpers(&self) -> bool {
        !self.in_region && !self.options.fast_math
    }

    /// `a * b op c * d`
    fn two_products(&mut self, [a, b]: Parts, op: BinaryOp, [c, d]: Parts) -> ir::Value {
        let (first, second) = (self.float_arithmetic(Mul, a, b), self.float_arithmetic(Mul, c, d));
        self.float_arithmetic(op, first, second)
    }

    fn complex_product(&mut self, [a, b]: Parts, [c, d]: Parts, kind: FloatKind) -> Parts {
        let plain = [self.two_products([a, c], Sub, [b, d]), self.two_products([a, d], Add, [b, c])];
        if !self.calls_helpers() {
            return plain;
        }
        let (recover, done) = (self.b.add_block(), self.b.add_block());
        self.b.body.blocks[recover].cold = true;
        let has_nan = self.b.compare(Condition::FUnordered, plain[0], plain[1]);
        self.b.branch(has_nan, recover, ir::Edge::new(done, &plain));
        self.b.switch_to(recover);
        let recovered = self.complex_helper("mul", [a, b, c, d], kind);
        self.b.jump(ir::Edge::new(done, &recovered));
        self.b.switch_to(done);
        plain.map(|part| self.b.body.add_param(done, self.b.ty(part)))
    }

    fn complex_quotient(&mut self, [a, b]: Parts, [c, d]: Parts, kind: FloatKind) -> Parts {
        if self.calls_helpers() {
            return self.complex_helper("div", [a, b, c, d], kind);
        }
        // Multiplying both operands by -i, if need be, makes the divisor's real part its larger one.
        let [c_size, d_size] = [c, d].map(|part| self.b.unary(ir::UnaryOp::FAbs, part));
        let turns = self.b.compare(Condition::FLt, c_size, d_size);
        let [[a, b], [c, d]] = [[a, b], [c, d]].map(|[real, imag]| {
            let negated = self.b.unary(ir::UnaryOp::FNeg, real);
            [self.b.select(turns, imag, real), self.b.select(turns, negated, imag)]
        });
        let ratio = self.float_arithmetic(Div, d, c);
        let [divisor, real, imag] = [(c, Add, d), (a, Add, b), (b, Sub, a)].map(|(first, op, second)| {
            let scaled = self.float_arithmetic(Mul, second, ratio);
            self.float_arithmetic(op, first, scaled)
        });
        [real, imag].map(|part| self.float_arithmetic(Div, part, divisor))
    }

    fn complex_helper(&mut self, operation: &str, arguments: [ir::Value; 4], kind: FloatKind) -> Parts {
        let name = format!("__{operation}{}c3", ["s", "d", "x", "t"][kind.format() as usize]);
        let signature = self.signature(Type::complex(kind), [Type::float(kind); 4].into_iter(), None, Span::NONE);
        let result = self.temporary(Type::complex(kind));
        self.call_external(&name, signature, &[&[result.address][..], &arguments].concat());
        [false, true].map(|imaginary| {
            let part = self.complex_part_of(result, imaginary);
            self.load(part).scalar()
        })
    }
}
