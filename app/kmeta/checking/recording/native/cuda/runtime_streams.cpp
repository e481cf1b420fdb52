// The runtime's streams, events and graphs.
//
// kmeta takes a node for a stream. A call on it sets what the node does, so a graph is built and
// changed with the calls that launch, copy and set.
#include "runtime.hpp"

namespace kmeta {
namespace {

cudaStream_t as_stream(Reply node) { return reinterpret_cast<cudaStream_t>(node.value); }

cudaStream_t as_stream(cudaGraphNode_t node) { return reinterpret_cast<cudaStream_t>(node); }

cudaStream_t node_in(cudaGraphExec_t graph, cudaGraphNode_t original) {
  return as_stream(ask("copy_of_node", {graph, original}));
}

cudaStream_t new_node(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                      std::size_t count) {
  const Reply made = ask("add_node", {graph});
  made.into(node);
  for (std::size_t place = 0; place < count; ++place) tell("add_edge", {after[place], *node});
  return as_stream(made);
}

cudaError_t set(cudaStream_t node, const cudaKernelNodeParams *kernel) {
  if (kernel->extra != nullptr) return returned(ask("lacks", {}, "extra in a kernel node").status);
  return cudaLaunchKernel(kernel->func, kernel->gridDim, kernel->blockDim, kernel->kernelParams,
                          kernel->sharedMemBytes, node);
}

cudaError_t set(cudaStream_t node, const cudaMemsetParams *set) {
  return returned(fill({set->dst, set->pitch}, set->value, set->elementSize,
                       {set->width * set->elementSize, set->height}, node));
}

} // namespace
} // namespace kmeta

using namespace kmeta;

extern "C" {

// ---- Streams and events

cudaError_t cudaStreamCreate(cudaStream_t *stream) { return returned(new_handle().into(stream)); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
  return cudaStreamCreate(stream);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned, int) {
  return cudaStreamCreate(stream);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  Reply{}.into(least);
  return returned(Reply{0, Number(-5).bits}.into(greatest));
}

cudaError_t cudaStreamGetPriority(cudaStream_t, int *priority) {
  return returned(Reply{}.into(priority));
}

cudaError_t cudaStreamGetFlags(cudaStream_t, unsigned *flags) {
  return returned(Reply{}.into(flags));
}

cudaError_t cudaStreamGetDevice(cudaStream_t, int *device) { return cudaGetDevice(device); }

cudaError_t cudaEventCreate(cudaEvent_t *event) { return returned(new_handle().into(event)); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) {
  return cudaEventCreate(event);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  tell("record_event", {event, stream_number(stream)});
  return cudaSuccess;
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  tell("wait_for_event", {event, stream_number(stream)});
  return cudaSuccess;
}

// Not 0, which programs divide by.
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t, cudaEvent_t) {
  *milliseconds = 1;
  return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
  return returned(ask("host_function", {stream_number(stream), function, data}).status);
}

// It cannot be captured, so it runs before this returns.
cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void *data,
                                  unsigned) {
  function(stream, cudaSuccess, data);
  return cudaSuccess;
}

// ---- Capture

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  return returned(ask("begin_capture", {stream_number(stream)}).status);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
  return returned(ask("end_capture", {stream_number(stream)}).into(graph));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status) {
  const bool is_active = ask("captured_graph", {stream_number(stream)}).value != 0;
  *status = is_active ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus *status,
                                     unsigned long long *number, cudaGraph_t *graph,
                                     const cudaGraphNode_t **,
#if CUDART_VERSION >= 13000
                                     const cudaGraphEdgeData **,
#endif
                                     size_t *dependency_count) {
  const Reply captured = ask("captured_graph", {stream_number(stream)});
  captured.into(number);
  captured.into(graph);
  Reply{}.into(dependency_count);
  return cudaStreamIsCapturing(stream, status);
}

// ---- Whole graphs

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned) {
  return returned(ask("new_graph").into(graph));
}

cudaError_t cudaGraphClone(cudaGraph_t *clone, cudaGraph_t graph) {
  return returned(ask("copy_graph", {graph}).into(clone));
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *made, cudaGraph_t graph, unsigned long long) {
  return returned(ask("copy_graph", {graph}).into(made));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *made, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(made, graph, flags);
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t made, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo *result) {
  if (result != nullptr) *result = {};
  return returned(ask("update_graph", {made, graph}).status);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  return returned(ask("launch_graph", {stream_number(stream), graph}).status);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return returned(ask("destroy_graph", {graph}).status);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
  return returned(ask("destroy_graph", {graph}).status);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
  return returned(ask("list_nodes", {graph, nodes, nodes == nullptr ? 0 : *count}).into(count));
}

// ---- Nodes

cudaError_t cudaGraphAddDependencies(cudaGraph_t, const cudaGraphNode_t *from,
                                     const cudaGraphNode_t *to,
#if CUDART_VERSION >= 13000
                                     const cudaGraphEdgeData *,
#endif
                                     size_t count) {
  for (size_t place = 0; place < count; ++place) tell("add_edge", {from[place], to[place]});
  return cudaSuccess;
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                  const cudaGraphNode_t *after, size_t count) {
  new_node(node, graph, after, count);
  return cudaSuccess;
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const cudaKernelNodeParams *kernel) {
  return set(new_node(node, graph, after, count), kernel);
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams *kernel) {
  return set(as_stream(node), kernel);
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                             const cudaKernelNodeParams *kernel) {
  return set(node_in(graph, node), kernel);
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const cudaMemcpy3DParms *parts) {
  return cudaMemcpy3DAsync(parts, new_node(node, graph, after, count));
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *node, cudaGraph_t graph,
                                     const cudaGraphNode_t *after, size_t count, void *to,
                                     const void *from, size_t size, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, size, kind, new_node(node, graph, after, count));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms *parts) {
  return cudaMemcpy3DAsync(parts, node_in(graph, node));
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const cudaMemsetParams *parts) {
  return set(new_node(node, graph, after, count), parts);
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                             const cudaMemsetParams *parts) {
  return set(node_in(graph, node), parts);
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                 const cudaGraphNode_t *after, size_t count,
                                 const cudaHostNodeParams *host) {
  return cudaLaunchHostFunc(new_node(node, graph, after, count), host->fn, host->userData);
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                       const cudaGraphNode_t *after, size_t count,
                                       cudaGraph_t child) {
  return returned(ask("launch_graph", {new_node(node, graph, after, count), child}).status);
}

} // extern "C"
