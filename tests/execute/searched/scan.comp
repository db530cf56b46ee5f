// An inclusive prefix sum of each row, by subgroups. The fault leaves out the barrier that ends a round.
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 128) in;
layout(push_constant) uniform P { uint cols; uint stride; } p;
layout(binding = 0) buffer Io { float values[]; };
shared float totals[128];
void main() {
    uint t = gl_LocalInvocationIndex, base = gl_WorkGroupID.x * p.stride;
    float carry = 0.0;
    for (uint start = 0; start < p.cols; start += 128) {
        float sum = subgroupInclusiveAdd(start + t < p.cols ? values[base + start + t] : 0.0);
        if (gl_SubgroupInvocationID == gl_SubgroupSize - 1) totals[gl_SubgroupID] = sum; // FOUND
        barrier();
        for (uint s = 0; s < gl_NumSubgroups; s++) {
            if (s == gl_SubgroupID) sum += carry;
            carry += totals[s];
        }
        if (start + t < p.cols) values[base + start + t] = sum;
#ifndef FAULT
        barrier();
#endif
    }
}
