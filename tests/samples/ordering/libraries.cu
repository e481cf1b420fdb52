// Correct kernels on NVIDIA's libraries, and some that misuse them. Each takes 1,024 integers twice.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <mma.h>
namespace cg = cooperative_groups;
#define KERNEL(name) extern "C" __global__ void name(int* x, int* y)
#define T ((int)threadIdx.x)
#define I ((int)(blockIdx.x * 128 + threadIdx.x))

KERNEL(block_reduce) {
    using Reduce = cub::BlockReduce<int, 128>;
    __shared__ Reduce::TempStorage scratch;
    int sum = Reduce(scratch).Sum(x[I]);
    if (T == 0) y[blockIdx.x] = sum;
}
KERNEL(block_reduce_raking) {
    using Reduce = cub::BlockReduce<int, 128, cub::BLOCK_REDUCE_RAKING>;
    __shared__ Reduce::TempStorage scratch;
    int sum = Reduce(scratch).Sum(x[I]);
    if (T == 0) y[blockIdx.x] = sum;
}
KERNEL(block_reduce_twice_with_no_barrier) {
    using Reduce = cub::BlockReduce<int, 128>;
    __shared__ Reduce::TempStorage scratch;
    int sum = Reduce(scratch).Sum(x[I]);
    sum += Reduce(scratch).Sum(x[I + 256]);
    if (T == 0) y[blockIdx.x] = sum;
}
KERNEL(block_scan) {
    using Scan = cub::BlockScan<int, 128>;
    __shared__ Scan::TempStorage scratch;
    Scan(scratch).ExclusiveSum(x[I], y[I]);
}
KERNEL(block_scan_by_warps) {
    using Scan = cub::BlockScan<int, 128, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Scan::TempStorage scratch;
    Scan(scratch).InclusiveSum(x[I], y[I]);
}
KERNEL(block_load) {
    using Load = cub::BlockLoad<int, 128, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    __shared__ Load::TempStorage scratch;
    int items[4];
    Load(scratch).Load(x + blockIdx.x * 512, items);
    y[I] = items[0] * items[1] + items[2] * items[3];
}
KERNEL(block_radix_sort) {
    using Sort = cub::BlockRadixSort<int, 128, 2>;
    __shared__ Sort::TempStorage scratch;
    int keys[2] = {x[2 * I], x[2 * I + 1]};
    Sort(scratch).Sort(keys);
    y[2 * I] = keys[0], y[2 * I + 1] = keys[1];
}
KERNEL(warp_reduce_in_memory) {
    using Reduce = cub::WarpReduce<int, 24>;
    __shared__ Reduce::TempStorage scratch[4];
    if (T % 32 >= 24) return;
    int sum = Reduce(scratch[T / 32]).Sum(x[I]);
    if (T % 32 == 0) y[I] = sum;
}
KERNEL(tiles_of_8) {
    __shared__ int line[128];
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    line[T] = cg::reduce(tile, x[I], cg::plus<int>()) + T;
    tile.sync();
    y[I] = line[T ^ 7];
}
KERNEL(tiles_of_64) {
    __shared__ int line[128];
    auto tile = cg::tiled_partition<64>(cg::this_thread_block());
    line[T] = x[I];
    tile.sync();
    y[I] = line[T ^ 63];
}
KERNEL(coalesced_group) {
    __shared__ int line[128];
    if (T % 4 < 2) {
        auto active = cg::coalesced_threads();
        line[T] = x[I];
        active.sync();
        y[I] = line[T ^ 1];
    }
}
KERNEL(grid_sync) {
    x[I] = T;
    cg::this_grid().sync();
    y[I] = x[255 - I];
}
extern "C" __global__ void __cluster_dims__(2) cluster_sync(int* x, int* y) {
    __shared__ int line[128];
    auto cluster = cg::this_cluster();
    line[T] = x[I] = T;
    cluster.sync();
    y[I] = cluster.map_shared_rank(line, cluster.block_rank() ^ 1)[T] + x[255 - I];
    cluster.sync();
}
KERNEL(barrier_object) {
    __shared__ int line[128];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> gate;
    if (T == 0) init(&gate, 128);
    __syncthreads();
    line[T] = x[I];
    gate.arrive_and_wait();
    y[I] = line[127 - T];
}
KERNEL(copy_with_barrier_object) {
    __shared__ int line[128];
    __shared__ cuda::barrier<cuda::thread_scope_block> gate;
    if (T == 0) init(&gate, 128);
    __syncthreads();
    cuda::memcpy_async(&line[T], &x[I], sizeof(int), gate);
    gate.arrive_and_wait();
    y[I] = line[127 - T];
}
KERNEL(copy_by_group) {
    __shared__ alignas(16) int line[128];
    auto block = cg::this_thread_block();
    cg::memcpy_async(block, line, x + blockIdx.x * 128, sizeof line);
    cg::wait(block);
    y[I] = line[127 - T];
}
KERNEL(thread_pipeline) {
    __shared__ int stages[2][128];
    auto pipe = cuda::make_pipeline();
    int sum = 0;
    for (int k = 0; k <= 4; k++) {
        pipe.producer_acquire();
        if (k < 4) cuda::memcpy_async(&stages[k % 2][T], &x[k * 256 + I], sizeof(int), pipe);
        pipe.producer_commit();
        if (k == 0) continue;
        cuda::pipeline_consumer_wait_prior<1>(pipe);
        __syncthreads();
        sum += stages[(k - 1) % 2][127 - T];
        __syncthreads();
        pipe.consumer_release();
    }
    y[I] = sum;
}
KERNEL(block_pipeline) {
    __shared__ int line[128];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 1> state;
    auto block = cg::this_thread_block();
    auto pipe = cuda::make_pipeline(block, &state);
    pipe.producer_acquire();
    cuda::memcpy_async(block, line, x + blockIdx.x * 128, sizeof line, pipe);
    pipe.producer_commit();
    pipe.consumer_wait();
    y[I] = line[127 - T];
    pipe.consumer_release();
}
KERNEL(atomic_flag) {
    cuda::atomic_ref<int, cuda::thread_scope_device> flag(x[0]);
    if (I == 0) y[0] = 7, flag.store(1, cuda::memory_order_release);
    if (I == 128) {
        while (!flag.load(cuda::memory_order_acquire)) {}
        y[1] = y[0];
    }
}
template <bool has_barrier> __device__ void tensor_cores(int* x, int* y) {
    using namespace nvcuda::wmma;
    __shared__ alignas(32) half tile[256];
    __shared__ alignas(32) float sums[4][256];
    tile[T] = x[I], tile[T + 128] = x[I + 256];
    if (has_barrier) __syncthreads();
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    fill_fragment(c, 0);
    load_matrix_sync(a, tile, 16), load_matrix_sync(b, tile, 16);
    mma_sync(c, a, b, c);
    store_matrix_sync(sums[T / 32], c, 16, mem_row_major);
    __syncwarp();
    y[I] = sums[T / 32][T];
}
KERNEL(wmma) { tensor_cores<true>(x, y); }
KERNEL(wmma_with_no_barrier) { tensor_cores<false>(x, y); }
