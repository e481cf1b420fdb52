"""From SPIR-V, as OpenCL's kernels and Vulkan's compute shaders have it, to a trace."""
