"""Times `run` on models of more and more dispatches, with all its checks. Needs `iree-compile`. Linux only.

usage: python benchmarks/models.py [DISPATCHES…]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROWS, WEIGHTS = "16x64xf32", "64x64xf32"
FLAGS = ["--iree-hal-target-device=vulkan", "--iree-vulkan-target=ampere", "--compile-to=executable-targets"]


def model(dispatches):
    """Each layer is a matmul and a softmax, which are a dispatch each."""
    x, w, layers = f"tensor<{ROWS}>", f"tensor<{WEIGHTS}>", dispatches // 2
    body = "".join(
        f"""
      %m{n} = linalg.matmul ins(%x{n}, %w : {x}, {w}) outs(%zeros : {x}) -> {x}
      %x{n + 1} = linalg.softmax dimension(1) ins(%m{n} : {x}) outs(%empty : {x}) -> {x}"""
        for n in range(layers)
    )
    return f"""func.func @main(%x0: {x}, %w: {w}) -> {x} {{
      %zeros = arith.constant dense<0.0> : {x}
      %empty = tensor.empty() : {x}{body}
      return %x{layers} : {x}
    }}"""


def measure(dispatches, dump):
    subprocess.run(["iree-compile", "-", *FLAGS, "-o", dump], input=model(dispatches), text=True, check=True)
    inputs = [f"--input={ROWS}=random", f"--input={WEIGHTS}=random"]
    command = [sys.executable, "-m", "spirv_mlir", "run", dump, *inputs, "--format=json"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    answer = json.load(process.stdout)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"the run failed: {answer['diagnostics']}")
    count, seconds = len(answer["dispatches"]), usage.ru_utime + usage.ru_stime
    print(f"{count:5} dispatches: {seconds:6.2f} CPU s, {usage.ru_maxrss / 1024:.0f} MB at peak")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for count in sys.argv[1:] or ("2", "50", "500"):
            measure(int(count), Path(scratch, "model.mlir"))
