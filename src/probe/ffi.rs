//! The few CUDA and cuDNN functions that the probe calls. The lab suite compiles these against the real headers.
#![allow(non_camel_case_types, non_upper_case_globals)]

use std::ffi::{c_char, c_int, c_uint, c_void};

pub const cudaMemcpyHostToDevice: c_int = 1;
pub const cudaMemcpyDeviceToHost: c_int = 2;
pub const cudaDevAttrComputeMode: c_int = 20;
pub const CUDNN_TENSOR_NCHW: c_int = 0;
pub const CUDNN_DATA_FLOAT: c_int = 0;
pub const CUDNN_CROSS_CORRELATION: c_int = 1;
pub const CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM: c_int = 0;

pub type cudaRuntimeGetVersion = unsafe extern "C" fn(*mut c_int) -> c_int;
pub type cudaDriverGetVersion = unsafe extern "C" fn(*mut c_int) -> c_int;
pub type cudaGetDeviceCount = unsafe extern "C" fn(*mut c_int) -> c_int;
pub type cudaDeviceGetAttribute = unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int;
pub type cudaSetDevice = unsafe extern "C" fn(c_int) -> c_int;
pub type cudaMalloc = unsafe extern "C" fn(*mut *mut c_void, usize) -> c_int;
pub type cudaMemcpy = unsafe extern "C" fn(*mut c_void, *const c_void, usize, c_int) -> c_int;

pub type cudnnGetVersion = unsafe extern "C" fn() -> usize;
pub type cudnnGetCudartVersion = unsafe extern "C" fn() -> usize;
pub type cudnnGetErrorString = unsafe extern "C" fn(c_int) -> *const c_char;
pub type cudnnCreate = unsafe extern "C" fn(*mut *mut c_void) -> c_int;
pub type cudnnCreateTensorDescriptor = unsafe extern "C" fn(*mut *mut c_void) -> c_int;
pub type cudnnCreateFilterDescriptor = unsafe extern "C" fn(*mut *mut c_void) -> c_int;
pub type cudnnCreateConvolutionDescriptor = unsafe extern "C" fn(*mut *mut c_void) -> c_int;
pub type cudnnSetTensor4dDescriptor =
    unsafe extern "C" fn(*mut c_void, c_int, c_int, c_int, c_int, c_int, c_int) -> c_int;
pub type cudnnSetFilter4dDescriptor =
    unsafe extern "C" fn(*mut c_void, c_int, c_int, c_int, c_int, c_int, c_int) -> c_int;
pub type cudnnSetConvolution2dDescriptor = unsafe extern "C" fn(
    *mut c_void,
    c_int,
    c_int,
    c_int,
    c_int,
    c_int,
    c_int,
    c_int,
    c_int,
) -> c_int;
pub type cudnnGetConvolutionForwardWorkspaceSize = unsafe extern "C" fn(
    *mut c_void,
    *mut c_void,
    *mut c_void,
    *mut c_void,
    *mut c_void,
    c_int,
    *mut usize,
) -> c_int;
pub type cudnnConvolutionForward = unsafe extern "C" fn(
    *mut c_void,
    *const c_void,
    *mut c_void,
    *const c_void,
    *mut c_void,
    *const c_void,
    *mut c_void,
    c_int,
    *mut c_void,
    usize,
    *const c_void,
    *mut c_void,
    *mut c_void,
) -> c_int;

pub const CU_DEVICE_ATTRIBUTE_COMPUTE_MODE: c_int = 20;
pub const CU_COMPUTEMODE_PROHIBITED: c_int = 2;
pub const CU_COMPUTEMODE_EXCLUSIVE_PROCESS: c_int = 3;

// Every driver since 470 has these exact names. `cuCtxCreate` is avoided: its arguments differ between CUDA 12 and 13.
pub type cuInit = unsafe extern "C" fn(c_uint) -> c_int;
pub type cuDeviceGetCount = unsafe extern "C" fn(*mut c_int) -> c_int;
pub type cuDeviceGet = unsafe extern "C" fn(*mut c_int, c_int) -> c_int;
pub type cuDeviceGetName = unsafe extern "C" fn(*mut c_char, c_int, c_int) -> c_int;
pub type cuDeviceGetAttribute = unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int;
pub type cuDevicePrimaryCtxRetain = unsafe extern "C" fn(*mut *mut c_void, c_int) -> c_int;
pub type cuDevicePrimaryCtxRelease_v2 = unsafe extern "C" fn(c_int) -> c_int;
pub type cuCtxSetCurrent = unsafe extern "C" fn(*mut c_void) -> c_int;
pub type cuCtxSynchronize = unsafe extern "C" fn() -> c_int;
pub type cuModuleLoadDataEx = unsafe extern "C" fn(
    *mut *mut c_void,
    *const c_void,
    c_uint,
    *mut c_int,
    *mut *mut c_void,
) -> c_int;
pub type cuModuleGetFunction =
    unsafe extern "C" fn(*mut *mut c_void, *mut c_void, *const c_char) -> c_int;
pub type cuMemAlloc_v2 = unsafe extern "C" fn(*mut u64, usize) -> c_int;
pub type cuMemcpyDtoH_v2 = unsafe extern "C" fn(*mut c_void, u64, usize) -> c_int;
pub type cuLaunchKernel = unsafe extern "C" fn(
    *mut c_void,
    c_uint,
    c_uint,
    c_uint,
    c_uint,
    c_uint,
    c_uint,
    c_uint,
    *mut c_void,
    *mut *mut c_void,
    *mut *mut c_void,
) -> c_int;

pub type ncclCommInitAll = unsafe extern "C" fn(*mut *mut c_void, c_int, *const c_int) -> c_int;
pub type ncclCommDestroy = unsafe extern "C" fn(*mut c_void) -> c_int;
