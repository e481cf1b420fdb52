#version 310 es
// Averages each element with the one to its right, four elements to an invocation.
layout(local_size_x = 1, local_size_y = 1) in;
layout(std140, binding = 0) uniform Params { uint src_stride_y; uint dst_stride_y; uint width; };
layout(std430, binding = 0) readonly buffer Src { float src[]; };
layout(std430, binding = 1) writeonly buffer Dst { float dst[]; };

void main() {
    uint x = gl_GlobalInvocationID.x * 4u, y = gl_GlobalInvocationID.y;
    uint from = y * src_stride_y / 4u + x, to = y * dst_stride_y / 4u + x;
    for (uint i = 0u; i < 4u; i++) {
        float mean = (src[from + i] + src[from + i + 1u]) / 2.0;
#ifdef GUARDED
        if (x + i < width)
#endif
        dst[to + i] = mean;
    }
}
