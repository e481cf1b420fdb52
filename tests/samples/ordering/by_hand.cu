// Ways in which threads wait for each other, or fail to. Each takes 1,024 integers twice.
#define KERNEL(name) extern "C" __global__ void name(int* x, int* y)
#define T ((int)threadIdx.x)
#define I ((int)(blockIdx.x * 128 + threadIdx.x))
#define ALL 0xffffffffu
#define PTX(text) asm volatile(text ::: "memory")
#define SHARED(p) ((unsigned)__cvta_generic_to_shared(p))
#define COPY(to, from) \
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(SHARED(to)), "l"(from) : "memory")

// ---- Locks and flags

KERNEL(spin_lock) {
    if (T) return;
    while (atomicCAS(x, 0, 1)) {}
    __threadfence();
    y[0] += 1;
    __threadfence();
    atomicExch(x, 0);
}
KERNEL(lock_through_a_shuffle) {
    if (T >= 32) return;
    for (int held = 1; held;) {
        if (T == 0) held = atomicCAS(x, 0, 1);
        held = __shfl_sync(ALL, held, 0);
    }
    __threadfence();
    y[T] += 1;
    __threadfence();
    __syncwarp();
    if (T == 0) atomicExch(x, 0);
}
KERNEL(flag_through_a_vote) {
    if (I == 0) y[0] = 7, __threadfence(), atomicExch(x, 1);
    if (blockIdx.x == 0) return;
    while (__any_sync(ALL, atomicAdd(x, 0) == 0)) {}
    __threadfence();
    y[I] = y[0];
}
KERNEL(flag_past_the_cache) {
    if (I == 0) y[0] = 7, __threadfence(), __stcg(x, 1);
    if (blockIdx.x == 0) return;
    do __threadfence();
    while (__ldcv(x) == 0);
    __threadfence();
    y[I] = y[0];
}
__device__ __noinline__ int peek(int* flag) { return atomicAdd(flag, 0); }
KERNEL(flag_in_a_function) {
    if (I == 0) y[0] = 7, __threadfence(), atomicExch(x, 1);
    if (blockIdx.x == 0) return;
    while (!peek(x)) {}
    __threadfence();
    y[I] = y[0];
}
KERNEL(last_block) {
    __shared__ int ticket;
    y[I] = T;
    __threadfence();
    __syncthreads();
    if (T == 0) ticket = atomicAdd(x, 1);
    __syncthreads();
    if (ticket == gridDim.x - 1) y[256 + T] = y[T] + y[128 + T];
}
KERNEL(write_that_a_flag_holds_back) {
    __shared__ int line[128];
    if (T == 0) y[I] = line[32], __threadfence_block(), atomicExch(&x[blockIdx.x], 1);
    if (T != 32) return;
    for (int tries = 0; tries < 4; tries++)
        if (atomicAdd(&x[blockIdx.x], 0)) break;
    line[T] = T;
}
KERNEL(counter_that_orders_nothing) {
    x[I + 1] = atomicAdd(x, 1);
    y[0] += T;
}

// ---- Scopes

KERNEL(block_atomic_in_its_block) { atomicAdd_block(&y[blockIdx.x], x[I]); }
KERNEL(block_atomic_across_blocks) { atomicAdd_block(y, x[I]); }
extern "C" __global__ void __cluster_dims__(2) cluster_atomic(int* x, int* y) {
    asm volatile("red.relaxed.cluster.global.add.s32 [%0], 1;" ::"l"(__cvta_generic_to_global(y)));
}
extern "C" __global__ void __cluster_dims__(2) mbarrier_of_another_block(int* x, int* y) {
    __shared__ unsigned long long gate;
    unsigned far, open = 0;
    if (T) return;
    if (blockIdx.x == 0) {
        y[0] = 7;
        asm volatile("mapa.shared::cluster.u32 %0, %1, 1;" : "=r"(far) : "r"(SHARED(&gate)));
        asm volatile("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(far) : "memory");
        return;
    }
    while (!open)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p; }"
                     : "=r"(open) : "r"(SHARED(&gate)) : "memory");
    y[1] = y[0];
}

// ---- Named barriers

KERNEL(halves_apart) {
    __shared__ int line[128];
    line[T] = x[I];
    asm volatile("bar.sync %0, 64;" ::"r"(1 + T / 64) : "memory");
    y[I] = line[T ^ 63];
}
KERNEL(halves_take_turns) {
    __shared__ int line[64];
    if (T < 64) line[T] = 0;
    __syncthreads();
    if (T >= 64) PTX("bar.sync 1, 128;");
    for (int k = 0; k < 4; k++) y[k * 256 + I] = line[T % 64] += x[k * 256 + I];
    if (T < 64) PTX("bar.sync 1, 128;");
}
KERNEL(specialised_warps) {
    __shared__ int line[64];
    if (T < 64) {
        for (int k = 0; k < 4; k++) {
            line[T] = x[k * 256 + I];
            PTX("bar.sync 1;");
            PTX("bar.sync 2;");
        }
    } else {
        for (int k = 0; k < 4; k++) {
            PTX("bar.sync 1;");
            y[k * 256 + I] = line[127 - T];
            PTX("bar.sync 2;");
        }
    }
}
KERNEL(named_barrier_splits_a_warp) {
    if (T < 16) x[I] = 1, ({ PTX("bar.sync 1, 128;"); });
    else ({ PTX("bar.sync  1, 128;"); }), y[I] = 2;
}
KERNEL(index_stored_after_arriving) {
    __shared__ int index;
    if (T < 32) {
        PTX("bar.arrive 1, 128;");
        if (T == 0) index = blockIdx.x;
    } else {
        PTX("bar.sync 1, 128;");
        y[I] = x[index];
    }
}

// ---- Warps

KERNEL(half_a_warp_syncs) {
    __shared__ int line[128];
    if (T % 32 < 16) __syncwarp();
    __syncthreads();
    line[T] = x[I];
    y[I] = line[T ^ 16];
}
KERNEL(warp_syncs_in_both_arms) {
    __shared__ int line[128];
    if (T % 2) line[T] = x[I], __syncwarp(), y[I] = line[T - 1];
    else line[T] = 0, __syncwarp();
}
KERNEL(copy_within_a_tile) {
    __shared__ int line[128];
    COPY(&line[T], &x[I]);
    PTX("cp.async.wait_all;");
    __syncwarp(0xffffu << (T & 16));
    y[I] = line[T ^ 1];
}
KERNEL(volatile_integers) {
    __shared__ int line[128];
    volatile int* live = line;
    line[T] = x[I];
    __syncthreads();
    if (T < 16) live[T] += live[T + 16], live[T] += live[T + 8], y[I] = live[T];
}

// ---- Calls, loops and returns

__device__ __noinline__ int reversed(int* line, int value) {
    line[T] = value;
    __syncthreads();
    return line[127 - T];
}
KERNEL(barrier_in_a_function) {
    __shared__ int line[128];
    int value = reversed(line, x[I]);
    __syncthreads();
    y[I] = reversed(line, value);
}
KERNEL(function_called_twice) {
    __shared__ int line[128];
    y[I] = reversed(line, reversed(line, x[I]));
}
KERNEL(function_called_by_some) {
    __shared__ int line[128];
    line[T] = 0;
    __syncthreads();
    y[I] = 1 + (T < 64 ? reversed(line, x[I]) : 0);
}
KERNEL(loop_on_loaded_values) {
    __shared__ int line[128];
    line[T] = 0;
    while (x[I]-- > 0) __syncthreads();
    __syncthreads();
    y[I] = line[127 - T];
}
KERNEL(loop_on_a_vote) {
    __shared__ int line[128];
    line[T] = x[I];
    while (__syncthreads_or(line[T] > 0)) line[T] -= 3;
    y[I] = line[127 - T];
}
KERNEL(return_with_the_same_store) {
    __shared__ int line[128];
    int* to = y + I;
    if (T >= 100) { *to = x[I]; return; }
    line[T] = x[I];
    __syncthreads();
    *to = line[T ^ 1];
}
__device__ inline int guarded(int* line, int* x) {
    if (blockIdx.x) return 0;
    return reversed(line, x[I]);
}
KERNEL(return_by_block) {
    __shared__ int line[128];
    y[I] = guarded(line, x);
}
KERNEL(early_return) {
    __shared__ int line[128];
    if (T >= 100) return;
    line[T] = x[I];
    __syncthreads();
    y[I] = line[T ^ 1];
}
KERNEL(missing_barrier) {
    __shared__ int line[128];
    line[T] = x[I];
    y[I] = line[127 - T];
}

// ---- Values that pass through shared memory

__device__ __noinline__ void put(int* to, int value) { *(volatile int*)to = value; }
__device__ __noinline__ void put_twice(int* to, int value) { put(to, value), put(to, value + 5000); }
KERNEL(index_stored_twice) {
    __shared__ int index;
    if (T == 0) put_twice(&index, 3);
    __syncthreads();
    y[I] = x[index];
}
KERNEL(index_under_another_name) {
    extern __shared__ int first[], second[];
    first[T] = T;
    __syncthreads();
    int before = second[T];
    __syncthreads();
    first[T] = T + 5000;
    __syncthreads();
    y[I] = x[second[T] - before];
}
KERNEL(filled_by_an_unknown_pointer) {
    __shared__ int line[128];
    line[0] = 0;
    __syncthreads();
    *(int*)((size_t)&line[T] ^ (size_t)x[I]) = T;
    __syncthreads();
    y[I] = line[127 - T];
}
