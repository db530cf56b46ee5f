"""Times the debugger's steps, forwards and backwards, far into a launch. Linux only.

usage: python benchmarks/stepping.py [STEPS FILE FLAGS…]

Without arguments it takes a long launch of one workgroup, and a wide one with a buffer of 64 MiB.
"""

import random
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

from spirv_mlir.cli.debug import open_target
from spirv_mlir.execute.debugging.debugger import Debugger, Stride
from spirv_mlir.execute.debugging.inspecting import Naming

COLLATZ = str(Path(__file__).parents[1] / "examples/collatz.mlir")
DEFAULTS = [
    ["1000000", COLLATZ, "--groups=1", "--buffer=0=64xi32=5000"],
    ["100000", COLLATZ, "--groups=262144", "--buffer=0=16777216xi32=20"],
]


class NoConsole:
    def print(self, lines):
        pass


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def report(name, times):
    median, worst = statistics.median(times) * 1e3, max(times) * 1e3
    print(f"  {name:<18} median {median:6.1f} ms, worst {worst:6.1f} ms of CPU")


def main(steps, file, *flags):
    target = open_target(file, flags, None, None)
    debugger = Debugger(target, Naming(target.launch, file), NoConsole())
    timeline = debugger.timeline
    plain = seconds(lambda: target.start([], frozenset()).run(int(steps)))
    there = seconds(lambda: timeline.seek(int(steps)))
    clock = timeline.clock
    print(f"{Path(file).name} {' '.join(flags)}")
    print(f"  {clock:,} steps in {there:.1f} CPU s; with no debugger and no checks, {plain:.1f} s")

    def step(stride):
        return seconds(debugger.step(debugger.stop.invocation, stride))

    debugger.stop_at(clock)
    report("step back", [step(Stride.BACK) for _ in range(200)])
    report("step over", [step(Stride.OVER) for _ in range(200)])
    cold = []
    for place in random.Random(0).sample(range(clock), 50):
        debugger.stop_at(place)
        cold.append(step(Stride.BACK))
    report("step back anywhere", cold)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"  checkpoints hold {timeline.checkpoints.bytes / 2**20:.0f} MB; peak memory {peak:.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:]:
        main(*sys.argv[1:])
    for arguments in () if sys.argv[1:] else DEFAULTS:
        subprocess.run([sys.executable, __file__, *arguments], check=True)
