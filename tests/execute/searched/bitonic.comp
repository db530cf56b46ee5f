// Sorts each row of up to 64 numbers. The fault synchronizes only the first step of each stage.
#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform P { uint cols; uint is_descending; } p;
layout(binding = 0) buffer Io { float values[]; };
shared float row[64];
void main() {
    uint t = gl_LocalInvocationID.x, base = gl_WorkGroupID.x * p.cols;
    float sign = p.is_descending != 0 ? -1.0 : 1.0;
    row[t] = t < p.cols ? sign * values[base + t] : 3.0e38;
    for (uint k = 2; k <= 64; k *= 2)
        for (uint j = k / 2; j > 0; j /= 2) {
#ifdef FAULT
            if (j == k / 2)
#endif
            barrier();
            uint other = t ^ j;
            if (other > t && row[t] > row[other] == ((t & k) == 0)) { // FOUND
                float kept = row[t];
                row[t] = row[other]; // FOUND
                row[other] = kept; // FOUND
            }
        }
    barrier();
    if (t < p.cols) values[base + t] = sign * row[t];
}
