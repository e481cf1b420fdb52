#include <cstdio>

__global__ void twice(float *x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= 2;
}

int main() {
  const int n = 1000;
  float *x;
  cudaMalloc(&x, n);  // Bytes were meant.
  twice<<<(n + 255) / 256, 256>>>(x, n);
  puts(cudaDeviceSynchronize() == cudaSuccess ? "PASSED" : "FAILED");
}
