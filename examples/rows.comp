#version 450
// Sums each row of a matrix, with one workgroup to a row. The loop that adds up the parts lacks a barrier.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Matrix { float matrix[]; };
layout(binding = 1) writeonly buffer Sums { float sums[]; };
layout(push_constant) uniform Sizes { uint rows, columns; };
shared float part[64];

void main() {
    uint row = gl_WorkGroupID.x, t = gl_LocalInvocationID.x;
    if (row >= rows) return;
    part[t] = 0;
    for (uint column = t; column < columns; column += 64)
        part[t] += matrix[row * columns + column];
    barrier();
    for (uint step = 32; step > 0; step /= 2)
        if (t < step) part[t] += part[t + step];
    if (t == 0) sums[row] = part[0];
}
