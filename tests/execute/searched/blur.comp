// A box blur with a radius that the host bounds. The fault has only the working invocations at the barrier.
#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(push_constant) uniform P { ivec2 size; int radius; int pitch; float gain; } p;
layout(binding = 0) readonly buffer Src { float src[]; };
layout(binding = 1) writeonly buffer Dst { float dst[]; };
shared float tile[16][16];
void main() {
    ivec2 t = ivec2(gl_LocalInvocationID.xy), corner = ivec2(gl_WorkGroupID.xy) * 8, at = corner + t;
    if (p.size.x <= 0 || p.size.y <= 0) return;
    for (int y = t.y; y < 16; y += 8)
        for (int x = t.x; x < 16; x += 8) {
            ivec2 from = clamp(corner + ivec2(x, y) - 4, ivec2(0), p.size - 1);
            tile[y][x] = src[from.y * p.pitch + from.x];
        }
#ifdef FAULT
    if (any(greaterThanEqual(at, p.size))) return;
#endif
    barrier(); // FOUND
    if (any(greaterThanEqual(at, p.size))) return;
    float sum = 0.0;
    for (int d = -p.radius; d <= p.radius; d++) sum += tile[t.y + 4][t.x + 4 + d] + tile[t.y + 4 + d][t.x + 4];
    if (p.gain > 2.5) sum = min(sum, src[at.y * p.pitch + at.x]);
    dst[at.y * p.pitch + at.x] = sum * p.gain;
}
