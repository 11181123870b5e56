// Runs a small kernel on every GPU and compares its result with the CPU's.
// One line per GPU: "ok", "prohibited", "taken" by another process, or the CUDA error.
#include <cmath>
#include <cstdio>
#include <cuda_runtime.h>

const int COUNT = 4096;

__host__ __device__ unsigned expected(unsigned index) { return index * index + 7u; }

__global__ void fill(unsigned *values) {
  unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  values[index] = expected(index);
}

static cudaError_t compute(int device, unsigned *values) {
  unsigned *on_gpu = nullptr;
  cudaError_t error = cudaSetDevice(device);
  if (error == cudaSuccess) error = cudaMalloc(&on_gpu, COUNT * sizeof *values);
  if (error != cudaSuccess) return error;
  fill<<<COUNT / 128, 128>>>(on_gpu);
  error = cudaGetLastError();
  if (error == cudaSuccess) error = cudaMemcpy(values, on_gpu, COUNT * sizeof *values, cudaMemcpyDeviceToHost);
  cudaFree(on_gpu);
  return error;
}

int main() {
  int devices = 0;
  cudaError_t error = cudaGetDeviceCount(&devices);
  for (int device = 0; error == cudaSuccess && device < devices; device++) {
    int mode = cudaComputeModeDefault;
    cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, device);
    if (mode == cudaComputeModeProhibited) {
      std::printf("prohibited\n");
      continue;
    }
    unsigned values[COUNT] = {};
    error = compute(device, values);
    if (error == cudaErrorDevicesUnavailable && mode == cudaComputeModeExclusiveProcess) {
      std::printf("taken\n");
      // Otherwise the next GPU's kernel would seem to have failed.
      cudaGetLastError();
      error = cudaSuccess;
      continue;
    }
    for (unsigned index = 0; error == cudaSuccess && index < COUNT; index++) {
      if (values[index] != expected(index)) {
        std::printf("GPU %d gave %u for element %u\n", device, values[index], index);
        return 1;
      }
    }
    if (error == cudaSuccess) std::printf("ok\n");
  }
  if (error != cudaSuccess) std::printf("CUDA error %d\n", static_cast<int>(error));
  return error != cudaSuccess;
}
