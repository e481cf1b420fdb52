// Makes one faulty launch, and then ends in the way that its argument names.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

__global__ void clear(int *x) { x[threadIdx.x] = 0; }

int *launch(int count, int threads) {
  int *x;
  cudaMalloc(&x, count * sizeof(int));
  clear<<<1, threads>>>(x);
  return x;
}

void hang() {
  printf("waiting as %d\n", getpid());
  fflush(stdout);
  for (;;) pause();
}

int main(int, char **argv) {
  const std::string way = argv[1];
  if (way == "nothing") return 0;
  if (way == "forks") {
    for (int child = 1; child <= 3; child++) {
      if (fork() == 0) return launch(32, 31 + child) == nullptr;
    }
    while (wait(nullptr) > 0) continue;
    return 0;
  }
  if (way == "threads") {
    std::vector<std::thread> threads;
    for (int size = 1; size <= 8; size++) {
      threads.emplace_back([size] {
        for (int again = 0; again < 50; again++) cudaFree(launch(size, size));
      });
    }
    for (auto &thread : threads) thread.join();
    return 0;
  }
  if (way == "fails") {
    launch(32, 32);
    printf("FAILED with %s\n", getenv("PYTORCH_NO_CUDA_MEMORY_CACHING"));
    return 7;
  }
  if (way == "after_main") return atexit([] { launch(32, 33); });
  int *x = launch(32, 33);
  if (way == "crashes") return *x;
  if (way == "hangs") hang();
  if (way == "leaves_a_daemon") {
    int ready[2];
    if (pipe(ready) != 0) return 1;
    if (fork() == 0) {
      setsid();
      printf("waiting as %d\n", getpid());
      fflush(stdout);
      close(ready[1]);
      for (;;) pause();
    }
    close(ready[1]);
    return read(ready[0], &x, 1);
  }
}
