// A tiled product whose sizes are in a uniform buffer. The fault leaves the edge of a tile unset.
#version 450
layout(local_size_x_id = 0, local_size_y_id = 0) in;
layout(constant_id = 0) const uint TILE = 8;
layout(constant_id = 1) const bool HAS_BIAS = false;
layout(binding = 0) uniform Sizes { uvec3 mnk; uint lda; uint ldb; uint ldc; } u;
layout(binding = 1) readonly buffer A { float a[]; };
layout(binding = 2) readonly buffer B { float b[]; };
layout(binding = 3) readonly buffer Bias { float bias[]; };
layout(binding = 4) writeonly buffer C { float c[]; };
shared float left[TILE * TILE], right[TILE * TILE];
void main() {
    uvec2 t = gl_LocalInvocationID.xy, at = gl_GlobalInvocationID.xy;
    float sum = 0.0;
    for (uint k = 0; k < u.mnk.z; k += TILE) {
        left[t.y * TILE + t.x] = at.y < u.mnk.x && k + t.x < u.mnk.z ? a[at.y * u.lda + k + t.x] : 0.0;
#ifdef FAULT
        if (k + t.y < u.mnk.z)
#endif
        right[t.y * TILE + t.x] = at.x < u.mnk.y && k + t.y < u.mnk.z ? b[(k + t.y) * u.ldb + at.x] : 0.0;
        barrier();
        for (uint i = 0; i < TILE; i++) sum += left[t.y * TILE + i] * right[i * TILE + t.x]; // FOUND
        barrier();
    }
    if (at.y >= u.mnk.x || at.x >= u.mnk.y) return;
    if (HAS_BIAS) sum += bias[at.x];
    c[at.y * u.ldc + at.x] = sum;
}
