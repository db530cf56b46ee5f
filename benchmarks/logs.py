"""Times `lint`, `passes` and opening on a pass log, beside the `iree-compile` that wrote it. Linux only.

usage: python benchmarks/logs.py [MEGABYTES]

With a size, the log is repeated up to it, each time with other names and shapes.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

TENSOR = "tensor<256x256xf32>"
MODEL = f"""func.func @model(%a: {TENSOR}, %c: {TENSOR}) -> {TENSOR} {{
  %r = linalg.matmul ins(%a, %a : {TENSOR}, {TENSOR}) outs(%c : {TENSOR}) -> {TENSOR}
  return %r : {TENSOR}
}}"""
FLAGS = ["--iree-hal-target-device=vulkan", "--iree-vulkan-target=ampere", "--mlir-disable-threading"]
OPEN = """
import sys
from spirv_mlir.checks import analyse
from spirv_mlir.ide.logs.passes import reports
from spirv_mlir.text.positions import Position
reports(analyse(open(sys.argv[1]).read()), [Position(0, 0)])
"""


def measure(name, *command, errors=subprocess.DEVNULL):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed")
    print(
        f"{name:14}{usage.ru_utime + usage.ru_stime:8.2f} CPU s{usage.ru_maxrss / 1024:8.0f} MB", flush=True
    )


def main():
    with tempfile.TemporaryDirectory() as scratch:
        model, log = Path(scratch, "model.mlir"), Path(scratch, "log.mlir")
        model.write_text(MODEL)
        with log.open("w") as sink:
            measure("iree-compile", "iree-compile", model, *FLAGS, "--mlir-print-ir-after-all", errors=sink)
        text = log.read_text()
        with log.open("a") as sink:
            for copy in range(1, int(sys.argv[1]) * 10**6 // len(text) if sys.argv[1:] else 0):
                sink.write(
                    text.replace("@model", f"@model{copy}").replace("256x256", f"{256 * (copy + 1)}x256")
                )
        print(f"the log has {log.stat().st_size / 10**6:.0f} MB")
        for command in ("lint", "passes"):
            measure(command, sys.executable, "-m", "spirv_mlir", command, log)
        measure("open", sys.executable, "-c", OPEN, log)


if __name__ == "__main__":
    main()
