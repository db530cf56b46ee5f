// A product with a sparse matrix, scattered through a permutation. The fault leaves an empty row's sum unset.
#version 450
layout(local_size_x_id = 0) in;
layout(push_constant) uniform P { int rows; int period; } p;
layout(binding = 0) readonly buffer Starts { int starts[]; };
layout(binding = 1) readonly buffer Columns { int columns[]; };
layout(binding = 2) readonly buffer Entries { float entries[]; };
layout(binding = 3) readonly buffer Order { int order[]; };
layout(binding = 4) readonly buffer X { float x[]; };
layout(binding = 5) writeonly buffer Y { float y[]; };
void main() {
    int row = int(gl_GlobalInvocationID.x);
    if (row >= p.rows) return;
    float sum;
#ifdef FAULT
    if (starts[row] < starts[row + 1])
#endif
    sum = 0.0;
    for (int i = starts[row]; i < starts[row + 1]; i++) sum += entries[i] * x[columns[i] % p.period];
    y[order[row]] = sum; // FOUND
}
