"""Times `profile` beside `run` on one launch, in seconds of processor time.

usage: python benchmarks/profiling.py FILE [the launch's flags]
"""

import resource
import subprocess
import sys

ROUNDS = 3


def seconds_of(command: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-m", "spirv_mlir", command, *sys.argv[1:]], capture_output=True, check=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    run, profile = (min(seconds_of(command) for _ in range(ROUNDS)) for command in ("run", "profile"))
    print(f"run {run:.2f} s, profile {profile:.2f} s, ratio {profile / run:.2f}")
