"""Holds the simulator against a Vulkan driver: each op on edge values, whole shaders, cooperative matrices.

    python -m tests.execute.differential [--device NAME] [--seed N] [--binaries FOLDER] [PART...]

It needs NumPy and the `vulkan` extra. A kernel reaches the device only once it has been simulated with no
hazard. What the device lacks is reported as skipped. The exit status is 1 if anything differs.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import spirv_mlir
from spirv_mlir.execute.vulkan.device import Device
from tests.execute.differential_cases import families
from tests.execute.differential_kernels import GROUPS, cooperative_kernel, from_words, kernel_for
from tests.execute.differential_subgroups import subgroup_families

_TESTS = Path(__file__).resolve().parent.parent
# Each runs as two workgroups of 64, on integers at binding 0 or floats at binding 1.
SHADERS = [
    *(_TESTS / "binary" / "shaders" / f"{name}.comp" for name in ("atomics", "composites", "jumps")),
    *sorted((_TESTS / "execute" / "shaders").glob("*.comp")),
]


class Lacking(Exception):
    """The device or the machine lacks what a part needs."""


def device_info(wanted=None):
    device = Device(wanted)
    device.close()
    return device.info


def on_both(text, buffers, groups, device, subgroup_size):
    """The buffers after a run on the simulator, and after one on the device."""
    launch = {"buffers": buffers, "groups": (groups,), "subgroup_size": subgroup_size}
    simulated = spirv_mlir.run(text, **launch)
    if hazards := [each for each in simulated.diagnostics if each.code != "not-a-number"]:
        raise spirv_mlir.Error(f"not dispatched, as the simulator finds: {hazards[0]}")
    driven = spirv_mlir.run(text, device=f"vulkan:{device.index}", **launch)
    for finding in driven.diagnostics:
        raise (Lacking if finding.code == "device-limit" else spirv_mlir.Error)(finding.message)
    return simulated.buffers, driven.buffers


def _agree(ours, theirs, ulps, scale):
    """A driver may flush what is too small for a normal float to zero, and need not keep the sign of zero."""
    if ours.dtype.kind != "f":
        return ours == theirs
    limits = np.finfo(ours.dtype)
    with np.errstate(all="ignore"):
        a, b = (np.clip(each, -limits.max, limits.max) if ulps else each for each in (ours, theirs))
        a, b = a.astype(np.float64), b.astype(np.float64)
        allowed = ulps * float(limits.eps) * np.maximum(abs(a), scale)
        is_flushed = (abs(a) < limits.tiny) & (b == 0)
        return (a == b) | (abs(a - b) <= allowed) | is_flushed | (np.isnan(a) & np.isnan(b))


def compare_ops(cases, needs, device, subgroup_size, random):
    text, buffers, operands = kernel_for(cases, needs, random)
    results = on_both(text, buffers, GROUPS, device, subgroup_size)
    for index, case in enumerate(cases):
        ours, theirs = (from_words(result[1][index], case.result) for result in results)
        if len(wrong := np.flatnonzero(~_agree(ours, theirs, case.ulps, case.scale).all(axis=0))):
            at = wrong[0]
            given = ", ".join(str(data[:, at]) for data in operands[index])
            yield (
                f"{case.body.splitlines()[-1].strip()}: {len(wrong)} invocations differ; "
                f"{given} gives {ours[:, at]} here and {theirs[:, at]} on the device"
            )


def compiled(source, folder):
    """Without glslang, a binary that an earlier run left in the folder will do."""
    binary = Path(folder) / f"{source.stem}.spv"
    if glslang := shutil.which("glslangValidator"):
        command = [glslang, "--target-env", "vulkan1.2", source, "-o", binary]
        subprocess.run(command, check=True, capture_output=True, timeout=60)
    if not binary.exists():
        raise Lacking("there is no glslangValidator on PATH, and no binary in the folder of --binaries")
    return binary.read_bytes()


def compare_shader(source, folder, device, subgroup_size, random):
    text = spirv_mlir.deserialize(compiled(source, folder))
    inputs = random.integers(0, 2**32, 128, np.uint32), random.uniform(-1, 1, 512).astype(np.float32)
    buffers = {binding: data for binding, data in enumerate(inputs) if f"bind(0, {binding})" in text}
    # Those that go by the local index alone would race with a second workgroup.
    groups = 2 if "GlobalInvocationId" in text or "WorkgroupId" in text else 1
    ours, theirs = on_both(text, buffers, groups, device, subgroup_size)
    assert any((ours[binding] != data).any() for binding, data in buffers.items())
    for binding in buffers:
        if len(wrong := np.flatnonzero(~_agree(ours[binding], theirs[binding], 4096, 1))):
            at = wrong[0]
            yield f"binding {binding}: {len(wrong)} differ; [{at}] is {ours[binding][at]} here and {theirs[binding][at]} on the device"


def compare_matrices(device, subgroup_size, random):
    known = {"f16", "f32", "i8", "i32"}
    shapes = sorted(shape for shape in device.matrix_products if known.issuperset(shape[3:]))
    if not shapes:
        raise Lacking("the device has no cooperative matrices")
    for shape in shapes:
        # A device that multiplies integers is taken to have them signed.
        text, buffers, wanted = cooperative_kernel(shape, True, subgroup_size, random)
        for name, result in zip(("simulator", "device"), on_both(text, buffers, 1, device, subgroup_size)):
            if wrong := np.count_nonzero(result[3] != wanted):
                yield f"{shape}: {wrong} elements of the {name}'s result are not NumPy's"


def parts(folder):
    """By name, functions of a device, a subgroup size and a random generator that yield each difference."""
    kernels = families() | subgroup_families()
    return {
        **{
            name: partial(compare_ops, list(cases), needs.split()) for name, (cases, needs) in kernels.items()
        },
        **{source.name: partial(compare_shader, source, folder) for source in SHADERS},
        "cooperative-matrices": compare_matrices,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="*", help="run only the parts whose names start so")
    parser.add_argument("--device", help="an index, or part of a name")
    parser.add_argument("--subgroup-size", type=int, help="the default is the device's largest")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--binaries", help="where compiled shaders are kept, for a machine without glslang")
    options = parser.parse_args()
    device = device_info(options.device)
    size, counts = (
        options.subgroup_size or max(device.subgroup_sizes),
        {"agrees": 0, "DIFFERS": 0, "skipped": 0},
    )
    print(device)
    with tempfile.TemporaryDirectory() as scratch:
        Path(folder := options.binaries or scratch).mkdir(parents=True, exist_ok=True)
        for name, compare in parts(folder).items():
            if not name.startswith(tuple(options.part or [""])):
                continue
            try:
                notes = list(compare(device, size, np.random.default_rng(options.seed)))
                verdict = "DIFFERS" if notes else "agrees"
            except (Lacking, spirv_mlir.Error) as error:
                notes, verdict = [str(error)], "skipped" if isinstance(error, Lacking) else "DIFFERS"
            counts[verdict] += 1
            print(f"{verdict:8}{name}", *notes, sep="\n          ", flush=True)
    print(", ".join(f"{verdict.lower()}: {count}" for verdict, count in counts.items()))
    return int(counts["DIFFERS"] > 0)


if __name__ == "__main__":
    sys.exit(main())
