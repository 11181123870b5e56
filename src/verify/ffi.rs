//! The few CUDA and cuDNN functions that the probe calls. The lab suite compiles these against the real headers.
#![allow(non_camel_case_types, non_upper_case_globals)]

use std::ffi::{c_char, c_int, c_void};

pub const cudaMemcpyHostToDevice: c_int = 1;
pub const cudaMemcpyDeviceToHost: c_int = 2;
pub const CUDNN_TENSOR_NCHW: c_int = 0;
pub const CUDNN_DATA_FLOAT: c_int = 0;
pub const CUDNN_CROSS_CORRELATION: c_int = 1;
pub const CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM: c_int = 0;

pub type cudaRuntimeGetVersion = unsafe extern "C" fn(*mut c_int) -> c_int;
pub type cudaDriverGetVersion = unsafe extern "C" fn(*mut c_int) -> c_int;
pub type cudaGetDeviceCount = unsafe extern "C" fn(*mut c_int) -> c_int;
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
