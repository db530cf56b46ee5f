#version 450
// Transposes a square matrix the plain way: it reads along rows and writes down columns.
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) writeonly buffer Result { float result[]; };
layout(push_constant) uniform Sizes { uint n; };

void main() {
    uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y;
    if (x < n && y < n)
        result[x * n + y] = source[y * n + x];
}
