"""Prints C that checks the calling convention on random signatures: generate.py SEED COUNT.

The output is compiled twice, by two compilers. Each half calls the other's functions, which check every argument.
"""

import random
import sys
from dataclasses import dataclass

# Types that survive the default promotions come first.
PROMOTED = ["int", "long", "double", "void *", "long double", "__int128", "__float128"]
NARROW = ["float", "_Bool", "signed char", "unsigned char", "short", "unsigned short"]
COMPLEX = ["_Complex float", "_Complex double", "_Complex long double"]
COMMON = ["float", "float", "double", "int", "long", "signed char", "short"]


@dataclass
class Type:
    name: str
    # What follows a variable's name to reach each scalar, and that scalar's type or bit-field width.
    scalars: list[tuple[str, str | int]]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.records = 0

    def scalar(self, names: list[str]) -> Type:
        name = self.random.choice(names)
        return Type(name, [("", name)])

    def member(self, name: str, depth: int) -> tuple[str, list[tuple[str, str | int]]]:
        if self.random.random() < 0.1:
            width = self.random.randint(1, 31)
            return f"unsigned {name} : {width};", [(f".{name}", width)]
        if depth < 2 and self.random.random() < 0.15:
            inner = self.record(depth + 1)
        else:
            inner = self.scalar(COMMON * 4 + PROMOTED + NARROW + COMPLEX)
        count = self.random.choice([0] * 12 + [1, 2, 2, 3, 5, 19 if depth == 0 else 2])
        indices = [f"[{index}]" for index in range(count)] or [""]
        scalars = [(f".{name}{index}{path}", kind) for index in indices for path, kind in inner.scalars]
        return f"{inner.name} {name}{f'[{count}]' if count else ''};", scalars

    def record(self, depth: int) -> Type:
        count = self.random.choice([0] + [1, 2, 2, 3, 4] * 6)
        members = [self.member(f"m{index}", depth) for index in range(count)]
        is_union = bool(members) and self.random.random() < 0.2
        attribute = self.random.choice([""] * 20 + ["packed", "packed", "aligned(16)", "aligned(32)"])
        self.records += 1
        name = f"{'union' if is_union else 'struct'} r{self.records}"
        print(f"{name} {{ {' '.join(text for text, _ in members)} }} __attribute__(({attribute}));")
        used = [self.random.choice(members)] if is_union else members
        return Type(name, [scalar for _, scalars in used for scalar in scalars])

    def argument(self, named: bool) -> Type:
        if self.random.random() < 0.45:
            return self.record(0)
        return self.scalar(["long", "double"] * 3 + PROMOTED + COMPLEX + (NARROW if named else []))

    def literal(self, kind: str | int) -> str:
        if isinstance(kind, int):
            return f"{self.random.getrandbits(kind)}u"
        bits = self.random.getrandbits(64)
        if kind in COMPLEX:
            return f"({kind})({bits % 9999}.5 + {bits % 777}.25i)"
        if kind == "__int128":
            return f"((__int128){bits >> 1}ul << 64 | {self.random.getrandbits(64)}ul)"
        return f"({kind}){bits & 1 if kind == '_Bool' else bits}ul"

    def values(self, variable: str, of: Type) -> list[tuple[str, str]]:
        return [(variable + path, self.literal(kind)) for path, kind in of.scalars]

    def signature(self, number: int) -> None:
        count = self.random.randint(1, 14)
        named = self.random.randint(1, count) if self.random.random() < 0.3 else count + 1
        params = [self.argument(index + 1 < named) for index in range(count)]
        result = self.argument(True)
        arguments = [pair for index, param in enumerate(params) for pair in self.values(f"a{index}", param)]
        results = self.values("r", result)
        declared = [f"{param.name} a{index}" for index, param in enumerate(params)]
        prototype = ", ".join(declared[:named] + ["..."] * (named <= count))

        print(f"{result.name} THEIRS(f{number})({prototype});")
        print(f"{result.name} OURS(f{number})({prototype}) {{")
        if named <= count:
            print(f"va_list list; va_start(list, a{named - 1});")
            for index in range(named, count):
                print(f"{declared[index]} = va_arg(list, {params[index].name});")
            print("va_end(list);")
        print(f"{check(arguments)} {result.name} r; {assign(results)} return r; }}")

        print(f"static void call{number}(void) {{ {'; '.join(declared)}; {assign(arguments)}")
        callee = f"THEIRS(f{number})"
        if self.random.random() < 0.3:
            print(f"{result.name} (*volatile pointer)({prototype}) = {callee};")
            callee = "pointer"
        print(f"{result.name} r = {callee}({', '.join(f'a{index}' for index in range(count))}); {check(results)} }}")


def assign(values: list[tuple[str, str]]) -> str:
    return " ".join(f"{place} = {value};" for place, value in values)


def check(values: list[tuple[str, str]]) -> str:
    return "\n".join(f'if ({place} != {value}) wrong(__func__, "{place}");' for place, value in values)


def main(seed: int, count: int) -> None:
    print('#include "sides.h"')
    generator = Generator(seed)
    for number in range(count):
        generator.signature(number)
    print(f"void OURS(call_all)(void) {{ {' '.join(f'call{number}();' for number in range(count))} }}")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
