"""Times the simulator, with all its checks, on a matmul from IREE: in f32 and f16, on one core and on all.

usage: python benchmarks/simulation.py [SIZE [TARGET]]    (Linux only)
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def compile_matmul(kernel, size, target, element):
    tensor = f"tensor<{size}x{size}x{element}>"
    model = f"""func.func @matmul(%a: {tensor}, %b: {tensor}) -> {tensor} {{
      %zeros = arith.constant dense<0.0> : {tensor}
      %r = linalg.matmul ins(%a, %b : {tensor}, {tensor}) outs(%zeros : {tensor}) -> {tensor}
      return %r : {tensor}
    }}"""
    flags = ["--iree-hal-target-device=vulkan", f"--iree-vulkan-target={target}"]
    compiler = ["iree-compile", "-", *flags, "--compile-to=executable-targets", "-o", kernel]
    subprocess.run(compiler, input=model, text=True, check=True)


def table_row(kernel, size, element, cores):
    array = f"{size}x{size}x{element}"
    arrays = [f"--buffer=0={array}=1", f"--buffer=1={array}=0.5", f"--expect=2={array}={int(size) / 2}"]
    command = [sys.executable, "-m", "spirv_mlir", "run", kernel, *arrays, "--format=json"]
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, preexec_fn=lambda: os.sched_setaffinity(0, cores)
    )
    answer = json.load(process.stdout)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"the run failed: {answer['diagnostics']}")
    rate, memory = answer["ops"] / seconds / 1e6, usage.ru_maxrss / 1024
    return f"| {element} | {len(cores)} | {seconds:.1f} s | {rate:,.0f} million | {memory:.0f} MB |"


# This target has no cooperative matrices, so both types take the same kind of kernel.
def main(size="1024", target="valhall4"):
    every = os.sched_getaffinity(0)
    print("| type | cores | time | ops a second | largest process |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for element in ("f32", "f16"):
            kernel = Path(scratch, f"{element}.mlir")
            compile_matmul(kernel, size, target, element)
            for cores in ({min(every)}, every):
                print(table_row(kernel, size, element, cores))


if __name__ == "__main__":
    main(*sys.argv[1:])
