#!/usr/bin/env python3
"""Measures Ferry beside its peers, and prints the tables of docs/performance.md.

    report.py --cc target/release/ferrycc --peer gcc --peer clang-22 --chart docs/kernels.svg

Run it on a quiet machine. The parts are those of --only.
"""
import argparse
import math
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import compare

HERE = Path(__file__).resolve().parent
GCC_OFFLOAD = "gcc-12 -O2 -foffload=nvptx-none -foffload-options=-lm"
CLANG_CPU_DEVICE = "clang-22 -O2 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -Wl,-rpath,/usr/lib/llvm-22/lib"

# For each program: the best peer's seconds and Ferry's.
Times = dict[str, tuple[float, float]]


def race(folder: str, cc: str, peers: list[str], scale: int = 1) -> Times:
    """Ferry's slower directive family against the fastest peer build."""
    times = {}
    for source in sorted((HERE / folder).glob("*.c")):
        families = ["-fopenmp"] + ["-fopenacc"] * ("#pragma acc" in source.read_text())
        ours = [f"{cc} -O2 {family}" for family in families]
        with tempfile.TemporaryDirectory() as scratch:
            seconds = compare.time_builds(peers + ours, source, scale, Path(scratch))
        times[source.stem] = (min(seconds[peer] for peer in peers), max(seconds[command] for command in ours))
    return times


def race_with_avx2(cc: str, peers: list[str]) -> Times:
    os.environ["FERRY_SIMD"] = "avx2"
    times = race("kernels", cc, [peer.replace("-march=native", "-march=x86-64-v3") for peer in peers])
    del os.environ["FERRY_SIMD"]
    return times


def build_seconds(command: str, source: Path) -> float:
    best = math.inf
    for _ in range(compare.ROUNDS):
        with tempfile.TemporaryDirectory() as scratch:
            start = time.perf_counter()
            subprocess.run([*shlex.split(command), source, "-o", f"{scratch}/program", "-lm"], check=True)
            best = min(best, time.perf_counter() - start)
    return best


def race_builds(cc: str) -> Times:
    sources = sorted((HERE / "kernels").glob("*.c"))
    commands = f"{GCC_OFFLOAD} -fopenmp", f"{cc} -O2 -fopenmp"
    return {source.stem: (build_seconds(commands[0], source), build_seconds(commands[1], source)) for source in sources}


def race_mapping(cc: str) -> Times:
    os.environ |= {"FERRY_DEVICE": "sim", "PATH": f"/usr/lib/llvm-22/bin:{os.environ['PATH']}"}
    times = {f"scale {scale}": race("device", cc, [CLANG_CPU_DEVICE], scale)["mapping"] for scale in (1, 10)}
    os.environ["FERRY_DEVICE"] = "host"
    return times


def print_table(title: str, times: Times) -> None:
    print(f"\n### {title}\n\n| Program | Peer, ms | Ferry, ms | Ratio |\n|---|---|---|---|")
    for name, (peer, ours) in times.items():
        print(f"| {name} | {peer * 1e3:.2f} | {ours * 1e3:.2f} | {peer / ours:.2f} |")
    mean = math.prod(peer / ours for peer, ours in times.values()) ** (1 / len(times))
    print(f"| **Geometric mean** | | | **{mean:.2f}** |", flush=True)


def chart(times: Times) -> str:
    """A bar for each ratio, with a line where Ferry and the peer are level."""
    ratios = sorted(((peer / ours, name) for name, (peer, ours) in times.items()), reverse=True)
    left, row, unit = 90, 22, 420 / ratios[0][0]
    height = row * len(ratios) + 8
    shapes = [f'<rect width="570" height="{height}" fill="white"/>']
    for index, (ratio, name) in enumerate(ratios):
        top = 4 + row * index
        shapes += [
            f'<text x="{left - 6}" y="{top + 14}" text-anchor="end">{name}</text>',
            f'<rect x="{left}" y="{top + 2}" width="{ratio * unit:.0f}" height="16" fill="#2a6f97"/>',
            f'<text x="{left + max(ratio, 1) * unit + 5:.0f}" y="{top + 14}">{ratio:.1f}x</text>',
        ]
    shapes.append(f'<path d="M{left + unit:.0f} 0V{height}" stroke="#d1495b"/>')
    font = 'font-family="sans-serif" font-size="12"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="570" height="{height}" {font}>'
    return "\n".join([opening, *shapes, "</svg>\n"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cc", required=True, help="the compiler under test")
    parser.add_argument("--peer", action="append", help="a peer's command (default: gcc and clang-22)")
    parser.add_argument("--chart", type=Path, help="where to write the kernels' chart")
    parser.add_argument("--only", help="some of: kernels,overheads,builds,shapes,avx2,fast-math,mapping,large")
    args = parser.parse_args()

    os.environ["FERRY_DEVICE"] = "host"
    compilers = args.peer or ["gcc", "clang-22"]
    peers = compare.peer_commands(compilers, fast_math=False)
    parts: dict[str, Callable[[], Times]] = {
        "kernels": lambda: race("kernels", args.cc, peers),
        "overheads": lambda: race("overheads", args.cc, peers),
        "builds": lambda: race_builds(args.cc),
        "shapes": lambda: race("shapes", args.cc, peers),
        "avx2": lambda: race_with_avx2(args.cc, peers),
        "fast-math": lambda: race("kernels", args.cc, compare.peer_commands(compilers, fast_math=True)),
        "mapping": lambda: race_mapping(args.cc),
        "large": lambda: race("kernels", args.cc, peers, scale=10),
    }
    for name in args.only.split(",") if args.only else parts:
        times = parts[name]()
        print_table(name, times)
        if name == "kernels" and args.chart:
            args.chart.write_text(chart(times))
    return 0


if __name__ == "__main__":
    sys.exit(main())
