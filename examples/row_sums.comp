#version 450
// Sums each row of a matrix, 64 columns at a time. A barrier is missing between two rounds.
layout(local_size_x = 64) in;
layout(push_constant) uniform Sizes { uint cols; uint step; };
layout(binding = 0) readonly buffer Matrix { float matrix[]; };
layout(binding = 1) writeonly buffer Sums { float sums[]; };
shared float tile[64];

void main() {
    uint id = gl_LocalInvocationID.x, row = gl_WorkGroupID.x;
    float sum = 0.0;
    for (uint start = 0; start < cols; start += 64) {
        tile[id] = start + id < cols ? matrix[row * cols + start + id] : 0.0;
        barrier();
        for (uint n = 0; id == 0 && n < 64; n++)
            sum += tile[n];
    }
    if (id == 0)
        sums[row * step] = sum;
}
