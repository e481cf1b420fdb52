__global__ void blur(const float* in, float* out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
#ifdef CLAMPED
    int below = min(y + 1, height - 1);
#else
    int below = y + 1;
#endif
    float sum = in[y * width + x];
    sum += in[below * width + x];
    out[y * width + x] = sum / 2;
}
