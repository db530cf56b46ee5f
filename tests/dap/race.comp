#version 450
#extension GL_EXT_debug_printf : enable
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer In { float src[]; };
layout(binding = 1) buffer Out { uint count; float dst[]; } result;
layout(push_constant) uniform P { uint n; vec2 k; } p;
shared float tile[8];

float twice(float x) {
  float y = x * 2.0;
  return y;
}

void main() {
  uint id = gl_LocalInvocationID.x;
  float sum = 0.0;
  for (int i = 0; i < 3; i++) {
    sum += twice(src[id + i]);
  }
  for (int i = 0; i < 2; i++) sum += 1.0;
  vec3 v = vec3(sum); v.y = 3.0;
  tile[id] = sum;
  if (id < 4) {
    float other = tile[7 - id];
    debugPrintfEXT("other %f", other);
    result.dst[gl_GlobalInvocationID.x] = other + v.y + p.k.x;
  }
}
