//! The probe of a toolkit: which runtime and cuDNN load, and a convolution on each GPU.
#![expect(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;

use libloading::Library;
use serde::{Deserialize, Serialize};

use super::compute_mode::run_in_mode;
use super::library::{call, cuda, loaded_path, open};
use super::{Fault, Ran, ffi, print};

pub const COMMAND: &str = "internal-probe";
const LAYOUT: c_int = ffi::CUDNN_TENSOR_NCHW;
const FLOAT: c_int = ffi::CUDNN_DATA_FLOAT;
const SIDE: usize = 8;
const KERNEL: usize = 3;
const CHANNELS: usize = 2;
const FILTERS: usize = 4;
const OUTPUT_SIDE: usize = SIDE - KERNEL + 1;

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    Runtime {
        path: String,
        version: Option<u32>,
    },
    Cudnn {
        path: String,
        version: usize,
        built_for: usize,
    },
    Unloadable {
        cause: String,
    },
    Devices(Result<usize, Fault>),
    Convolution(Result<Ran, Fault>),
}

/// `call!` for a function of cuDNN that returns a status.
macro_rules! call_cudnn {
    ($cudnn:expr, $name:ident($($argument:expr),*)) => {
        cudnn_status($cudnn, call!($cudnn, $name($($argument),*)))
    };
}

pub fn main(cuda_major: u32, cudnn_major: Option<u32>) {
    if let Err(Fault::Unloadable(cause) | Fault::NoFunction(cause)) = probe(cuda_major, cudnn_major)
    {
        print(&Report::Unloadable { cause });
    }
}

pub fn library_name(cuda_major: u32) -> String {
    if cuda_major == 11 {
        "libcudart.so.11.0".into()
    } else {
        format!("libcudart.so.{cuda_major}")
    }
}

fn probe(cuda_major: u32, cudnn_major: Option<u32>) -> Result<(), Fault> {
    let runtime = open(&library_name(cuda_major))?;
    let mut version = 0;
    let has_version = call!(runtime, cudaRuntimeGetVersion(&mut version)) == 0;
    print(&Report::Runtime {
        path: loaded_path("libcudart.so"),
        version: has_version.then_some(version.unsigned_abs()),
    });
    let cudnn = cudnn_major
        .map(|major| open(&format!("libcudnn.so.{major}")))
        .transpose()?;
    if let Some(cudnn) = &cudnn {
        print(&Report::Cudnn {
            path: loaded_path("libcudnn.so"),
            version: call!(cudnn, cudnnGetVersion()),
            built_for: call!(cudnn, cudnnGetCudartVersion()),
        });
    }
    let devices = count_devices(&runtime);
    print(&Report::Devices(devices.clone()));
    if let Some(cudnn) = &cudnn {
        for device in 0..devices.unwrap_or(0) {
            let result = run_on(&runtime, cudnn, device as c_int);
            print(&Report::Convolution(result));
        }
    }
    // Unloading them while their threads run can crash; the process is about to end anyway.
    std::mem::forget((runtime, cudnn));
    Ok(())
}

fn count_devices(runtime: &Library) -> Result<usize, Fault> {
    let mut driver = 0;
    let mut count = 0;
    // With no driver at all, CUDA's error says that the driver is too old.
    if call!(runtime, cudaDriverGetVersion(&mut driver)) == 0 && driver == 0 {
        return Err(Fault::NoDriver);
    }
    cuda(call!(runtime, cudaGetDeviceCount(&mut count)))?;
    Ok(count.unsigned_abs() as usize)
}

fn run_on(runtime: &Library, cudnn: &Library, device: c_int) -> Result<Ran, Fault> {
    let mut mode = 0;
    cuda(call!(
        runtime,
        cudaDeviceGetAttribute(&mut mode, ffi::cudaDevAttrComputeMode, device)
    ))?;
    run_in_mode(mode, || convolve(runtime, cudnn, device))
}

/// Runs one small convolution on `device`, and compares it with the CPU's.
fn convolve(runtime: &Library, cudnn: &Library, device: c_int) -> Result<(), Fault> {
    let image = pattern(CHANNELS * SIDE * SIDE, 7);
    let weights = pattern(FILTERS * CHANNELS * KERNEL * KERNEL, 5);
    cuda(call!(runtime, cudaSetDevice(device)))?;
    let result = on_gpu(runtime, cudnn, &image, &weights)?;
    let is_right = result
        .iter()
        .enumerate()
        .all(|(index, value)| (value - on_cpu(&image, &weights, index)).abs() < 1e-3);
    if is_right {
        Ok(())
    } else {
        Err(Fault::WrongResult)
    }
}

/// Small whole numbers, which are exact in every precision that a GPU may pick.
fn pattern(count: usize, period: usize) -> Vec<f32> {
    (0..count)
        .map(|index| (index % period) as f32 - 2.0)
        .collect()
}

fn on_gpu(
    runtime: &Library,
    cudnn: &Library,
    image: &[f32],
    weights: &[f32],
) -> Result<Vec<f32>, Fault> {
    let mut result = vec![-1000.0f32; FILTERS * OUTPUT_SIDE * OUTPUT_SIDE];
    let x = upload(runtime, image)?;
    let w = upload(runtime, weights)?;
    let y = upload(runtime, &result)?;

    let mut handle = null_mut();
    call_cudnn!(cudnn, cudnnCreate(&mut handle))?;
    let x_shape = tensor_shape(cudnn, CHANNELS as c_int, SIDE as c_int)?;
    let y_shape = tensor_shape(cudnn, FILTERS as c_int, OUTPUT_SIDE as c_int)?;
    let w_shape = filter_shape(cudnn)?;
    let convolution = plain_convolution(cudnn)?;
    let algorithm = ffi::CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;

    let mut room = 0;
    call_cudnn!(
        cudnn,
        cudnnGetConvolutionForwardWorkspaceSize(
            handle,
            x_shape,
            w_shape,
            convolution,
            y_shape,
            algorithm,
            &mut room
        )
    )?;
    let workspace = upload(runtime, &vec![0.0; room / size_of::<f32>() + 1])?;
    let alpha = 1.0f32;
    let beta = 0.0f32;
    call_cudnn!(
        cudnn,
        cudnnConvolutionForward(
            handle,
            (&raw const alpha).cast(),
            x_shape,
            x,
            w_shape,
            w,
            convolution,
            algorithm,
            workspace,
            room,
            (&raw const beta).cast(),
            y_shape,
            y
        )
    )?;
    download(runtime, y, &mut result)?;
    Ok(result)
}

fn tensor_shape(cudnn: &Library, channels: c_int, side: c_int) -> Result<*mut c_void, Fault> {
    let mut shape = null_mut();
    call_cudnn!(cudnn, cudnnCreateTensorDescriptor(&mut shape))?;
    call_cudnn!(
        cudnn,
        cudnnSetTensor4dDescriptor(shape, LAYOUT, FLOAT, 1, channels, side, side)
    )?;
    Ok(shape)
}

fn filter_shape(cudnn: &Library) -> Result<*mut c_void, Fault> {
    let [filters, channels, side] = [FILTERS, CHANNELS, KERNEL].map(|size| size as c_int);
    let mut shape = null_mut();
    call_cudnn!(cudnn, cudnnCreateFilterDescriptor(&mut shape))?;
    call_cudnn!(
        cudnn,
        cudnnSetFilter4dDescriptor(shape, FLOAT, LAYOUT, filters, channels, side, side)
    )?;
    Ok(shape)
}

/// No padding, and a stride and dilation of one.
fn plain_convolution(cudnn: &Library) -> Result<*mut c_void, Fault> {
    let mode = ffi::CUDNN_CROSS_CORRELATION;
    let mut convolution = null_mut();
    call_cudnn!(cudnn, cudnnCreateConvolutionDescriptor(&mut convolution))?;
    call_cudnn!(
        cudnn,
        cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, mode, FLOAT)
    )?;
    Ok(convolution)
}

fn upload(runtime: &Library, values: &[f32]) -> Result<*mut c_void, Fault> {
    let size = size_of_val(values);
    let direction = ffi::cudaMemcpyHostToDevice;
    let mut on_gpu: *mut c_void = null_mut();
    cuda(call!(runtime, cudaMalloc(&mut on_gpu, size)))?;
    cuda(call!(
        runtime,
        cudaMemcpy(on_gpu, values.as_ptr().cast(), size, direction)
    ))?;
    Ok(on_gpu)
}

fn download(runtime: &Library, on_gpu: *mut c_void, values: &mut [f32]) -> Result<(), Fault> {
    let size = size_of_val(values);
    let direction = ffi::cudaMemcpyDeviceToHost;
    cuda(call!(
        runtime,
        cudaMemcpy(values.as_mut_ptr().cast(), on_gpu, size, direction)
    ))
}

fn cudnn_status(cudnn: &Library, status: c_int) -> Result<(), Fault> {
    if status == 0 {
        return Ok(());
    }
    let name = call!(cudnn, cudnnGetErrorString(status));
    // SAFETY: cuDNN returns a static string for any status.
    let name = unsafe { CStr::from_ptr(name) };
    Err(Fault::Cudnn(name.to_string_lossy().into_owned()))
}

fn on_cpu(image: &[f32], weights: &[f32], index: usize) -> f32 {
    let filter = index / OUTPUT_SIDE.pow(2);
    let row = index / OUTPUT_SIDE % OUTPUT_SIDE;
    let column = index % OUTPUT_SIDE;
    let taps = CHANNELS * KERNEL * KERNEL;
    let pixel = |tap: usize| {
        image[(tap / KERNEL.pow(2) * SIDE + row + tap / KERNEL % KERNEL) * SIDE
            + column
            + tap % KERNEL]
    };
    (0..taps)
        .map(|tap| pixel(tap) * weights[filter * taps + tap])
        .sum()
}
