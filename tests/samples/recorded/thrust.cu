// Safe calls of Thrust and CUB. With an argument, the transform's output is one element short.
#include <cstdio>
#include <cub/device/device_reduce.cuh>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

int main(int argc, char **) {
  constexpr int n = 1000;
  thrust::device_vector<int> keys(n), negated(n - (argc > 1));
  thrust::sequence(keys.begin(), keys.end());
  thrust::transform(keys.begin(), keys.end(), negated.begin(), cuda::std::negate<int>());
  if (argc > 1) return 0;
  thrust::inclusive_scan(keys.begin(), keys.end(), keys.begin());
  thrust::sort(negated.begin(), negated.end());
  size_t bytes = 0;
  cub::DeviceReduce::Max(nullptr, bytes, keys.data().get(), negated.data().get(), n);
  thrust::device_vector<char> scratch(bytes);
  cub::DeviceReduce::Max(scratch.data().get(), bytes, keys.data().get(), negated.data().get(), n);
  printf("the sum is %d\n", thrust::reduce(keys.begin(), keys.end()));
}
