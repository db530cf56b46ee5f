"""The ways in which GLSL authors order memory are quiet, and each slip is told what it lacks."""

import numpy as np
import pytest

import spirv_mlir
from spirv_mlir.simulator.observers.races import observer
from spirv_mlir.text.lines import apply_edits
from tests.support import program, reports, run, shared, shared_tool

HEAD = """#version 450
#extension GL_KHR_memory_scope_semantics : enable
#extension GL_KHR_shader_subgroup_basic : enable
%s
layout(local_size_x = 64) in;
layout(binding = 0) %s buffer Data { uint data[]; };
layout(binding = 1) buffer Flags { uint flags[]; };
shared uint tile[64];
shared uint shared_flag;
#define id gl_LocalInvocationIndex
#define gid gl_GlobalInvocationID.x
#define group gl_WorkGroupID.x
#define groups gl_NumWorkGroups.x
#define BUFFER gl_StorageSemanticsBuffer
#define SHARED gl_StorageSemanticsShared
"""
VULKAN = "#pragma use_vulkan_memory_model"
MIRROR = "data[gid] = id; %s flags[gid] = data[gid ^ 63];"
TILE = "tile[id] = id; %s flags[gid] = tile[63 - id];"
# One invocation counts for its workgroup, and the last workgroup reads what all the others wrote.
LAST = """data[gid] = id; %s barrier(); if (id == 0) shared_flag = atomicAdd(flags[0], 1); barrier();
if (shared_flag == groups - 1) { %s uint sum = 0; for (uint g = 0; g < groups; g += 37) sum += data[g * 64 + 63 - id]; flags[1 + id] = sum; }"""
# Each workgroup waits for the one before it.
CHAIN = """if (id == 0) { if (group > 0) { while (atomicLoad(flags[group - 1], %s, BUFFER, %s) == 0) {} data[group] = data[0] + data[group - 1]; }
else data[0] = 1; atomicStore(flags[group], 1u, gl_ScopeDevice, BUFFER, %s); }"""
ACQUIRE, RELEASE, RELAXED = "gl_SemanticsAcquire", "gl_SemanticsRelease", "gl_SemanticsRelaxed"
FENCE = "memoryBarrierBuffer();"
SPLIT = "memoryBarrier(gl_ScopeWorkgroup, SHARED, gl_SemanticsRelease); controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, 0, 0);"
FULL = "controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, BUFFER, gl_SemanticsAcquireRelease);"
LOCK = "while (atomicCompSwap(flags[0], 0, 1) != 0) {} %s data[0] += id; %s atomicExchange(flags[0], 0);"
# The invocation that waits stands before the one that it waits for.
WAIT = """if (id == 0) { shared_flag = 0; } barrier();
if (id == 40) { while (atomicLoad(shared_flag, gl_ScopeWorkgroup, SHARED, %s) == 0) {} flags[0] = tile[0]; }
else if (id == 0) { tile[0] = 1; atomicStore(shared_flag, 1u, gl_ScopeWorkgroup, SHARED, gl_SemanticsRelease); }"""
SPIN = "if (id == 0) { while (atomicLoad(flags[0], gl_ScopeDevice, BUFFER | SHARED, gl_SemanticsAcquire) != 0) {} } barrier();"
UNRELATED = "tile[id] = id; atomicAdd(flags[id], 1u, gl_ScopeDevice, BUFFER | SHARED, gl_SemanticsAcquireRelease); data[id] = tile[63 - id];"
CASES = {
    "a fence before the barrier": ("", "", MIRROR % f"{FENCE} barrier();", 3, ""),
    "a fence by the writer alone": ("", "", f"if (id == 0) {{ data[group] = 1; {FENCE} }} barrier(); flags[gid] = data[group];", 3, ""),
    "a fence by another": ("", "", f"if (id == 0) data[group] = 1; if (id == 1) {FENCE} barrier(); flags[gid] = data[group];", 3, "does not name `UniformMemory`"),
    "a fence after the barrier": ("", "", MIRROR % f"barrier(); {FENCE}", 3, "does not name `UniformMemory`"),
    "a release and an acquire apart": ("", "", TILE % f"{SPLIT} memoryBarrier(gl_ScopeWorkgroup, SHARED, {ACQUIRE});", 3, ""),
    "a release alone": ("", "", TILE % SPLIT, 3, "does not acquire"),
    "a subgroup's barrier": ("", "", TILE % "subgroupBarrier();", 1, "has a narrower scope than `Workgroup`"),
    "the last workgroup": ("", "coherent", LAST % (FENCE, FENCE), 600, ""),
    "the last workgroup, not coherent": ("", "", LAST % (FENCE, FENCE), 600, "`data` is not `Coherent`"),
    "the last workgroup, with no acquire": ("", "coherent", LAST % (FENCE, ""), 4, "nothing acquires"),
    "the last workgroup, with a workgroup's fence": ("", "coherent", LAST % ("groupMemoryBarrier();", FENCE), 4, "has a narrower scope than `Device`"),
    "a chain": ("", "coherent", CHAIN % ("gl_ScopeDevice", ACQUIRE, RELEASE), 9, ""),
    "a chain with no release": ("", "coherent", CHAIN % ("gl_ScopeDevice", ACQUIRE, RELAXED), 9, "does not release"),
    "Vulkan: barrier()": (VULKAN, "", TILE % "barrier();", 3, ""),
    "Vulkan: a private buffer": (VULKAN, "", MIRROR % FULL, 3, "`NonPrivatePointer`"),
    "Vulkan: a buffer that is only non-private": (VULKAN, "nonprivate", MIRROR % FULL, 3, "`MakeAvailable` and `MakeVisible`"),
    "Vulkan: a workgroup's buffer": (VULKAN, "workgroupcoherent", MIRROR % FULL, 3, ""),
    "Vulkan: a chain": (VULKAN, "queuefamilycoherent", CHAIN % ("gl_ScopeDevice", ACQUIRE, RELEASE), 9, ""),
    "Vulkan: a chain through a workgroup's buffer": (VULKAN, "workgroupcoherent", CHAIN % ("gl_ScopeDevice", ACQUIRE, RELEASE), 9, "nothing makes the write available"),
    "a lock": ("", "coherent", "if (id < 8) { %s }" % (LOCK % (FENCE, FENCE)), 2, ""),
    "a lock with no fences": ("", "coherent", LOCK % ("", ""), 1, "no atomic here releases or acquires"),
    "a wait": ("", "", WAIT % ACQUIRE, 1, ""),
    "a wait with no acquire": ("", "", WAIT % RELAXED, 1, "does not acquire"),
    "a race after a wait": ("", "", SPIN + "tile[id] = id; data[id] = tile[63 - id];", 1, "no barrier"),
    "a race round an unrelated atomic": ("", "", UNRELATED, 1, "no barrier"),
}  # fmt: skip


def compiled(folder, model, qualifier, body):
    (folder / "a.comp").write_text(f"{HEAD % (model, qualifier)}void main() {{ {body} }}")
    done = run(program("glslangValidator"), "--target-env", "vulkan1.1", "a.comp", "-o", "a.spv", cwd=folder)
    assert done.returncode == 0, done.stdout
    return (folder / "a.spv").read_bytes()


def messages_of_run(binary, groups):
    buffers = {slot: np.zeros(64 * groups + 1, np.uint32) for slot in (0, 1)}
    return [found.message for found in spirv_mlir.run(binary, buffers, groups).diagnostics]


@pytest.mark.parametrize(("model", "qualifier", "body", "groups", "lack"), CASES.values(), ids=CASES)
def test_run(tmp_path, model, qualifier, body, groups, lack):
    messages = messages_of_run(compiled(tmp_path, model, qualifier, body), groups)
    assert bool(messages) == bool(lack) and all(lack in message for message in messages), messages


# These depend on what an atomic reads.
ONLY_FOR_RUN = ("the last workgroup, ",)


@pytest.mark.parametrize("name", CASES)
def test_lint(tmp_path, name):
    model, qualifier, body, groups, lack = CASES[name]
    text = f"// spirv-mlir: run --groups {groups}\n" + spirv_mlir.deserialize(
        compiled(tmp_path, model, qualifier, body)
    )
    messages = [found.message for found in spirv_mlir.lint(text, select=["data-race"])]
    assert bool(messages) == (bool(lack) and not name.startswith(ONLY_FOR_RUN)), messages
    assert all(lack in message for message in messages), messages


@pytest.mark.parametrize("between", ["barrier();", "memoryBarrierShared(); barrier();"])
@pytest.mark.parametrize("last", ["barrier();", ""])
def test_a_long_loop_never_runs_out_of_intervals(tmp_path, monkeypatch, between, last):
    monkeypatch.setattr(observer.Packing, "max_era", 255)
    loop = f"for (uint i = 0; i < 550; i++) {{ {TILE % between} barrier(); }}"
    messages = messages_of_run(compiled(tmp_path, "", "", loop + TILE % last), 1)
    assert ["no barrier stands between them" in message for message in messages] == [True] * (not last)


def test_the_reported_faults():
    result = shared_tool("cases", shared("faults/ordering"), "--run")
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("qualifier", ["", "restrict"])
def test_the_fix_that_makes_a_buffer_coherent(tmp_path, qualifier):
    binary = compiled(tmp_path, "", qualifier, CHAIN % ("gl_ScopeDevice", ACQUIRE, RELEASE))
    text = "// spirv-mlir: run --groups 3\n" + spirv_mlir.deserialize(binary)
    remedies = [
        remedy for report in reports(text) if report.code == "data-race" for remedy in report.remedies()
    ]
    assert {remedy.title for remedy in remedies} == {"Add `Coherent`"}
    assert messages_of_run(text, 3) and not messages_of_run(apply_edits(text, remedies[0].edits), 3)
