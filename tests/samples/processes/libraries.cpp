// For a host compiler alone. It gathers by indices, after the library call that its argument names.
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime.h>
#include <curand.h>

#include <cstdio>
#include <string>

static const char *PTX = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry gather(.param .u64 index, .param .u64 table) {
  .reg .b32 %i, %v;
  .reg .b64 %a, %b;
  ld.param.u64 %a, [index];
  ld.param.u64 %b, [table];
  mov.u32 %i, %tid.x;
  mad.wide.u32 %a, %i, 4, %a;
  ld.global.u32 %i, [%a];
  mad.wide.u32 %b, %i, 4, %b;
  ld.global.u32 %v, [%b];
  ret;
}
)";

int main(int, char **argv) {
  const std::string call = argv[1];
  unsigned *index, host[4] = {0, 1, 2, 4};
  float *table, one = 1, dot = 5;
  cudaDeviceProp properties;
  cublasHandle_t blas = nullptr;
  curandGenerator_t generator = nullptr;
  CUmodule module;
  CUfunction gather;
  if (cudaGetDeviceProperties(&properties, 0) || cudaMalloc(&index, sizeof host) ||
      cudaMalloc(&table, 4 * sizeof(float)) ||
      cudaMemcpy(index, host, sizeof host, cudaMemcpyHostToDevice) || cublasCreate(&blas) ||
      curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT) ||
      cuModuleLoadData(&module, PTX) || cuModuleGetFunction(&gather, module, "gather") || !blas)
    return 2;
  printf("%s %d %d %d\n", properties.name, properties.multiProcessorCount, properties.clockRate,
         CUDART_VERSION / 1000);
  float *as_floats = reinterpret_cast<float *>(index);
  int status = 0;
  if (call == "reads") status = cublasSaxpy(blas, 4, &one, as_floats, 1, table, 1);
  if (call == "writes") {
    status = cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, table, 2, table, 2, &one,
                         as_floats, 2);
  }
  if (call == "generates") status = curandGenerate(generator, index, 4);
  if (call == "returns") status = cublasSdot(blas, 4, table, 1, table, 1, &dot);
  void *arguments[] = {&index, &table};
  return status + cuLaunchKernel(gather, 1, 1, 1, 4, 1, 1, 0, nullptr, arguments, nullptr);
}
