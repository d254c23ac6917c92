"""Follows a page: its C block is heat.c, each diff edits that, and each command must print the lines shown after it."""

import re
import subprocess
import sys
from pathlib import Path

SOURCE = Path("heat.c")


def edit(diff: str) -> None:
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    assert SOURCE.read_text().count(old) == 1, f"this must be in heat.c once:\n{old}"
    SOURCE.write_text(SOURCE.read_text().replace(old, new))


def steady(text: str) -> list[str]:
    """The lines, without what differs between runs: times, addresses and the width of columns."""
    return [" ".join(re.sub(r"[\d.]+ [mµun]?s\b|0x\w+", "#", line).split()) for line in text.splitlines()]


def run(session: str) -> int:
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE)
    for command, shown in steps:
        result = subprocess.run(f"{command} 2>&1", shell=True, capture_output=True, text=True, check=False)
        printed = iter(steady(result.stdout))
        assert all(line in printed for line in steady(shown)), f"{command} printed:\n{result.stdout}"
        assert (result.returncode != 0) == ("error:" in shown), f"{command} ended with {result.returncode}"
    return len(steps)


commands = 0
for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", Path(sys.argv[1]).read_text(), re.MULTILINE | re.DOTALL):
    if kind == "c":
        SOURCE.write_text(block)
    elif kind == "diff":
        edit(block)
    else:
        commands += run(block)
assert commands > 0
