#!/usr/bin/env python3
"""Holds Ferry's GPU code against the same kernels in CUDA.

    compare.py --cc target/release/ferrycc ../kernels/*.c

Under FERRY_DEVICE=sim (the default here) it prints the ratios of Ferry's warp instructions and global sectors to those
of nvcc's PTX; these are counts, not GPU times. Under FERRY_DEVICE=gpu it prints ratios of time. Either way the
checksums must agree, and it shows the registers and stack bytes that ptxas gives each kernel for sm_90.
"""
import argparse
import math
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
DEVICE = os.environ.get("FERRY_DEVICE", "sim")
MEASURES = ["warp_instructions", "sectors"] if DEVICE == "sim" else ["seconds"]
FAMILIES = ["-fopenmp", "-fopenacc"]


@dataclass
class Result:
    checksum: float
    measures: list[float]


def call(*argv: str | Path, **settings: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(argv, capture_output=True, text=True, check=False, env={**os.environ, **settings})
    if done.returncode:
        sys.exit(f"{shlex.join(map(str, argv))} failed:\n{done.stderr}")
    return done


def run(program: Path, scale: int, ptx: Path) -> Result:
    done = call(program, str(scale), FERRY_DEVICE=DEVICE, FERRY_SIM_STATS="1", YARDSTICK_PTX=str(ptx))
    seconds, checksum = map(float, done.stdout.split())
    report = f"{done.stderr} seconds={seconds}"
    return Result(checksum, [sum(map(float, re.findall(rf" {name}=(\S+)", report))) for name in MEASURES])


def resources(cuda: Path, ptx: Path, *options: str) -> str:
    """The registers and the bytes of stack, spills included."""
    report = call(cuda / "bin/ptxas", "-v", "-arch=sm_90", *options, ptx, "-o", os.devnull).stderr
    registers, stack = (max(map(int, re.findall(rf"(\d+) {what}", report))) for what in ["registers", "bytes stack"])
    return f"{registers:3}r {stack}B"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--cc", required=True, help="the compiler under test")
    parser.add_argument("--cuda", type=Path, default=os.environ.get("FERRY_CUDA", HERE.parents[2] / ".tools/cuda"))
    parser.add_argument("--scale", type=int, default=1, help="multiply the work")
    args = parser.parse_args()

    compiler = [*shlex.split(args.cc), "-O2", f"-DREPS={1 if DEVICE == 'sim' else 7}"]
    all_agree = True
    print(f"{'':11} CUDA    " + "".join(f" | {family}: {', '.join(MEASURES)}" for family in FAMILIES))
    with tempfile.TemporaryDirectory() as folder:
        theirs, ours, launch, program = (Path(folder, name) for name in ["theirs.ptx", "ours.ptx", "launch.o", "a.out"])
        call(args.cuda / "bin/nvcc", "-ptx", "-arch=sm_75", HERE / "kernels.cu", "-o", theirs)
        call(*compiler, "-fopenacc", "-c", HERE / "launch.c", "-o", launch)
        for source in args.sources:
            call(*compiler, "-fopenacc", "-include", HERE / "replaceable.h", source, launch, "-lm", "-o", program)
            cuda = run(program, args.scale, theirs)
            line = f"{source.stem:11} {resources(args.cuda, theirs, '-e', source.stem)}"
            for family in FAMILIES:
                call(*compiler, family, source, "-lm", "-o", program)
                call(*compiler, family, source, "--emit=ptx", "-o", ours)
                ferry = run(program, args.scale, theirs)
                agrees = math.isclose(ferry.checksum, cuda.checksum, rel_tol=1e-4)
                all_agree &= agrees
                ratios = " ".join(f"{a / b:5.2f}x" for a, b in zip(ferry.measures, cuda.measures, strict=True))
                line += f" | {ratios} {resources(args.cuda, ours)}{'' if agrees else ' WRONG'}"
            print(line, flush=True)
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
