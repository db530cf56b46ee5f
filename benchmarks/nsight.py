"""Holds `profile`'s model to an NVIDIA GPU, on kernels that are written both in GLSL and in CUDA.

usage: python benchmarks/nsight.py measure > measured.json    (needs nvcc, ncu and the GPU)
       python benchmarks/nsight.py compare measured.json      (needs glslc)
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

GROUPS, SIZE, TILE = 4, 64, 2048
SECTORS = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"
TURNS = "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum"
# Each loads so many floats from a buffer or a tile, at an index made of the invocation's id `t`.
CASES = {
    "in order": ("buffer", 1, "t", "true"),
    "off by one": ("buffer", 1, "t + 1u", "true"),
    "every second": ("buffer", 1, "2u * t", "true"),
    "down a column": ("buffer", 1, "256u * t", "true"),
    "all the same": ("buffer", 1, "t / 32u", "true"),
    "scattered": ("buffer", 1, "(t * 2654435761u) >> 23", "true"),
    "one lane in four": ("buffer", 1, "t", "t % 4u == 0u"),
    "vectors of four": ("buffer", 4, "t", "true"),
    "every second vector of two": ("buffer", 2, "2u * t", "true"),
    "a row": ("tile", 1, "t", "true"),
    "every second word": ("tile", 1, "2u * t", "true"),
    "a column of 32": ("tile", 1, "t % 32u * 32u", "true"),
    "a column of 33": ("tile", 1, "t % 32u * 33u", "true"),
    "one word": ("tile", 1, "t / 32u", "true"),
    "scattered words": ("tile", 1, "(t * 2654435761u) >> 23", "true"),
    "a row of vectors of four": ("tile", 4, "t", "true"),
    "every second vector of four": ("tile", 4, "2u * t", "true"),
    "one vector of four": ("tile", 4, "t / 32u", "true"),
}


def body(memory, index, condition, barrier):
    fill = f"for (uint i = t % {SIZE}u; i < {TILE}u; i += {SIZE}u) tile[i] = data[i]; {barrier};"
    source = "tile" if memory == "tile" else "data"
    return f"{fill * (memory == 'tile')}\nif ({condition}) result[t] = {source}[{index}];\n"


def cuda():
    kernels, calls = [], []
    for number, (memory, count, index, condition) in enumerate(CASES.values()):
        element = "float" + str(count) * (count > 1)
        kernels.append(
            f"__global__ void k{number}(const {element} *data, {element} *result) {{\n"
            f"__shared__ {element} tile[{TILE}]; uint t = blockIdx.x * {SIZE} + threadIdx.x;\n"
            f"{body(memory, index, condition, '__syncthreads()')}}}\n"
        )
        calls.append(f"k{number}<<<{GROUPS}, {SIZE}>>>(({element} *)data, ({element} *)result);\n")
    start = "void *data, *result; cudaMalloc(&data, 1 << 20); cudaMalloc(&result, 1 << 20);\n"
    main = f"int main() {{ {start}{''.join(calls)}return cudaDeviceSynchronize(); }}\n"
    return "typedef unsigned uint;\n" + "".join(kernels) + main


def measure(scratch):
    (scratch / "twins.cu").write_text(cuda())
    subprocess.run(["nvcc", "-w", "-arch=native", "twins.cu", "-o", "twins"], cwd=scratch, check=True)
    command = ["ncu", "--clock-control", "none", "--csv", "--metrics", f"{SECTORS},{TURNS}", "./twins"]
    output = subprocess.run(command, cwd=scratch, check=True, capture_output=True, text=True).stdout
    rows = csv.DictReader(line for line in output.split("\n") if line.startswith('"'))
    counts = {(int(row["ID"]), row["Metric Name"]): int(row["Metric Value"].replace(",", "")) for row in rows}
    metrics = [SECTORS if memory == "buffer" else TURNS for memory, *_ in CASES.values()]
    print(json.dumps({name: counts[each] for name, each in zip(CASES, enumerate(metrics))}))


def modelled(scratch, memory, count, index, condition):
    element = f"vec{count}" if count > 1 else "float"
    (scratch / "k.comp").write_text(
        f"#version 450\nlayout(local_size_x = {SIZE}) in; shared {element} tile[{TILE}];\n"
        f"layout(binding = 0) buffer In {{ {element} data[]; }};\n"
        f"layout(binding = 1) buffer Out {{ {element} result[]; }};\n"
        f"void main() {{ uint t = gl_GlobalInvocationID.x; {body(memory, index, condition, 'barrier()')}}}\n"
    )
    subprocess.run(["glslc", "-g", "k.comp", "-o", "k.spv"], cwd=scratch, check=True)
    command = [sys.executable, "-m", "spirv_mlir", "profile", "k.spv", f"--groups={GROUPS}", "--format=json"]
    lines = json.loads(subprocess.run(command, cwd=scratch, check=True, capture_output=True).stdout)["lines"]
    load = next(each for each in lines if each["bytes"] and each["source"]["line"] == 6)
    return load["sectors"] if memory == "buffer" else load["bank_turns"]


def compare(scratch, path):
    measured = json.loads(Path(path).read_text())
    print("| load | counted | `profile` | Nsight Compute |\n|---|---|--:|--:|")
    for name, case in CASES.items():
        unit = "sectors" if case[0] == "buffer" else "turns"
        print(f"| {name} | {unit} | {modelled(scratch, *case)} | {measured[name]} |")


if __name__ == "__main__":
    if sys.argv[1:2] not in (["measure"], ["compare"]):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        {"measure": measure, "compare": compare}[sys.argv[1]](Path(folder), *sys.argv[2:])
