// Usage: scenarios NAME EXTRA. With EXTRA 0 each scenario is safe, and with 1 it has one fault.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>

#define EXPECT(condition) if (!(condition)) { printf("failed at line %d\n", __LINE__); exit(3); }
#define OK(call) EXPECT((call) == cudaSuccess)

constexpr int N = 64;
int extra;

struct View { char tag; float *data; int count; };
__device__ float *device_pointer;
__constant__ View constant_view;
__constant__ int shifts[2] = {0, 1};
__device__ int device_shift;
__managed__ int managed_count = N;
__managed__ float managed_data[N];

__global__ void fill(float *out, int n) { if (threadIdx.x < n) out[threadIdx.x] = 1; }
__global__ void fill_view(View view) { if (threadIdx.x < view.count) view.data[threadIdx.x] = 1; }
__global__ void fill_views(const View *view) { if (threadIdx.x < view->count) view->data[threadIdx.x] = 1; }
__global__ void fill_rows(float **rows) { rows[blockIdx.x][threadIdx.x] = blockIdx.x; }
__global__ void fill_device_pointer() { device_pointer[threadIdx.x] = 1; }
__global__ void fill_constant_view() { if (threadIdx.x < constant_view.count) constant_view.data[threadIdx.x] = 1; }
__global__ void fill_shifted(float *out, int which) { out[threadIdx.x + shifts[which]] = 1; }
__global__ void fill_device_shifted(float *out) { out[threadIdx.x + device_shift] = 1; }
__global__ void fill_managed() { if (threadIdx.x < managed_count) managed_data[threadIdx.x] = 1; }
__global__ void fill_if_given(float *out, int is_given) { if (is_given) out[threadIdx.x] = 1; }
__global__ void fill_before(float *end) { end[-1 - (int)threadIdx.x] = 1; }
__global__ void fill_scaled(float *out, float scale) { out[(int)(threadIdx.x * scale)] = 1; }
__global__ void halve(float *out) { out[threadIdx.x] /= 2; }
__global__ void compact(int *out, int *taken, int first) { out[atomicAdd(taken, 1)] = first + threadIdx.x; }
__global__ void last_wins(int *out, int step) { atomicExch(out, threadIdx.x == 7 ? step * N : 0); }
__global__ void bump(int *at, int step) { at[threadIdx.x] += step; }
__global__ void fill_address(unsigned long long address) { ((float *)address)[threadIdx.x] = 1; }
__global__ void set_shift(int shift) { device_shift = shift; }
__global__ void set_pointer(float **rows, float *row) { rows[0] = row; }
__global__ void iota(int *out, int first) { out[threadIdx.x] = first + threadIdx.x; }
__global__ void iota_rows(int **rows, int first) { rows[0][threadIdx.x] = first + threadIdx.x; }
__global__ void iota4(int4 *out, int first) { int i = first + 4 * threadIdx.x; out[threadIdx.x] = {i, i + 1, i + 2, i + 3}; }
__global__ void count(int *bins, const int *keys) { atomicAdd(&bins[keys[threadIdx.x]], 1); }
__global__ void quantize(int *out, const float *in) { out[threadIdx.x] = sinf(in[threadIdx.x]) * 100; }
__global__ void gather(float *out, const float *in, const int *at) { out[threadIdx.x] = in[at[threadIdx.x]]; }
__global__ void fold(float *out, int width) { out[threadIdx.x % width] = threadIdx.x; }
__global__ void sample(float *out, cudaTextureObject_t texture) { out[threadIdx.x] = tex1Dfetch<float>(texture, threadIdx.x); }
__global__ void excused(float *out) {
  out[threadIdx.x] = 1; // kmeta: accept out_of_bounds the allocation is padded
}

template <class T = float> T *on_device(int count = N) {
  T *made;
  OK(cudaMalloc(&made, count * sizeof(T)));
  return made;
}

template <class T> T *uploaded(const T *values, int count) {
  T *made = on_device<T>(count);
  OK(cudaMemcpy(made, values, count * sizeof(T), cudaMemcpyHostToDevice));
  return made;
}

int *numbered(int *at, int first) {
  for (int i = 0; i < N; ++i) at[i] = first + i;
  return at;
}

void gather_by(const int *at) { gather<<<1, N>>>(on_device(), on_device(), at); }

cudaStream_t new_stream() {
  cudaStream_t stream;
  OK(cudaStreamCreate(&stream));
  return stream;
}

cudaGraphExec_t captured(cudaStream_t stream) {
  cudaGraph_t graph;
  cudaGraphExec_t made;
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&made, graph));
  OK(cudaGraphDestroy(graph));
  return made;
}

#define SCENARIO(name) if (!strcmp(argv[1], #name))

int main(int, char **argv) {
  extra = atoi(argv[2]);
  static int host[2 * N * N];
  float *out = on_device();
  int *at = on_device<int>();
  cudaStream_t stream = new_stream(), other = new_stream();

  SCENARIO(plain) fill<<<1, 2 * N, 0, stream>>>(out, N + extra);
  SCENARIO(fork_and_join) {
    cudaEvent_t event;
    cudaEventCreate(&event);
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    cudaEventRecord(event, stream);
    cudaStreamWaitEvent(other, event);
    OK(cudaMemcpyAsync(at, uploaded(numbered(host, extra), N), 4 * N, cudaMemcpyDefault, other));
    cudaEventRecord(event, other);
    cudaStreamWaitEvent(stream, event);
    gather<<<1, N, 0, stream>>>(out, on_device(), at);
    cudaGraphExec_t graph = captured(stream);
    cudaMemset(at, 1, 4 * N);
    OK(cudaGraphLaunch(graph, stream));
  }
  SCENARIO(updated_node) {
    int n = N + 1;
    void *arguments[] = {&out, &n};
    cudaKernelNodeParams kernel = {(void *)fill, 1, 2 * N, 0, arguments};
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t made;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
    OK(cudaGraphInstantiate(&made, graph));
    n = N;
    if (extra) { OK(cudaGraphKernelNodeSetParams(node, &kernel)); }
    else OK(cudaGraphExecKernelNodeSetParams(made, node, &kernel));
    OK(cudaGraphLaunch(made, stream));
  }
  SCENARIO(graph_allocation) {
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&out, 4 * N, stream));
    fill<<<1, N, 0, stream>>>(out, N);
    OK(cudaFreeAsync(out, stream));
    cudaGraphExec_t graph = captured(stream);
    for (int i = 0; i < 2; ++i) OK(cudaGraphLaunch(graph, stream));
    if (extra) fill<<<1, N, 0, stream>>>(out, N);
  }
  SCENARIO(per_thread_capture) {
    OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    fill<<<1, 2 * N, 0, cudaStreamPerThread>>>(out, N + 1);
    cudaGraphExec_t graph = captured(cudaStreamPerThread);
    fill<<<1, N>>>(out, N);
    if (extra) OK(cudaGraphLaunch(graph, 0));
  }
  View view = {'v', out, N + extra};
  SCENARIO(struct_by_value) fill_view<<<1, 2 * N>>>(view);
  SCENARIO(struct_on_device) fill_views<<<1, 2 * N>>>(uploaded(&view, 1));
  SCENARIO(struct_in_constant) {
    OK(cudaMemcpyToSymbol(constant_view, &view, sizeof view));
    fill_constant_view<<<1, 2 * N>>>();
  }
  SCENARIO(table) {
    float *rows[] = {out, on_device(N - extra)};
    fill_rows<<<2, N>>>(uploaded(rows, 2));
  }
  SCENARIO(table_with_freed_row) {
    float *rows[] = {out, on_device()}, **table = uploaded(rows, 2);
    fill_rows<<<2, N>>>(table);
    cudaFree(rows[1]);
    fill_rows<<<1 + extra, N>>>(table);
  }
  SCENARIO(table_with_host_row) {
    float *rows[] = {out, (float *)malloc(4 * N)};
    fill_rows<<<1 + extra, N>>>(uploaded(rows, 2));
  }
  SCENARIO(table_with_null_row) {
    float *rows[] = {out, nullptr};
    fill_rows<<<1 + extra, N>>>(uploaded(rows, 2));
  }
  SCENARIO(table_with_one_row_twice) {
    float *rows[] = {out, extra ? out : on_device()};
    fill_rows<<<2, N>>>(uploaded(rows, 2));
  }
  SCENARIO(table_changed_by_kernel) {
    float **table = uploaded(&out, 1);
    set_pointer<<<1, 1>>>(table, on_device(N - extra));
    fill_rows<<<1, N>>>(table);
  }
  SCENARIO(written_through_table) {
    at = uploaded(numbered(host, 0), N);
    iota_rows<<<1, N>>>(uploaded(&at, 1), extra);
    gather_by(at);
  }
  SCENARIO(pointer_in_variable) {
    OK(cudaMemcpyToSymbol(device_pointer, &out, sizeof out));
    fill_device_pointer<<<1, N + extra>>>();
  }
  SCENARIO(initialiser) fill_shifted<<<1, N>>>(out, extra);
  SCENARIO(constant_changed_by_host) {
    OK(cudaMemcpyToSymbol(shifts, &extra, 4));
    fill_shifted<<<1, N>>>(out, 0);
  }
  SCENARIO(constant_made_up) {
    quantize<<<1, N>>>(at, out);
    OK(cudaMemcpyToSymbol(shifts, at, 4, 0, cudaMemcpyDeviceToDevice));
    fill_shifted<<<1, N>>>(out, 0);
  }
  SCENARIO(variable_changed_through_address) {
    OK(cudaGetSymbolAddress((void **)&at, device_shift));
    iota<<<1, 1>>>(at, extra);
    fill_device_shifted<<<1, N>>>(out);
  }
  SCENARIO(address_as_integer) fill_address<<<1, N>>>((unsigned long long)(out + extra));
  SCENARIO(compaction) {
    int *taken = uploaded(host, 1);
    cudaMemset(at, 0, 4 * N);
    compact<<<1, N>>>(at, taken, extra);
    gather_by(at);
  }
  SCENARIO(exchange) {
    cudaMemset(at, 0, 4 * N);
    last_wins<<<1, N>>>(at, extra);
    gather_by(at);
  }
  SCENARIO(changed_in_place) {
    at = uploaded(numbered(host, 0), N);
    gather_by(at);
    bump<<<1, N>>>(at, extra);
    gather_by(at);
  }
  SCENARIO(managed_output) {
    OK(cudaMallocManaged(&at, 4 * N));
    iota<<<1, N>>>(at, 1 + extra);
    cudaDeviceSynchronize();
    fill<<<1, 2 * N>>>(out, at[N - 1]);
  }
  SCENARIO(managed_made_up_size) {
    OK(cudaMallocManaged(&at, 4 * N));
    quantize<<<1, N>>>(at, out);
    cudaDeviceSynchronize();
    fill<<<1, 2 * N>>>(out, at[0]);
  }
  SCENARIO(partly_overwritten) {
    iota<<<1, N>>>(at, 1);
    OK(cudaMemset(at + N - 1 - extra, 0, 4));
    gather_by(at);
  }
  SCENARIO(variable_changed_by_host) {
    fill_device_shifted<<<1, N>>>(out);
    OK(cudaMemcpyToSymbol(device_shift, &extra, 4));
    fill_device_shifted<<<1, N>>>(out);
  }
  SCENARIO(variable_changed_by_kernel) {
    set_shift<<<1, 1>>>(extra);
    fill_device_shifted<<<1, N>>>(out);
  }
  SCENARIO(managed_variable) {
    EXPECT(managed_count == N);
    fill_managed<<<1, 2 * N>>>();
    managed_count += extra;
    fill_managed<<<1, 2 * N>>>();
  }
  bool is_on_host = false;
  SCENARIO(pinned) is_on_host = !cudaMallocHost(&at, 4 * N);
  SCENARIO(managed) is_on_host = !cudaMallocManaged(&at, 4 * N);
  SCENARIO(registered) is_on_host = !cudaHostRegister(at = host, 4 * N, 0);
  if (is_on_host) {
    gather_by(numbered(at, 0));
    gather_by(numbered(at, extra));
    numbered(at, 0);
  }
  SCENARIO(end_of_registered) {
    OK(cudaHostRegister(host, 4 * N, 0));
    fill_before<<<1, N + extra>>>((float *)host + N);
  }
  SCENARIO(null_pointer) fill_if_given<<<1, N>>>(nullptr, extra);
  SCENARIO(host_pointer) fill_if_given<<<1, N>>>((float *)host, extra);
  SCENARIO(reset) {
    fill<<<1, N>>>(out, N);
    cudaDeviceReset();
    fill_if_given<<<1, N>>>(out, extra);
  }
  SCENARIO(variable_after_reset) {
    int back = -1;
    OK(cudaMemcpyToSymbol(device_shift, &back, 4));
    cudaDeviceReset();
    fill_device_shifted<<<1, N + extra>>>(on_device());
  }
  SCENARIO(iota) { iota<<<1, N>>>(at, extra); gather_by(at); }
  SCENARIO(vector_stores) { iota4<<<1, N / 4>>>((int4 *)at, extra); gather_by(at); }
  SCENARIO(histogram) {
    host[0] = 1 - extra;
    cudaMemset(at, 0, 4 * N);
    count<<<1, N>>>(at, uploaded(host, N));
    gather_by(at);
  }
  SCENARIO(read_back) {
    iota<<<1, N>>>(at, 1 + extra);
    OK(cudaMemcpy(host, at, 4 * N, cudaMemcpyDeviceToHost));
    fill<<<1, 2 * N>>>(out, host[N - 1]);
  }
  SCENARIO(made_up_size) {
    quantize<<<1, N>>>(at, out);
    OK(cudaMemcpy(host, at, 4, cudaMemcpyDeviceToHost));
    fill<<<1, 2 * N>>>(out, host[0] + N + extra);
  }
  SCENARIO(made_up_index) {
    cudaMemset(at, 0, 4 * N);
    quantize<<<1, N>>>(at, out);
    gather_by(at);
  }
  SCENARIO(made_up_floats) {
    float results[N];
    halve<<<1, N>>>(out);
    OK(cudaMemcpy(results, out, 4 * N, cudaMemcpyDeviceToHost));
    fill<<<1, 2 * N>>>(out, results[0] + N + extra);
  }
  SCENARIO(float_in_address) for (int i = 0; i <= extra; ++i) fill_scaled<<<1, N>>>(out, 1 + i);
  SCENARIO(race) fold<<<1, N>>>(out, N - extra);
  SCENARIO(texture) {
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {on_device(), cudaCreateChannelDesc<float>(), 4 * N};
    cudaTextureDesc description = {};
    cudaTextureObject_t texture;
    OK(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
    sample<<<1, N>>>(out, texture);
  }
  SCENARIO(copy_2d) {
    int *wide = on_device<int>(2 * N);
    for (int i = 0; i < N; ++i) host[i / 8 * 10 + i % 8] = i;
    OK(cudaMemcpy2D(wide, 64, host, 40, 32, 8, cudaMemcpyHostToDevice));
    OK(cudaMemcpy2D(at, 32, wide, 64, 32, 8, cudaMemcpyDeviceToDevice));
    OK(cudaMemcpy(host, at, 4 * N, cudaMemcpyDeviceToHost));
    for (int i = 0; i < N; ++i) EXPECT(host[i] == i);
    gather_by(at);
    EXPECT(cudaMemcpy2D(wide + 8 + extra, 64, host, 40, 32, 8, cudaMemcpyDefault) == extra);
  }
  SCENARIO(copy_3d) {
    cudaMemcpy3DParms parts = {};
    OK(cudaMalloc3D(&parts.dstPtr, {16, 4, 4}));
    EXPECT(parts.dstPtr.pitch == 512);
    parts.srcPtr = {host, 16, 16, 4};
    parts.extent = {16, 4, 3};
    parts.dstPos.z = 1 + extra;
    parts.kind = cudaMemcpyHostToDevice;
    fill<<<1, N>>>(out, N);
    EXPECT(cudaMemcpy3D(&parts) == extra);
  }
  SCENARIO(calls) {
    float *pinned, *managed;
    OK(cudaMallocHost(&pinned, 4 * N));
    OK(cudaMallocManaged(&managed, 4 * N));
    fill<<<1, N>>>(out, N);
    OK(cudaMemcpy(out, at, 8, cudaMemcpyHostToDevice));
    OK(cudaMemcpy(pinned, out, 8, cudaMemcpyDeviceToDevice));
    OK(cudaMemcpy(out, host, 8, cudaMemcpyHostToHost));
    OK(cudaMemcpy(0, host, 0, cudaMemcpyHostToDevice));
    OK(cudaMemset(pinned, 0, 8));
    OK(cudaMemset2D(out, 64, 0, 64, 4));
    OK(cudaMemset3D({out, 16, 16, 4}, 0, {8, 4, 4}));
    OK(cudaFree(0));
    OK(cudaFree(at));
    if (!extra) return 0;
    EXPECT(cudaMemcpy(host, out, 8, cudaMemcpyHostToDevice) == 1); // host_pointer
    EXPECT(cudaMemcpy(0, host, 4, cudaMemcpyHostToDevice) == 1); // host_pointer
    EXPECT(cudaMemset(host, 0, 8) == 1); // host_pointer
    EXPECT(cudaMemcpy(host, at, 4, cudaMemcpyDeviceToHost) == 1); // use_after_free
    EXPECT(cudaMemset(out, 0, 4 * N + 1) == 1); // copy_out_of_bounds
    EXPECT(cudaMemset2D(out, 64, 0, 1, 5) == 1); // copy_out_of_bounds
    EXPECT(cudaMemset3D({out, 16, 16, 4}, 0, {8, 4, 5}) == 1); // copy_out_of_bounds
    EXPECT(cudaMemcpy2D(out, 10, host, 20, 20, 2, cudaMemcpyHostToDevice) == 12); // copy_out_of_bounds
    EXPECT(cudaMemcpyToSymbol(shifts, host, 9) == 1); // copy_out_of_bounds
    EXPECT(cudaFree(out + 2) == 1); // bad_free
    EXPECT(cudaFree(host) == 1); // bad_free
    EXPECT(cudaFree(pinned) == 1); // bad_free
    EXPECT(cudaFree(at) == 1); // bad_free
    EXPECT(cudaFreeHost(out) == 1); // bad_free
    EXPECT(cudaFreeHost(managed) == 1); // bad_free
    EXPECT(cudaHostUnregister(host) == 713); // bad_free
  }
  SCENARIO(lacking) {
    cudaIpcMemHandle_t handle;
    fill<<<1, N>>>(out, N);
    cudaIpcGetMemHandle(&handle, out);
  }
  SCENARIO(many) for (int n = 1; n <= 5; ++n) fill<<<1, 2 * N>>>(out, n < 5 ? n : N + extra);
  SCENARIO(excused) excused<<<1, N + extra>>>(out);
  SCENARIO(device) {
    cudaDeviceProp device;
    OK(cudaGetDeviceProperties(&device, 0));
    printf("sm_%d%d x %d\n", device.major, device.minor, device.multiProcessorCount);
    fill<<<1, N>>>(out, N);
  }
}
