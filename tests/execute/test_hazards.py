"""The simulator finds each kind of hazard in GLSL kernels, and is silent on their near misses."""

import subprocess

import numpy as np
import pytest

import spirv_mlir
from tests.support import program

HEAD = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : enable
#extension GL_KHR_shader_subgroup_ballot : enable
#extension GL_KHR_shader_subgroup_shuffle : enable
#extension GL_EXT_buffer_reference : enable
#extension GL_EXT_null_initializer : enable
layout(local_size_x = 64) in;
layout(binding = 0) coherent buffer Data { uint data[]; };
shared uint tile[64];
#define id gl_LocalInvocationIndex
#define gid gl_GlobalInvocationID.x
"""


@pytest.fixture
def run(tmp_path):
    def compile_and_run(body, groups=1, before="", buffers=None, **options):
        (tmp_path / "a.comp").write_text(f"{HEAD}{before}\nvoid main() {{ {body} }}")
        command = [program("glslangValidator"), "--target-env", "vulkan1.1", "a.comp", "-o", "a.spv"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        buffers = {0: np.zeros(64 * groups + 2, np.uint32)} if buffers is None else buffers
        return spirv_mlir.run((tmp_path / "a.spv").read_bytes(), buffers, groups, **options)

    return compile_and_run


LOCK = "while (atomicCompSwap(data[0], 0, 1) != 0) {} memoryBarrierBuffer(); data[1] += 1; memoryBarrierBuffer(); atomicExchange(data[0], 0);"
LAST = "if (id == 0) { data[2 + gl_WorkGroupID.x] = 5; %s if (atomicAdd(data[0], 1) == 3) { %s data[1] = data[2] + data[3] + data[4] + data[5]; } }"
FENCE = "memoryBarrierBuffer();"
CASES = {
    "read after write": ("tile[id] = id; data[id] = tile[63 - id];", 1, "data-race"),
    "write after read": ("tile[id] = 1; barrier(); data[id] = tile[63 - id]; tile[id] = 2;", 1, "data-race"),
    "write after a read by many": ("tile[id] = 1; barrier(); data[id] = tile[63]; if (id == 63) tile[63] = 2;", 1, "data-race"),
    "two values in one store": ("data[0] = id;", 1, "data-race"),
    "one value in one store": ("data[0] = 7;", 2, ""),
    "one value in two stores": ("if (id == 0) data[0] = 7; if (id == 1) data[0] = 7;", 1, ""),
    "between workgroups": ("if (id == 0) data[0] = gid;", 2, "data-race"),
    "between far workgroups": ("if (gid == 0) data[0] = 1; if (gid == 64 * 599) data[1] = data[0];", 600, "data-race"),
    "between the rounds of a loop": ("for (uint i = 0; i < 2; i++) { tile[id] = i; barrier(); data[id] += tile[63 - id]; }", 1, "data-race"),
    "a barrier in some workgroups": ("tile[id] = id; if (gl_WorkGroupID.x == 0) barrier(); data[gid] = tile[63 - id];", 2, "data-race"),
    "a barrier in each workgroup's own loop": ("tile[id] = id; for (uint i = 0; i <= gl_WorkGroupID.x; i++) barrier(); data[gid] = tile[63 - id];", 3, ""),
    "a barrier that leaves buffers out": ("data[id] = id; barrier(); tile[id] = data[63 - id];", 1, "data-race"),
    "a memory barrier beside it": ("data[id] = id; memoryBarrierBuffer(); barrier(); tile[id] = data[63 - id];", 1, ""),
    "a memory barrier alone": ("tile[id] = id; memoryBarrierShared(); data[id] = tile[63 - id];", 1, "data-race"),
    "a subgroup barrier within subgroups": ("tile[id] = id; subgroupBarrier(); data[id] = tile[id ^ 1];", 1, ""),
    "a subgroup barrier across them": ("tile[id] = id; subgroupBarrier(); data[id] = tile[id ^ 32];", 1, "data-race"),
    "no subgroup barrier": ("subgroupBarrier(); tile[id] = id; data[id] = tile[id ^ 1];", 1, "data-race"),
    "atomics": ("atomicAdd(data[0], id); atomicMax(data[0], id);", 2, ""),
    "an atomic and a load": ("atomicAdd(data[0], 1); tile[id] = data[0];", 1, "data-race"),
    "a lock": (LOCK, 2, ""),
    "a lock before a barrier": (LOCK + "barrier();", 1, ""),
    "the last workgroup sums": (LAST % (FENCE, FENCE), 4, ""),
    "the last workgroup sums too soon": (LAST % ("", FENCE), 4, "data-race"),
    "the last workgroup sums without acquiring": (LAST % (FENCE, ""), 4, "data-race"),
    "a barrier in a branch": ("if (id < 32) barrier();", 1, "divergent-barrier"),
    "a barrier in an uneven loop": ("for (uint i = 0; i < id; i++) barrier();", 1, "divergent-barrier"),
    "a barrier after break and continue": ("for (uint i = 0; i < 9; i++) { if (i == id) break; if (i < id / 2) continue; data[id]++; } barrier();", 1, ""),
    "past an array": ("tile[id + 1] = 1;", 1, "out-of-bounds"),
    "past a row": ("uint rows[2][4]; rows[0][id % 5] = 1;", 1, "out-of-bounds"),
    "past a buffer": ("data[id + 3] = 1;", 1, "out-of-bounds"),
    "before a buffer": ("data[int(id) - 1] = 1;", 1, "out-of-bounds"),
    "a guarded index": ("if (id > 0) tile[id - 1] = 1;", 1, ""),
    "unset to a buffer": ("uint x; if (id != 9) x = 1; data[id] = x;", 1, "uninitialized-read"),
    "unset to a branch": ("if (tile[id] > 3) data[id] = 1;", 1, "uninitialized-read"),
    "unset to an address": ("uint x; tile[x] = 1;", 1, "uninitialized-read"),
    "unset through a copy": ("uint x; tile[id] = x; barrier(); data[id] = tile[0];", 1, "uninitialized-read"),
    "unset and only copied": ("uint x; uint y = x; tile[id] = y;", 1, ""),
    "unset and selected away": ("if (id < 8) tile[id] = 1; data[id] = mix(0u, tile[id], id < 8);", 1, ""),
    "a byte stored by atomics": ("atomicAnd(tile[id / 4], ~(255u << id % 4 * 8)); atomicOr(tile[id / 4], 1u << id % 4 * 8); barrier(); data[id] = tile[id / 4];", 1, ""),
    "one component unset": ("uvec2 v; v.x = 1; uvec2 w = v; data[id] = w.x;", 1, ""),
    "a division by zero": ("data[id] = 7 / id;", 1, "undefined-result"),
    "a division by zero that is dropped": ("data[id] = mix(0u, 7 / id, id > 0);", 1, "undefined-result"),
    "a wide shift that is dropped": ("data[id] = mix(0u, 7u << id, id < 32);", 1, ""),
    "a word filled field by field": ("uint w; for (int i = 0; i < 4; i++) w = bitfieldInsert(w, id, 8 * i, 8); data[id] = w;", 1, ""),
    "a word with one field left out": ("uint w; for (int i = 0; i < 3; i++) w = bitfieldInsert(w, id, 8 * i, 8); data[id] = w;", 1, "uninitialized-read"),
    "the one field that is set": ("uint w; w = bitfieldInsert(w, id, 8, 8); data[id] = bitfieldExtract(w, 8, 8);", 1, ""),
    "a counter that stands still": ("for (uint i = 0; i < 4;) data[id]++;", 1, "endless-loop"),
    "a counter that skips its bound": ("for (uint i = 0; i != 7; i += 2) data[id]++;", 1, "endless-loop"),
    "an unsigned counter that goes down past 0": ("for (uint i = 9; i >= 0; i--) data[id]++;", 1, "endless-loop"),
    "a counter that skips its bound in one lane": ("for (uint i = uint(id == 5); i != 400; i += 2) data[id]++;", 1, "endless-loop"),
    "a flag that nobody sets": ("while (atomicOr(data[0], 0) == 0) {}", 1, "endless-loop"),
    "a long loop that ends by memory": ("while (data[id] < 300) data[id]++;", 1, ""),
}  # fmt: skip


@pytest.mark.parametrize(("body", "groups", "code"), CASES.values(), ids=CASES)
def test_hazard(run, body, groups, code):
    assert {found.code for found in run(body, groups).diagnostics} == ({code} - {""})


def test_a_lock_admits_everyone(run):
    assert run(LOCK, 2).buffers[0][:2].tolist() == [0, 128]


def test_atomics_take_turns(run):
    result = run("data[2 + gid] = atomicAdd(data[0], 1); atomicMax(data[1], gid);", 3)
    assert result.buffers[0].tolist() == [192, 191, *range(192)]


def test_a_variable_is_unset_again_in_each_call(run):
    before = "uint f(bool sets) { uint x; if (sets) x = 1; return x; }"
    result = run("for (int i = 0; i < 2; i++) data[id] += f(i == 0);", before=before)
    assert [found.code for found in result.diagnostics] == ["uninitialized-read"]


def test_a_long_loop_runs_on_unless_the_user_gave_a_limit(run):
    body = "uint n = 0; for (uint i = 0; i < 100000; i++) n += i & 1; data[id] = n;"
    assert run(body).buffers[0][0] == 50000
    (found,) = run(body, max_steps=3000).diagnostics
    assert found.code == "endless-loop" and "--max-steps" in found.message


def test_those_who_break_in_one_round_are_together(run):
    body = "for (;;) if (subgroupBroadcastFirst(id % 4) == id % 4) { data[id] = subgroupAdd(1); break; }"
    assert set(run(body, subgroup_size=16).buffers[0][:64]) == {4}


def test_each_invocation_leaves_a_loop_with_its_own_value(run):
    body = "uint n = id, steps = 0; while (n > 1) { n = n % 2 == 0 ? n / 2 : 3 * n + 1; steps++; } data[id] = steps;"
    assert run(body).buffers[0][[1, 6, 7, 27]].tolist() == [0, 8, 16, 111]


def test_specialization_sizes_arrays(run):
    before = "layout(constant_id = 3) const int N = 32; shared uint sized[N * 2];"
    assert run("sized[id] = 1;", before=before).diagnostics == []
    (found,) = run("sized[id] = 1;", before=before, spec={3: 16}).diagnostics
    assert "index 32" in found.message and "from 0 to 31" in found.message


def test_instructions_that_the_dialect_lacks(run):
    body = "float whole; int e; float part = modf(2.75, whole); frexp(8.0, e); data[id] = data.length() + uint(100 * whole + 4000 * part) + 10000 * e + zeros[id];"
    result = run(body, before="shared uint zeros[64] = {};")
    assert (result.diagnostics, result.buffers[0][0]) == ([], 66 + 200 + 3000 + 40000)


def test_an_array_of_buffers_lies_end_to_end(run):
    before = "layout(binding = 1) buffer Pair { uint a, b; } pairs[3];"
    buffers = {0: np.zeros(64, np.uint32), 1: np.arange(6, dtype=np.uint32)}
    result = run("data[id] = pairs[id % 3].b;", before=before, buffers=buffers)
    assert (result.diagnostics, result.buffers[0][:3].tolist()) == ([], [1, 3, 5])
    (found,) = run("data[id] = pairs[id % 4].b;", before=before, buffers=buffers).diagnostics
    assert "index 3" in found.message


def test_an_array_of_buffers_with_runtime_arrays_is_cut_into_equal_parts(run):
    before = "layout(binding = 1) buffer Row { uint first; uint rest[]; } rows[3];"
    buffers = {0: np.zeros(64, np.uint32), 1: np.arange(12, dtype=np.uint32)}
    result = run(
        "data[id] = rows[id % 3].rest[1] + 100 * rows[2].rest.length();", before=before, buffers=buffers
    )
    assert (result.diagnostics, result.buffers[0][:3].tolist()) == ([], [302, 306, 310])
    (found,) = run("data[id] = rows[0].rest[3];", before=before, buffers=buffers).diagnostics
    assert "`rows[0]` has 16 bytes" in found.message
    made_up = run("rows[id % 3].rest[id] = 9;", before=before, buffers={})
    assert made_up.diagnostics == [] and (made_up.buffers[1] == 9).sum() == 64


def test_physical_pointers_reach_buffers_by_address(run):
    before = (
        "layout(buffer_reference) buffer Far { uint far[]; }; layout(push_constant) uniform P { Far to; };"
    )
    buffers = {0: np.zeros(64, np.uint32), 5: np.arange(65, dtype=np.uint32)}
    body = "data[id] = to.far[id];"
    result = run(body, before=before, buffers=buffers, push=np.uint64((6 << 32) + 4))
    assert (result.diagnostics, result.buffers[0].tolist()) == ([], list(range(1, 65)))
    assert run(body, before=before, buffers={}).diagnostics == []
    (found,) = run(body, before=before, buffers=buffers, push=np.uint64(0)).diagnostics
    assert "in no buffer" in found.message


def test_a_row_major_matrix_is_read_by_its_layout(run):
    before = "layout(binding = 1, row_major, std140) uniform U { mat2x3 m; };"
    buffers = {0: np.zeros(64, np.uint32), 1: np.arange(12, dtype=np.float32)}
    result = run(
        "mat2x3 all = m; data[id] = uint(all[id % 2][2] + 100 * m[1][id % 3]);",
        before=before,
        buffers=buffers,
    )
    assert result.buffers[0][:3].tolist() == [108, 509, 908]
