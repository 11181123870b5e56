/* A CUDA runtime and cuDNN that compute on the CPU, so that tests can make `verify` meet each outcome.
   FAKE says how to misbehave. */
#include <stdlib.h>
#include <string.h>

typedef struct { int n, c, h, w; } Shape;

static int fakes(const char *fault) { return getenv("FAKE") && !strcmp(getenv("FAKE"), fault); }
static int create(Shape **shape) { *shape = calloc(1, sizeof **shape); return 0; }

int cudaRuntimeGetVersion(int *version) { *version = fakes("runtime") ? 12040 : 12060; return 0; }
int cudaDriverGetVersion(int *version) { *version = fakes("no-driver") ? 0 : 13000; return 0; }
int cudaGetDeviceCount(int *count) { *count = fakes("one") ? 1 : 2; return getenv("FAKE") ? atoi(getenv("FAKE")) : 0; }
int cudaDeviceGetAttribute(int *mode, int attribute, int device) { *mode = fakes("prohibited") ? 2 : fakes("exclusive") ? 3 : 0; return attribute != 20; }
static int refusal(void) { return fakes("prohibited") ? 999 : fakes("exclusive") || fakes("busy") ? 46 : 0; }
int cudaSetDevice(int device) { return device == 1 && fakes("second") ? 209 : refusal(); }
int cudaMalloc(void **memory, size_t size) { *memory = malloc(size); return 0; }
int cudaMemcpy(void *to, const void *from, size_t size, int kind) { memcpy(to, from, size); return !kind; }

size_t cudnnGetVersion(void) { if (fakes("abort")) abort(); return fakes("cudnn") ? 91002 : 90500; }
size_t cudnnGetCudartVersion(void) { return fakes("flavour") ? 11080 : 12060; }
const char *cudnnGetErrorString(int status) { return status == 5000 ? "CUDNN_STATUS_EXECUTION_FAILED" : "?"; }
int cudnnCreate(Shape **handle) { return create(handle); }
int cudnnCreateTensorDescriptor(Shape **shape) { return create(shape); }
int cudnnCreateFilterDescriptor(Shape **shape) { return create(shape); }
int cudnnCreateConvolutionDescriptor(Shape **shape) { return create(shape); }
int cudnnSetTensor4dDescriptor(Shape *shape, int format, int type, int n, int c, int h, int w) { *shape = (Shape){n, c, h, w}; return format + type; }
int cudnnSetFilter4dDescriptor(Shape *shape, int type, int format, int k, int c, int h, int w) { *shape = (Shape){k, c, h, w}; return format + type; }
int cudnnSetConvolution2dDescriptor() { return 0; }
int cudnnGetConvolutionForwardWorkspaceSize() { return 0; }

int cudnnConvolutionForward(void *handle, const float *alpha, Shape *xs, const float *x, Shape *ws, const float *w, void *convolution,
                            int algorithm, void *workspace, size_t room, const float *beta, Shape *ys, float *y) {
  if (fakes("too-new")) return 5000;
  for (int k = 0; k < ys->c; k++) for (int i = 0; i < ys->h; i++) for (int j = 0; j < ys->w; j++) {
    float sum = 0;
    for (int c = 0; c < ws->c; c++) for (int r = 0; r < ws->h; r++) for (int s = 0; s < ws->w; s++)
      sum += x[(c * xs->h + i + r) * xs->w + j + s] * w[((k * ws->c + c) * ws->h + r) * ws->w + s];
    float *out = &y[(k * ys->h + i) * ys->w + j];
    *out = *alpha * sum + *beta * *out + (fakes("wrong") && k == 3);
  }
  return 0;
}

/* The driver's own interface. Its kernel is the PTX's, written out in C. */
int cuInit(unsigned flags) { return getenv("FAKE") ? atoi(getenv("FAKE")) : flags; }
int cuDeviceGetCount(int *count) { *count = fakes("one") ? 1 : 2; return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strncpy(name, "NVIDIA H100", size); return 0; }
int cuDeviceGetAttribute(int *mode, int attribute, int device) { return cudaDeviceGetAttribute(mode, attribute, device); }
int cuDevicePrimaryCtxRetain(void **context, int device) { return refusal(); }
int cuDevicePrimaryCtxRelease_v2(int device) { return 0; }
int cuCtxSetCurrent(void *context) { return 0; }
int cuCtxSynchronize(void) { if (fakes("abort")) abort(); return 0; }
int cuModuleLoadDataEx(void **module, const char *ptx) { return fakes("no-jit") ? 221 : strstr(ptx, ".entry squares") ? 0 : 218; }
int cuModuleGetFunction(void **kernel, void *module, const char *name) { return strcmp(name, "squares") ? 500 : 0; }
int cuMemAlloc_v2(void **memory, size_t size) { return cudaMalloc(memory, size); }
int cuMemcpyDtoH_v2(void *to, const void *from, size_t size) { return cudaMemcpy(to, from, size, 2); }
int cuLaunchKernel(void *kernel, unsigned gx, unsigned gy, unsigned gz, unsigned threads, unsigned by, unsigned bz,
                   unsigned shared, void *stream, void **arguments, void **extra) {
  unsigned *out = *(unsigned **)arguments[0], seed = *(unsigned *)arguments[1];
  for (unsigned i = 0; i < threads; i++) out[i] = i * i + seed + (fakes("wrong") && i == 200);
  return 0;
}
