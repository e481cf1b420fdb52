#version 450
// Each invocation scales TILE elements.
layout(local_size_x = 4) in;
layout(constant_id = 0) const uint TILE = 1;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
layout(push_constant) uniform Push { float a; uint n; };

void main() {
    uint first = gl_GlobalInvocationID.x * TILE;
    for (uint i = first; i < min(first + TILE, n); i++) y[i] = a * x[i];
}
