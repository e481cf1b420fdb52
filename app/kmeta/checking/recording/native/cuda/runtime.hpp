// What the files of the runtime share.
#pragma once

#include <cuda_runtime_api.h>

#include "calls.hpp"

namespace kmeta {

// Also keeps an error for cudaGetLastError.
cudaError_t returned(int status);

// Of a kernel's host function, or of its cudaKernel_t. Null for anything else.
Kernel *kernel_of(const void *function);

int launch(const void *function, const Configuration &configuration, void **arguments);
Reply symbol_address(const void *symbol);
int copy(const cudaMemcpy3DParms &parts, const void *stream);

inline Extents extents(dim3 size) { return {size.x, size.y, size.z}; }

inline Direction direction(cudaMemcpyKind kind) {
  return kind == cudaMemcpyDefault ? Direction::any : static_cast<Direction>(kind);
}

} // namespace kmeta
