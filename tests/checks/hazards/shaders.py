"""Compute shaders with the faults that people make. `«a¦b»` is `a` in the faulty one, `b` in the sound one."""

# A shader reads best on one line.
import re

from spirv_mlir import deserialize
from tests.binary.helpers import compiled, optimised

_HEAD = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : enable
#extension GL_KHR_shader_subgroup_shuffle : enable
#extension GL_KHR_shader_subgroup_shuffle_relative : enable
#extension GL_KHR_memory_scope_semantics : enable
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { int a[]; };
layout(binding = 1) buffer B { int b[]; };
layout(binding = 2) buffer F { float f[]; };
layout(binding = 3) buffer G { int g[16]; int after; };
layout(push_constant) uniform P { uint n; };
shared int s[64];
shared int t[8][8];
shared int total;
#define id gl_LocalInvocationID.x
#define gid gl_GlobalInvocationID.x
"""

FAULTS = {
    "data-race": {
        "reversal": "s[id] = a[gid]; «¦barrier();» b[gid] = s[63 - id];",
        "memory barrier alone": "s[id] = a[gid]; memoryBarrierShared(); «¦barrier();» b[gid] = s[63 - id];",
        "subgroup barrier": "s[id] = a[gid]; «subgroupBarrier¦barrier»(); b[gid] = s[63 - id];",
        "within a subgroup": "s[id] = a[gid]; «¦subgroupBarrier();» b[gid] = s[id ^ 1];",
        "buffer not named": "b[id] = a[id]; «¦memoryBarrierBuffer();» barrier(); f[id] = b[63 - id];",
        "transpose": "t[id / 8][id % 8] = a[gid]; «¦barrier();» b[gid] = t[id % 8][id / 8];",
        "tree": """s[id] = a[gid]; barrier();
            for (uint k = 32; k > 0; k >>= 1) { if (id < k) s[id] += s[id + k]; «¦barrier();» }
            if (id == 0) b[0] = s[0];""",
        "scan in place": """s[id] = a[gid]; barrier();
            for (uint k = 1; k < 64; k *= 2) {
              int v = id >= k ? s[id - k] : 0; «¦barrier();» s[id] += v; barrier();
            }
            b[gid] = s[id];""",
        "tile reused": """int sum = 0;
            for (uint k = 0; k < 100; k++) {
              s[id] = a[k * 64 + id]; barrier();
              for (int j = 0; j < 64; j++) sum += s[j];
              «¦barrier();»
            }
            b[gid] = sum;""",
        "counter": """if (id == 0) total = 0; barrier();
            «total += a[gid]¦atomicAdd(total, a[gid])»; barrier(); b[gid] = total;""",
        "cleared too late": "if (id == 0) total = 0; «¦barrier();» atomicAdd(total, 1); barrier(); b[gid] = total;",
        "read too early": "if (id == 0) total = 0; barrier(); atomicAdd(total, 1); «¦barrier();» b[gid] = total;",
        "one cell": "«¦if (id == 0)» b[0] = a[gid];",
        "one cell of ids": "b[0] = «int(id)¦7»;",
        "halved index": "b[gid «/ 2¦»] = a[gid];",
        "shift in place": "«b¦f»[gid] = b[gid + 1];",
        "sum in a buffer": "«b[0] += a[gid]¦atomicAdd(b[0], a[gid])»;",
        "cell of a push constant": "b[n «¦+ gid»] = int(gid);",
        "in a call": "void put() { s[id] = a[gid]; } int get() { return s[63 - id]; } ‖ put(); «¦barrier();» b[gid] = get();",
        "behind a guard": "s[id] = gid < n ? a[gid] : 0; «¦barrier();» b[gid] = s[63 - id];",
        "after a data loop": "int v = 0; for (uint k = 0; k < n; k++) v += a[k]; s[id] = v + int(id); «¦barrier();» b[gid] = s[63 - id];",
        "subgroup sums": """int v = subgroupAdd(a[gid]); if (subgroupElect()) s[gl_SubgroupID] = v; «¦barrier();»
            if (id == 0) { v = 0; for (uint k = 0; k < gl_NumSubgroups; k++) v += s[k]; b[0] = v; }""",
        "bitonic": """s[id] = a[gid]; «¦barrier();»
            uint other = id ^ 1; int v = s[other]; barrier(); if (v > s[id]) s[id] = v; b[gid] = s[id];""",
        "switch": "switch (id) { case 0: total = 1; break; case «1¦64»: total = 2; break; } barrier(); b[gid] = total;",
    },
    "divergent-barrier": {
        "in a branch": "s[id] = a[gid]; if (id < «32¦64») barrier(); b[gid] = s[id ^ 1];",
        "early return": "if (id >= «48¦64») return; s[id] = a[gid]; barrier(); b[gid] = s[id ^ 1];",
        "uneven rounds": "for (uint k = id; k < «100¦128»; k += 64) { s[id] = a[k]; barrier(); b[k] = s[id ^ 1]; barrier(); }",
        "tree": """s[id] = a[gid]; barrier();
            for (uint k = 32; k > 0; k >>= 1) { if (id < k) { s[id] += s[id + k]; «barrier();¦» } «¦barrier();» }
            if (id == 0) b[0] = s[0];""",
        "both arms": "s[id] = 1; if (id < «32¦64») barrier(); else barrier(); b[gid] = s[id ^ 1];",
        "in a call": "void wait() { barrier(); } ‖ s[id] = 1; if («id¦gl_WorkGroupID.x» % 2 == 0) wait(); b[gid] = s[id];",
        "break": "for (uint k = 0; k < 4; k++) { if (k > «id¦2») break; barrier(); } b[gid] = 1;",
        "continue": "for (uint k = 0; k < 4; k++) { if (k == «id¦2») continue; barrier(); } b[gid] = 1;",
    },
    "out-of-bounds": {
        "halo": "s[id] = a[gid]; barrier(); b[gid] = s[«id + 1¦min(id + 1, 63)»];",
        "before the start": "s[id] = a[gid]; barrier(); b[gid] = «¦id == 0 ? 0 :» s[id - 1];",
        "one round more": "int v[4]; for (int k = 0; k «<=¦<» 4; k++) v[k] = a[k]; b[gid] = v[id % 4];",
        "into the next row": "t[id / «16¦8»][id % «16¦8»] = 1; b[gid] = 1;",
        "sized buffer": "if (id < «17¦16») g[id] = 1;",
        "vector": "ivec4 v = ivec4(a[0], a[1], a[2], a[3]); b[gid] = v[id % «5¦4»];",
        "table": "const int w[3] = int[](1, 2, 1); b[gid] = w[id % «4¦3»];",
        "last of many rounds": "s[id] = 1; barrier(); int v = 0; for (int k = 0; k < «6401¦6400»; k++) v += s[k / 100]; b[gid] = v;",
        "in a call": "int at(uint i) { return s[i]; } ‖ s[id] = 1; barrier(); b[gid] = at(id «* 2¦/ 2»);",
        "negative in a buffer": "b[gid] = a[int(id) «- 1¦+ 1»];",
    },
    "uninitialized-read": {
        "sum": "int v«¦ = 0»; for (int k = 0; k < 4; k++) v += a[k]; b[gid] = v;",
        "float sum": "float v«¦ = 0»; for (int k = 0; k < 1000; k++) v += a[k]; f[gid] = v;",
        "one arm": "int v«¦ = 0»; if (id < 32) v = 1; b[gid] = v;",
        "half filled": "if (id < «32¦64») s[id] = a[gid]; barrier(); b[gid] = s[63 - id];",
        "histogram": "«¦s[id] = 0; barrier();» atomicAdd(s[a[gid] & 63], 1); barrier(); b[gid] = s[id];",
        "branch": "bool v«¦ = true»; if (v) b[gid] = 1;",
        "private": "int p«¦ = 0»; ‖ b[gid] = p;",
        "component": "ivec2 v; v.x = 1; b[gid] = v.«y¦x»;",
        "array": "int v[4]; for (int k = 0; k < «3¦4»; k++) v[k] = k; b[gid] = v[id % 4];",
        "out parameter": "void get(out int v) { if (id > «0¦64») return; v = 1; } ‖ int v; get(v); b[gid] = v;",
    },
    "undefined-result": {
        "by the id": "b[gid] = a[gid] / int(id «¦+ 1»);",
        "unused quotient": "int v = a[gid] / int(«id¦max(id, 1)»); b[gid] = id > 0 ? v : 0;",
        "remainder by a counter": "int v = 0; for (uint k = «0¦1»; k < 4; k++) v += int(id % k); b[gid] = v;",
        "mask": "b[gid] = 1 << (id «¦& 31»);",
        "rotation": "uint v = a[gid], k = id % 32; b[gid] = int(v << k | v >> ((32 - k) «¦& 31»));",
        "wrap around": "b[gid] = (int(id) «- 1¦+ 63») % 64;",
        "conversion": "b[gid] = int(uint(float(id) «- 8.0¦+ 8.0»));",
        "shuffle": "if (id % 32 < 16) b[gid] = subgroupShuffleXor(a[gid], «16¦8»);",
        "shuffle up": "int v = subgroupShuffleUp(a[gid], 1); b[gid] = «¦gl_SubgroupInvocationID == 0 ? 0 :» v;",
    },
    "endless-loop": {
        "no step": "int v = 0; for (int k = 0; k < 4; «¦k++») v += a[k]; b[gid] = v;",
        "unsigned down": "int v = 0; for (uint k = 3; k «>=¦>» 0; k--) v += 1; b[gid] = v;",
        "doubling zero": "int v = 0; for (uint k = «0¦1»; k < 64; k *= 2) v += a[k]; b[gid] = v;",
        "steps over": "int v = 0; for (uint k = 0; k != «7¦8»; k += 2) v += 1; b[gid] = v;",
        "other counter": "int v = 0; for (int k = 0; k < 4; k++) for (int j = 0; j < 4; «v¦j»++) v += 1; b[gid] = v;",
        "branches on the other": "int v = 0; for (int k = 0; k < 4; «v¦k»++) if (v % 3 == 1) b[gid] = v;",
        "one lane": "int v = 0; for (uint k = 0; k < 8; k += id «¦+ 1») v += 1; b[gid] = v;",
    },
}

# Each looks like a fault, and is none.
SOUND = {
    "same value": "total = a[0]; barrier(); b[gid] = total;",
    "same flag": "if (id == 0) total = 0; barrier(); if (a[gid] > 0) total = 1; barrier(); b[gid] = total;",
    "same sum": "b[0] = a[0] + a[1];",
    "same across a subgroup": "s[gl_SubgroupID] = subgroupAdd(a[gid]); barrier(); b[gid] = s[0];",
    "value that cancels": "b[0] = a[gid] * 0;",
    "difference that cancels": "int v = a[gid]; b[0] = v - v;",
    "image to write": "layout(binding = 4, r32f) writeonly uniform image2D o; ‖ imageStore(o, ivec2(gid, 0), vec4(1));",
    "scatter": "b[a[gid]] = 1;",
    "uniform exit": "if (n == 0) return; s[id] = 1; barrier(); b[gid] = s[63 - id];",
    "barrier under data": "s[id] = 1; if (n < 1000) barrier(); b[gid] = s[63 - id];",
    "selected away": "int v; int w = mix(v, 1, id < 64); b[gid] = w;",
    "selected away by data": "int v; if (a[gid] > 0) v = 1; if (a[gid] > 0) b[gid] = v;",
    "copied": "int v; s[id] = v; b[gid] = 1;",
    "own cell": "s[id] = a[gid]; s[id] += 1; b[gid] = s[id];",
    "queue": "if (id == 0) total = 0; barrier(); s[atomicAdd(total, 1)] = 1; barrier(); b[gid] = s[id];",
    "ends by data": "int k = 0; while (true) { if (a[k] >= 0 || k > 9) break; k++; } b[gid] = k;",
    "ends by a call": "bool step(inout int k) { return ++k < 9; } ‖ int k = 0; while (step(k)) {} b[gid] = k;",
    "ends by a global": "int p = 0; void step() { p++; } ‖ while (p < 9) step(); b[gid] = p;",
    "ends by a float": "int v = 0; for (float x = 0; x < 9; x += 1) v++; b[gid] = v;",
    "ends by wrapping": "int v = 0; for (uint k = 1; k != 0; k <<= 1) v++; b[gid] = v;",
    "ends by an element": "int k[2] = int[](0, 0); while (k[1] < 9) k[1]++; b[gid] = k[1];",
    "short circuit": "s[id] = 1; barrier(); b[gid] = int(id < 63 && s[id + 1] > 0);",
    "set in a late round": "int v; for (int k = 0; k < 9000; k++) if (k == 4000) v = 1; b[gid] = v;",
    "filled by a long loop": "int v[200]; for (int k = 0; k < 200; k++) v[k] = k; b[gid] = v[id + 60];",
    "two buffers in turn": """for (uint k = 0; k < 50; k++) {
          s[k % 2 * 32 + id % 32] = a[k]; barrier(); b[gid] += s[k % 2 * 32 + 31 - id % 32];
        }""",
    "atomic store": "atomicStore(total, int(id), gl_ScopeWorkgroup, 0, 0); barrier(); b[gid] = total;",
    "unused shift": "int v = a[gid] << id; b[gid] = id < 32 ? v : 0;",
    "fields that fill a word": "uint w; for (int k = 0; k < 4; k++) w = bitfieldInsert(w, a[k], 8 * k, 8); b[gid] = int(w);",
    "ones over an unset word": "int v; b[gid] = v | -1;",
}


def variant(source, is_faulty):
    return re.sub("«(.*?)¦(.*?)»", r"\1" if is_faulty else r"\2", source)


def kernel(source, folder, *passes, has_size=True):
    """The text of a shader. What stands before `‖` goes above `main`."""
    above, _, body = source.rpartition("‖")
    head = _HEAD if has_size else _HEAD.replace("layout(local_size_x = 64) in;", "")
    data = compiled(f"{head}{above}\nvoid main() {{ {body} }}", folder, "comp", "vulkan1.1", ())
    return deserialize(optimised(data, *passes) if passes else data)
