// Counts the digits of keys, and appends the keys that have a marked one. The fault has a bin too few.
#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform P { uint count; uint shift; uint mode; uint marked; } p;
layout(binding = 0) readonly buffer Keys { uint keys[]; };
layout(binding = 1) writeonly buffer Counts { uint counts[]; };
layout(binding = 2) buffer Kept { uint size; uint kept[]; };
#ifdef FAULT
shared uint bins[15];
#else
shared uint bins[16];
#endif
void main() {
    uint t = gl_LocalInvocationID.x;
    if (t < 16) bins[t] = 0; // FOUND
    barrier();
    for (uint i = gl_GlobalInvocationID.x; i < p.count; i += 64 * gl_NumWorkGroups.x) {
        uint digit = keys[i] >> p.shift & 15;
        atomicAdd(bins[digit], 1);
        switch (p.mode) {
        case 7: kept[atomicAdd(size, 1)] = keys[i]; break;
        case 1000: if (digit == p.marked) kept[atomicAdd(size, 1)] = i; break;
        }
    }
    barrier();
    if (t < 16) counts[gl_WorkGroupID.x * 16 + t] = bins[t];
}
