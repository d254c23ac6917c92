#!/usr/bin/env python3
"""Prints a C program of random `kernels` regions, the same for the same seed.

It has no undefined behaviour, and its doubles hold small whole numbers, so every order of summing gives the same bits.
"""

import argparse
import random

TEMPORARIES = ["t", "u"]
SCALARS = [*TEMPORARIES, "sum", "bits", "most", "all", "real", "seen", "i0", "i1", "i2"]
DECLARATIONS = (
    "unsigned t = 3, u = 4, sum = 5, bits = 6, most = 7, all = 8, seen = 0, row[4] = {1, 2, 3, 4}; "
    "double real = 9; int i0 = -1, i1 = -1, i2 = -1;"
)
# Every counter stays within 0 and 40.
HEADERS = [
    *["{i} = 0; {i} < {n}; {i}++"] * 6,
    "{i} = 1; {i} <= {n}; ++{i}",
    "{i} = {n} - 1; {i} >= 0; {i}--",
    "{i} = {n}; {i} > 0; {i} -= 3",
    "{i} = 1; {i} < {n}; {i} += 2",
    "{i} = 0; {i} < {n}; {i} += c + 2",
    "{i} = 0; {i} != {n}; {i}++",
    "{i} = 0; {i} < 3; {i}++",
    "{i} = {n} - 1; (unsigned){i} < {n}; {i}--",
    "{i} = p[0] % 4; {i} < {n}; {i}++",
    "{i} = 0; {i} < (int)(r[2] % 32); {i}++",
]
TRIANGLES = ["{i} = 0; {i} <= {outer}; {i}++", "{i} = {outer}; {i} < {n}; {i}++"]


class Region:
    """One function. With `risk` near 0 its loops are mostly independent."""

    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.pick = chance.choice
        self.risk = chance.choice([0.0, 0.05, 0.15, 0.4])
        self.counters: list[str] = []
        self.assigned: list[str] = []

    def dares(self) -> bool:
        return self.chance.random() < self.risk

    def subscript(self) -> str:
        if not self.counters:
            return self.pick(["0", "2", "n"])
        i, j = self.counters[0], self.counters[-1]
        own = j if i == j else f"{i} * m + {j}"
        if not self.dares():
            return own
        shifted = [f"{own} + 1", f"{own} - 1", f"{own} + c", f"{own} - m", f"{own} + n"]
        others = [i, j, f"2 * {j}", f"2 * {j} + 1", f"n - {j}", f"{j} * m + {i}", f"{i} + {j}", f"{j} * c", f"{j} / 2"]
        return self.pick([*shifted, *others, "0", "2", f"r[{j}] % 16"])

    def element(self) -> str:
        if self.dares() and self.dares():
            return self.pick(["row[1]", "row[c & 3]"])
        if len(self.counters) > 1 and self.chance.random() < 0.4:
            i, j = self.counters[:2]
            return (
                self.pick([f"g[{j}][{i}]", f"g[{i} + 1][{j}]", f"g[{i}][{j} + 2]"]) if self.dares() else f"g[{i}][{j}]"
            )
        return f"{self.pick('pqqr')}[{self.subscript()}]"

    def operand(self) -> str:
        if self.dares():
            return self.pick([*TEMPORARIES, "sum", "most", "seen"])
        plain = ["7u", "(unsigned)n", *(f"(unsigned){counter}" for counter in self.counters), *self.assigned * 3]
        return self.pick([self.element(), self.element(), self.pick(plain), f"(unsigned)x[{self.subscript()}]"])

    def value(self) -> str:
        return f"({self.operand()} {self.pick('+-*^|')} {self.operand()})"

    def accumulation(self) -> str:
        value = self.value()
        usual = [
            f"sum += {value};",
            f"sum = sum - {value};",
            "sum++;",
            f"bits ^= {value};",
            f"if ({value} > most) most = {value};",
            f"most = most < {value} ? {value} : most;",
            f"real += {value} % 64;",
        ]
        odd = [f"sum = {value} - sum;", f"sum *= {value};", f"bits |= {value};", f"all = all && {value} % 64;"]
        return self.pick([*odd, f"seen = {value};"] if self.dares() else usual)

    def statement(self, depth: int) -> str:
        kind = self.chance.random()
        if kind < 0.4:
            return f"{self.element()} {self.pick(['=', '=', '+=', '^='])} {self.value()};"
        if kind < 0.48:
            return f"x[{self.subscript()}] = {self.value()} % 64;"
        if kind < 0.63:
            return self.accumulation()
        if kind < 0.8:
            temporary, value = self.pick(TEMPORARIES), self.value()
            self.assigned.append(temporary)
            return f"{temporary} = {value};"
        if kind < 0.84 and self.counters:
            return f"if ({self.value()} % 5 == 0) {'break' if self.dares() else 'continue'};"
        if kind < 0.92 and depth < 4:
            return f"if ({self.value()} % 3) {self.block(depth + 1)}"
        return self.loop(depth + 1) if len(self.counters) < 3 else self.accumulation()

    def block(self, depth: int) -> str:
        known = len(self.assigned)
        statements = [self.statement(depth) for _ in range(self.chance.randint(1, 3))]
        del self.assigned[known:]
        return "{\n" + "\n".join(statements) + "\n}"

    def loop(self, depth: int) -> str:
        level = len(self.counters)
        counter, outer = f"i{level}", self.counters[-1] if level else "0"
        form = self.pick(TRIANGLES if level and self.chance.random() < 0.2 else HEADERS)
        header = form.format(i=counter, n="m" if level else "n", outer=outer)
        declaration = self.pick(["", "int ", "int ", "long "])
        if self.dares() and self.dares():
            # The counter is cast wherever it is used, so that subscripts stay signed.
            declaration, header = "unsigned ", f"{counter} = m - 1; {counter} < m; {counter}--"
        directive = "#pragma acc loop\n" if declaration and self.chance.random() < 0.2 else ""
        self.counters.append(f"(int){counter}" if declaration == "unsigned " else counter)
        is_tight = level < 2 and self.chance.random() < (0.15 if level else 0.45)
        body = self.loop(depth + 1) if is_tight else self.block(depth)
        self.counters.pop()
        return f"\n{directive}for ({declaration}{header}) {body}"

    def function(self, name: str) -> str:
        parts = [self.loop(0) if self.chance.random() < 0.8 else self.statement(0) for _ in range(self.pick([1, 1, 2]))]
        clause = self.pick(["", "", "", " async(1)", " num_gangs(3)"])
        kept = [f"keep({scalar});" for scalar in [*SCALARS, "row[1]"] if self.chance.random() < 0.6 or scalar == "sum"]
        kept = [line for line in kept if not line.startswith("keep(i") or self.dares()]
        region = [f"#pragma acc kernels{clause}", "{", *parts, "}", "#pragma acc wait"]
        return "\n".join([f"static void {name}(PARAMETERS)", "{", DECLARATIONS, *region, " ".join(kept), "}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("count", type=int, help="how many regions")
    arguments = parser.parse_args()
    chance = random.Random(arguments.seed)
    names = [f"nest_{number}" for number in range(arguments.count)]
    print('#include "harness.h"')
    for name in names:
        print(Region(chance).function(name))
    print("int main(void)\n{", *(f'try("{name}", {name});' for name in names), "}", sep="\n")


if __name__ == "__main__":
    main()
