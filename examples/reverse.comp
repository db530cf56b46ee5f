#version 450
// Doubles eight numbers and reverses them, but lacks a barrier.
// spirv-mlir: run --groups 1 --buffer src=8xf32=iota --buffer dst=8xf32=0

layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer Src { float src[]; };
layout(binding = 1) writeonly buffer Dst { float dst[]; };
shared float tile[8];

void main() {
  uint id = gl_LocalInvocationID.x;
  float doubled = 2.0 * src[id];
  tile[id] = doubled;
  uint mirror = 7 - id;
  dst[id] = tile[mirror];
}
