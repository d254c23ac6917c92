#!/usr/bin/env python3
"""Prints a C program of random parallel loops, the same for the same seed.

The program runs each loop in parallel and in sequence, on arrays that end at an unmapped page, and fails if a single
bit differs. It has no undefined behaviour. Build it with -ffp-contract=off and with -fopenacc or -fopenmp.
"""

import argparse
import random
from collections.abc import Callable
from dataclasses import dataclass, field

INTEGERS = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"]
FLOATS = ["f32", "f64"]
TYPES = INTEGERS + FLOATS
PRIVATE_LENGTH = 8

# Arrays have 3 * n elements. Each of these gives every iteration an element of its own.
OWN_ELEMENTS = [
    "i",
    "2 * n + i",
    "2 * n + i",
    "3 * i + 2",
    "2 * i + n + 1",
    "3 * n - 1 - i",
    "3 * (n - i) - 1",
    "(unsigned)i + 2u * n",
    "(long)i + 2L * n",
    "2 * n + (i + 5) % n",
]
SHARED_ELEMENTS = ["3 * n - 1", "n / 2", "i / 3", "2 * n + (i + 1 < n ? i + 1 : i)", "(i > 0 ? i - 1 : n - 1)"]


@dataclass
class Scope:
    variables: list[tuple[str, str]] = field(default_factory=list)
    counters: list[str] = field(default_factory=list)
    in_loop: bool = False


class Loop:
    """One loop's body, and the clauses that it needs."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.types = rng.sample(TYPES, rng.choice([1, 2, 2, 3, 5]))
        self.own = {name: rng.choice(OWN_ELEMENTS) for name in self.types}
        self.private = rng.choice(self.types) if rng.random() < 0.3 else None
        self.has_atomics = rng.random() < 0.15
        self.names = 0
        self.budget = rng.choice([0, 1, 3, 6, 12, 24])

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def choose(self, choices: list[Callable[[], str]]) -> str:
        return self.rng.choice(choices)()

    def index(self, scope: Scope, depth: int) -> str:
        if depth > 0 and self.rng.random() < 0.25:
            return f"{self.value('u32', scope, depth - 1)} % (3 * n)"
        if scope.counters and self.rng.random() < 0.4:
            counter = self.rng.choice(scope.counters)
            return self.rng.choice([f"{counter} % 3 * n + i", f"{counter} % n"])
        return self.rng.choice(OWN_ELEMENTS + SHARED_ELEMENTS)

    def private_element(self, scope: Scope) -> str:
        place = self.rng.choice([*scope.counters, "3", "i", self.value("u32", scope, 0)])
        return f"scratch[{place} % {PRIVATE_LENGTH}]"

    def leaf(self, scope: Scope, depth: int) -> tuple[str, str]:
        kind, pick = self.rng.choice(self.types), self.rng.random()
        if pick < 0.4 and scope.variables:
            return self.rng.choice(scope.variables)
        if pick < 0.5:
            return self.rng.choice([*scope.counters, "i", "i", "n", "salt"]), "i32"
        if pick < 0.6:
            return str(self.rng.choice([0, 1, 2, 7, 100, -3, 65537])), "i32"
        if pick < 0.7 and self.private and depth > 0:
            return self.private_element(scope), self.private
        return f"in_{kind}[{self.index(scope, depth)}]", kind

    def value(self, kind: str, scope: Scope, depth: int) -> str:
        """An expression of the given type."""
        source = self.rng.choice([kind, kind, *self.types])
        if depth <= 0 or self.rng.random() < 0.15:
            text, source = self.leaf(scope, depth)
        elif source in FLOATS:
            text = self.float_operation(source, scope, depth - 1)
        else:
            text = self.integer_operation(source, scope, depth - 1)
        if source in FLOATS and kind in INTEGERS:
            return f"({kind})whole{self.rng.choice([32, 64])}({text})"
        return f"({kind})({source})({text})"

    def integer_operation(self, kind: str, scope: Scope, depth: int) -> str:
        rng = self.rng
        a, b = self.value(kind, scope, depth), self.value(kind, scope, depth)
        wide, last = ("u64", 63) if kind.endswith("64") else ("u32", 31)
        return self.choose(
            [
                lambda: f"({wide}){a} {rng.choice('+-*&|^')} ({wide}){b}",
                lambda: f"({wide}){a} {rng.choice('+-*')} {rng.choice([1, 3, 8, 1000003])}",
                lambda: f"{a} >> ({rng.choice([b, '3', '17'])} & {last})",
                lambda: f"({wide}){a} << ({rng.choice([b, '5'])} & {last})",
                lambda: f"{a} {rng.choice('/%')} {rng.choice([f'(({b} & 255) + 1)', '7', '16', '1000'])}",
                lambda: f"{self.condition(scope, depth)} ? {a} : {b}",
                lambda: f"{a} {rng.choice('<>')} {b} ? {a} : {b}",
                lambda: self.condition(scope, depth),
                lambda: f"{rng.choice(['first_divisor', 'first_divisor', 'opaque'])}({a})",
            ]
        )

    def float_operation(self, kind: str, scope: Scope, depth: int) -> str:
        rng = self.rng
        a, b = self.value(kind, scope, depth), self.value(kind, scope, depth)
        suffix = "f" * (kind == "f32")
        return self.choose(
            [
                lambda: f"{a} {rng.choice('+-*')} {b}",
                lambda: f"{a} {rng.choice('+-*/')} {b}",
                lambda: f"-{a} * ({kind})0.375",
                lambda: f"{rng.choice(['fabs', 'floor', 'ceil', 'trunc'])}{suffix}({a})",
                lambda: f"sqrt{suffix}(fabs{suffix}({a}))",
                lambda: f"{rng.choice(['fmin', 'fmax'])}{suffix}({a}, {b}) + 0",
                lambda: f"fma{suffix}({a}, {b}, {self.value(kind, scope, 0)})",
                lambda: f"{self.condition(scope, depth)} ? {a} : {b}",
            ]
        )

    def condition(self, scope: Scope, depth: int) -> str:
        rng = self.rng
        kind = rng.choice(self.types)
        if depth > 0 and rng.random() < 0.25:
            return f"({self.condition(scope, depth - 1)} {rng.choice(['&&', '||'])} !{self.condition(scope, 0)})"
        if rng.random() < 0.3:
            return rng.choice(["(salt & 1)", "(n > 40)", "(i % 7 == 3)", "(i < 20)", "(i == n - 2)", "(i != 0)"])
        relation = rng.choice(["<", "<", "<=", ">", ">=", "==", "!="])
        return f"({self.value(kind, scope, depth)} {relation} {self.value(kind, scope, 0)})"

    def block(self, outer: Scope, depth: int) -> str:
        scope = Scope(list(outer.variables), outer.counters, outer.in_loop)
        return "{\n" + "".join(self.statement(scope, depth) + "\n" for _ in range(self.rng.randint(1, 4))) + "}"

    def statement(self, scope: Scope, depth: int) -> str:
        self.budget -= 1
        if depth > 0 and self.budget > 0 and self.rng.random() < 0.5:
            return self.compound(scope, depth - 1)
        rng = self.rng
        name, kind = rng.choice(scope.variables)
        exits = ["goto last", "goto end"] + ["break", "continue"] * 3 * scope.in_loop
        choices = [
            lambda: f"{name} = {self.value(kind, scope, 2)};",
            lambda: f"{name} = {self.value(kind, scope, 3)};",
            lambda: f"out_{kind}[{self.own[kind]}] = {self.value(kind, scope, 2)};",
            lambda: f"{name} = out_{kind}[{self.own[kind]}];",
            lambda: f"if {self.condition(scope, 1)} {rng.choice(exits)};",
            lambda: f"if (i + 3 < n) {name} = in_{kind}[2 * n + i + 3];",
            lambda: f"sum += {self.value('u64', scope, 1)};",
            lambda: f"{{ i32 seen = {self.value('i32', scope, 1)}; if (seen > most) most = seen; }}",
            lambda: f"{{ struct cell c = cells[{self.index(scope, 1)}]; {name} = c.tag; c.x += i; copies[i] = c; }}",
        ]
        if self.private:
            choices += [lambda: f"{self.private_element(scope)} = {self.value(str(self.private), scope, 1)};"] * 2
        if self.has_atomics:
            bins = f"{{ u32 bin = {self.value('u32', scope, 1)} % 4, step = {self.value('u32', scope, 0)};"
            choices.append(lambda: f"{bins}\n#pragma acc atomic\n#pragma omp atomic\nbins[bin] += step; }}")
        return self.choose(choices)

    def compound(self, scope: Scope, depth: int) -> str:
        counter = self.name("k")
        looped = Scope(scope.variables, [*scope.counters, counter], True)
        limit = self.rng.choice(["5", "n % 6", f"{self.value('u32', scope, 1)} % 7"])
        cases = ("case 0:", "case 1: case 4:", "case 2:", "default:")
        return self.choose(
            [
                lambda: f"if {self.condition(scope, 1)} {self.block(scope, depth)}",
                lambda: f"if {self.condition(scope, 2)} {self.block(scope, depth)} else {self.block(scope, depth)}",
                lambda: f"for (int {counter} = 0; {counter} < {limit}; {counter}++) {self.block(looped, depth)}",
                lambda: f"{{ int {counter} = 0; do {self.block(looped, depth)} "
                f"while (++{counter} < 6 && {self.condition(looped, 1)}); }}",
                lambda: f"switch ({self.value('u32', scope, 1)} % 6) {{"
                + "".join(f"{case} {self.block(scope, depth)} {self.rng.choice(['break;', ''])}\n" for case in cases)
                + "}",
            ]
        )

    def body(self) -> str:
        scope = Scope()
        lines = [f"{self.private} scratch[{PRIVATE_LENGTH}] = {{1, 2}};"] if self.private else []
        for kind in self.types * 2:
            name = self.name("v")
            lines.append(f"{kind} {name} = {self.value(kind, scope, 0)};")
            scope.variables.append((name, kind))
        while self.budget > 0:
            lines.append(self.statement(scope, 3))
        lines.append("last:")
        for kind, own in self.own.items():
            first, second = (name for name, its in scope.variables if its == kind)
            lines.append(f"out_{kind}[{own}] = {first} {'+' if kind in FLOATS else '^'} {second};")
        return "\n".join(["{", *lines, "end:;", "}"])


def functions(rng: random.Random, number: int) -> str:
    loop = Loop(rng)
    body = loop.body()
    inputs = ", ".join([*(f"in_{kind}[:3 * n]" for kind in loop.types), "cells[:3 * n]"])
    outputs = ", ".join([*(f"out_{kind}[:3 * n]" for kind in loop.types), "copies[:n]", "bins[:4]"])
    clauses = "reduction(+: sum) reduction(max: most)" if "sum +=" in body or "most" in body else ""
    header = "for (int i = 0; i < n; i++) {"
    if rng.random() < 0.25:
        clauses += " collapse(2)"
        header = "for (int row = 0; row < n / width; row++) for (int column = 0; column < width; column++) {"
        header += " int i = row * width + column;"
    directives = f"""
#pragma acc parallel loop {clauses} copyin({inputs}) copy({outputs})
#pragma omp target teams distribute parallel for simd {clauses} map(to: {inputs}) map({outputs})"""
    return f"""
static void parallel{number}(struct data *d) {{ OPEN(d); {directives if rng.random() < 0.85 else ""}
{header} {body} }}
CLOSE(d); }}
static void serial{number}(struct data *d) {{ OPEN(d);
for (volatile int next = 0; next < n; next++) {{ int i = next; {body} }}
CLOSE(d); }}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("--loops", type=int, default=4)
    args = parser.parse_args()
    print('#include "harness.h"')
    for number in range(args.loops):
        print(functions(random.Random(f"{args.seed}.{number}"), number))
    calls = " | ".join(f"differ({number}, parallel{number}, serial{number})" for number in range(args.loops))
    print(f"int main(void) {{ return {calls}; }}")


if __name__ == "__main__":
    main()
