//! Floating constants in each of the target's formats, computed in software so that the host does not matter.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{Double, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use crate::tree::{BinaryOp, FloatTest};
use crate::types::FloatFormat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Real {
    /// In halves, since a `u128` would make every expression larger.
    halves: [u64; 2],
    pub format: FloatFormat,
}

/// Evaluates `$body` with `$F` as the software type for a format.
macro_rules! in_format {
    ($format:expr, $F:ident => $body:expr) => {
        match $format {
            FloatFormat::Single => in_format!(@ $F = Single, $body),
            FloatFormat::Double => in_format!(@ $F = Double, $body),
            FloatFormat::X87 => in_format!(@ $F = X87DoubleExtended, $body),
            FloatFormat::Quad => in_format!(@ $F = Quad, $body),
        }
    };
    (@ $F:ident = $software:ty, $body:expr) => {{
        type $F = $software;
        $body
    }};
}

impl Real {
    fn new(format: FloatFormat, bits: u128) -> Real {
        Real { halves: [bits as u64, (bits >> 64) as u64], format }
    }

    pub(crate) fn bits(self) -> u128 {
        u128::from(self.halves[0]) | u128::from(self.halves[1]) << 64
    }

    /// `text` is a decimal or hexadecimal constant without its suffix.
    pub(crate) fn parse(format: FloatFormat, text: &str) -> Option<Real> {
        let quickly = match format {
            FloatFormat::Single => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
            FloatFormat::Double => text.parse::<f64>().ok().map(|value| value.to_bits().into()),
            FloatFormat::X87 | FloatFormat::Quad => None,
        };
        let bits = quickly.or_else(|| in_format!(format, F => text.parse::<F>().ok().map(F::to_bits)))?;
        Some(Real::new(format, bits))
    }

    pub(crate) fn zero(format: FloatFormat) -> Real {
        Real::new(format, 0)
    }

    pub(crate) fn infinity(format: FloatFormat) -> Real {
        Real::new(format, in_format!(format, F => F::INFINITY.to_bits()))
    }

    pub(crate) fn smallest_normal(format: FloatFormat) -> Real {
        Real::new(format, in_format!(format, F => F::smallest_normalized().to_bits()))
    }

    pub(crate) fn nan(format: FloatFormat, quiet: bool, payload: Option<u128>) -> Real {
        Real::new(format, in_format!(format, F => if quiet { F::qnan(payload) } else { F::snan(payload) }.to_bits()))
    }

    pub(crate) fn from_int(format: FloatFormat, value: i128, signed: bool) -> Real {
        let bits = in_format!(format, F => {
            if signed { F::from_i128(value) } else { F::from_u128(value as u128) }.value.to_bits()
        });
        Real::new(format, bits)
    }

    /// Truncates, and saturates as GCC does.
    pub(crate) fn to_int(self, bits: u32, signed: bool) -> i128 {
        in_format!(self.format, F => {
            let value = F::from_bits(self.bits());
            if signed { value.to_i128(bits as usize).value } else { value.to_u128(bits as usize).value as i128 }
        })
    }

    pub(crate) fn convert(self, to: FloatFormat) -> Real {
        if self.format == to {
            return self;
        }
        let bits = in_format!(self.format, F => in_format!(to, T => {
            FloatConvert::<T>::convert(F::from_bits(self.bits()), &mut false).value.to_bits()
        }));
        Real::new(to, bits)
    }

    pub(crate) fn negated(self) -> Real {
        Real::new(self.format, in_format!(self.format, F => (-F::from_bits(self.bits())).to_bits()))
    }

    pub(crate) fn with_sign(self, negative: bool) -> Real {
        if self.is(FloatTest::SignBit) == negative { self } else { self.negated() }
    }

    /// `None` unless `op` is `+`, `-`, `*` or `/`.
    pub(crate) fn apply(self, op: BinaryOp, other: Real) -> Option<Real> {
        let bits = in_format!(self.format, F => {
            let (a, b) = (F::from_bits(self.bits()), F::from_bits(other.bits()));
            let result = match op {
                BinaryOp::Add => a + b,
                BinaryOp::Sub => a - b,
                BinaryOp::Mul => a * b,
                BinaryOp::Div => a / b,
                _ => return None,
            };
            result.value.to_bits()
        });
        Some(Real::new(self.format, bits))
    }

    pub(crate) fn compare(self, other: Real) -> Option<Ordering> {
        in_format!(self.format, F => F::from_bits(self.bits()).partial_cmp(&F::from_bits(other.bits())))
    }

    pub(crate) fn is_zero(self) -> bool {
        in_format!(self.format, F => F::from_bits(self.bits()).is_zero())
    }

    pub(crate) fn is(self, test: FloatTest) -> bool {
        in_format!(self.format, F => {
            let value = F::from_bits(self.bits());
            match test {
                FloatTest::Nan => value.is_nan(),
                FloatTest::Infinite => value.is_infinite(),
                FloatTest::Finite => value.is_finite(),
                FloatTest::Normal => value.is_normal(),
                FloatTest::SignBit => value.is_negative(),
            }
        })
    }
}
