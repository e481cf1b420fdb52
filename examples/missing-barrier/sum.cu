// Each block adds up 256 numbers.
__global__ void sum(const float* x, float* sums) {
    __shared__ float part[256];
    int t = threadIdx.x;
    part[t] = x[blockIdx.x * 256 + t];
#if BARRIERS >= 1
    __syncthreads();
#endif
    for (int half = 128; half > 0; half /= 2) {
        if (t < half) {
            part[t] += part[t + half];
#if BARRIERS == 2
            __syncthreads();
#endif
        }
#if BARRIERS == 3
        __syncthreads();
#endif
    }
    if (t == 0) sums[blockIdx.x] = part[0];
}
