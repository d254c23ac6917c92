"""Derives the constants and polynomials of the math library: `python3 coefficients.py` rewrites both coefficients.h.

Each polynomial is a weighted least-squares fit at Chebyshev nodes, which is close to the best possible one, with the
fewest terms that meet its bound. Its coefficients are rounded one by one, and the later ones fitted again.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpmath import mp  # type: ignore

mp.prec = 400
NODES = 96
Number = Any
Function = Callable[[Number], Number]
Span = tuple[Number, Number]


@dataclass
class Format:
    bits: int
    suffix: str

    def round(self, value: Number, bits: int = 0) -> Number:
        with mp.workprec(bits or self.bits):
            return +mp.mpf(value)

    def text(self, value: Number) -> str:
        digits, exponent = float(self.round(value)).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{self.suffix}"

    def constant(self, name: str, value: Number) -> str:
        return f"#define {name} {self.text(value)}"

    def split(self, name: str, value: Number, bits: int) -> Iterator[str]:
        """A constant, its first `bits` bits, and the rest, which is positive."""
        unit = mp.ldexp(1, mp.frexp(value)[1] - bits)
        high = mp.floor(value / unit) * unit
        for suffix, part in ("", value), ("_HIGH", high), ("_LOW", value - high):
            yield self.constant(name + suffix, part)

    def polynomial(self, name: str, target: Function, weight: Function, span: Span, bits: float) -> str:
        """P such that |P - target| * weight < 2^-bits throughout the span."""
        low, high = map(mp.mpf, span)
        nodes = [(low + high + (high - low) * mp.cospi(mp.mpf(2 * i + 1) / (2 * NODES))) / 2 for i in range(NODES)]
        samples = [(x, target(x), abs(weight(x))) for x in nodes]
        moments = [mp.fsum(w * w * x**k for x, _, w in samples) for k in range(64)]
        products = [mp.fsum(w * w * y * x**k for x, y, w in samples) for k in range(32)]

        def fit(count: int, fixed: list[Number]) -> list[Number]:
            free = range(len(fixed), count)
            rest = [products[i] - mp.fsum(c * moments[i + j] for j, c in enumerate(fixed)) for i in free]
            return list(mp.lu_solve([[moments[i + j] for j in free] for i in free], rest))

        def is_close(terms: list[Number]) -> bool:
            return all(abs(mp.polyval(terms[::-1], x) - y) * w < 2.0**-bits for x, y, w in samples)

        count = next(count for count in range(2, 32) if is_close(fit(count, [])))
        terms: list[Number] = []
        while len(terms) < count:
            terms.append(self.round(fit(count, terms)[0]))
        lines = [", ".join(map(self.text, terms[at : at + 4])) for at in range(0, count, 4)]
        return f"#define {name}(x) POLYNOMIAL_{count}(x, \\\n    " + ", \\\n    ".join(lines) + ")"


def of_root(function: Function) -> Function:
    return lambda z: function(mp.sqrt(z))


def exponentials(f: Format) -> Iterator[str]:
    reach = mp.ln2 / 2 * 1.001
    yield from f.split("LN2", mp.ln2, f.bits - (12 if f.bits > 24 else 9))
    yield from f.split("LN10", mp.ln10, f.bits // 2)
    yield "/* exp(x) = 1 + x + x^2 P(x) */"
    for name, size, bits in ("EXP_TAIL", mp.exp, f.bits + 2), ("EXPM1_TAIL", mp.expm1, f.bits + 3):
        yield f.polynomial(name, lambda x: (mp.expm1(x) - x) / x**2, relative(2, size), (-reach, reach), bits)
    yield "/* 2^x = 1 + x P(x) */"
    yield f.polynomial("EXP2_TAIL", lambda x: (2**x - 1) / x, lambda x: x / 2**x, (-0.5, 0.5), f.bits + 2)
    yield "/* sinh(x) = x + x^3 P(x^2), cosh(x) = 1 + x^2 P(x^2) */"
    span = (0, reach**2)
    yield f.polynomial("SINH_TAIL", of_root(lambda x: (mp.sinh(x) - x) / x**3), lambda z: z, span, f.bits + 2)
    yield f.polynomial("COSH_TAIL", of_root(lambda x: (mp.cosh(x) - 1) / x**2), lambda z: z, span, f.bits + 4)


def relative(power: int, whole: Function) -> Function:
    """The weight of a polynomial that is multiplied by x^power to become part of `whole`."""
    return lambda x: x**power / whole(x)


MANTISSAS = (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1)


def logarithms(f: Format) -> Iterator[str]:
    yield from f.split("LOG2_E", 1 / mp.ln2, f.bits // 2)
    yield from f.split("LOG10_E", 1 / mp.ln10, f.bits // 2)
    yield from f.split("LOG10_2", mp.log10(2), f.bits - (12 if f.bits > 24 else 9))
    yield "/* log(1 + x) = x - x^2/2 + x^3 P(x) */"
    weight = relative(3, mp.log1p)
    yield f.polynomial("LOG_TAIL", lambda x: (mp.log1p(x) - x + x * x / 2) / x**3, weight, MANTISSAS, f.bits + 1.5)
    yield "/* cbrt(1 + x), to a third of the precision */"
    yield f.polynomial("CBRT_ESTIMATE", lambda x: mp.cbrt(1 + x), lambda _: 1, MANTISSAS, f.bits // 3)


def trigonometry(f: Format) -> Iterator[str]:
    yield f.constant("TWO_OVER_PI", 2 / mp.pi)
    yield from f.split("QUARTER_PI", mp.pi / 4, f.bits - 2)
    yield "/* pi/2 in four parts. Three are short, and the second ends at the last bit of a number below 1. */"
    rest, short = mp.pi / 2, f.bits // 2 + 1
    for index in range(1, 5):
        part = mp.nint(mp.ldexp(rest, f.bits)) / 2**f.bits if index == 2 else f.round(rest, short if index < 4 else 0)
        rest -= part
        yield f.constant(f"HALF_PI_{index}", part)
    span = (0, (mp.pi / 4 * 1.001) ** 2)
    yield "/* cos(x) = 1 - x^2/2 + x^4 P(x^2) */"
    cosine = of_root(lambda x: (mp.cos(x) - 1 + x * x / 2) / x**4)
    yield f.polynomial("COS_TAIL", cosine, lambda z: z * z, span, f.bits + 3)
    yield "/* f(x) = x + x^3 P(x^2) */"
    for name, function, end in ("SIN", mp.sin, span[1]), ("TAN", mp.tan, span[1]), ("ASIN", mp.asin, 0.25):
        yield f.polynomial(f"{name}_TAIL", odd_tail(function), lambda z: z, (0, end), f.bits + 2.5)
    yield f.polynomial("ATAN_TAIL", odd_tail(mp.atan), lambda z: z, (0, 0.551**2), f.bits + 2.5)


def odd_tail(function: Function) -> Function:
    return of_root(lambda x: (function(x) - x) / x**3)


def error_functions(f: Format) -> Iterator[str]:
    def scaled(t: Number) -> Number:
        x = 4 * (1 + t) / (1 - t)
        return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1

    yield "/* erf(x) = x + x P(x^2) */"
    yield f.polynomial("ERF_TAIL", of_root(lambda x: mp.erf(x) / x - 1), lambda _: 1, (0, 1), f.bits + 2)
    yield "/* (1 + 2x) exp(x^2) erfc(x) = 1 + P((x - 4) / (x + 4)) */"
    yield f.polynomial("ERFC_TAIL", scaled, lambda _: 1, (-0.78, 0.75 if f.bits > 24 else 0.47), f.bits + 1)


def double_only(f: Format) -> Iterator[str]:
    def stirling(x: Number) -> Number:
        return (mp.loggamma(1 / x) - (1 / x - 0.5) * -mp.log(x) + 1 / x - mp.log(2 * mp.pi) / 2) / x

    yield "/* For pow: atanh(x) = x + x^3/3 + x^5 P(x^2) */"
    atanh = of_root(lambda x: (mp.atanh(x) - x - x**3 / 3) / x**5)
    yield f.polynomial("ATANH_TAIL", atanh, lambda z: z * z, (0, 0.1716**2), 66)
    yield "/* For powf: log2(1 + x) = x P(x), 2^x = 1 + x P(x) */"
    yield f.polynomial("SHORT_LOG2", lambda x: mp.log1p(x) / mp.ln2 / x, lambda _: 1, MANTISSAS, 32.5)
    yield f.polynomial("SHORT_EXP2", lambda x: (2**x - 1) / x, lambda x: x / 2**x, (-0.5, 0.5), 27)
    yield "/* 1 / gamma(1 + x) = 1 + x P(x), lgamma(2 + x) = x P(x) */"
    yield f.polynomial("GAMMA_TAIL", lambda x: (mp.rgamma(1 + x) - 1) / x, lambda x: x, (-0.5, 0.5), 56)
    yield f.polynomial("LGAMMA_NEAR_2", lambda x: mp.loggamma(2 + x) / x, lambda _: 1, (-0.5, 0.5), 56)
    yield "/* lgamma(x) = (x - 1/2) (log(x) - 1) + STIRLING_CONSTANT + P(1/x^2) / x */"
    yield f.constant("STIRLING_CONSTANT", (mp.log(2 * mp.pi) - 1) / 2)
    yield f.polynomial("STIRLING_TAIL", of_root(stirling), mp.sqrt, (0, 1 / 64), 54)
    yield "/* The bits of 2/pi, from 64 places before the point. */"
    words = [f"0x{(two_over_pi() >> 64 * (19 - index)) % 2**64:016x}" for index in range(20)]
    lines = [", ".join(words[at : at + 5]) for at in range(0, 20, 5)]
    yield "#define TWO_OVER_PI_BITS \\\n    " + ", \\\n    ".join(lines)


def two_over_pi() -> int:
    with mp.workprec(1400):
        return int(mp.ldexp(2 / mp.pi, 64 * 19))


def main() -> None:
    shared = [exponentials, logarithms, trigonometry, error_functions]
    for path, f, parts in (".", Format(53, ""), [*shared, double_only]), ("float", Format(24, "f"), shared):
        text = "\n\n".join("\n".join(part(f)) for part in parts)
        header = "/* Written by coefficients.py. */\n#pragma once\n\n"
        (Path(__file__).parent / path / "coefficients.h").write_text(header + text + "\n")


if __name__ == "__main__":
    main()
