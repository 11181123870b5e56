//! The child process that loads NVIDIA's libraries, since they may abort or hang. It prints one `Report` a line.
#![expect(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;

use libloading::Library;
use serde::{Deserialize, Serialize};

use super::ffi;
use crate::base::host::Host;

pub const COMMAND: &str = "internal-probe";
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
    Convolution(Result<(), Fault>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Fault {
    Cuda(i32),
    NoDriver,
    Cudnn(String),
    WrongResult,
}

/// Calls a function of `$library` by the name of its declaration in `ffi`.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr),*)) => {{
        // SAFETY: `ffi` has this symbol's type, and every pointer passed is to live memory of the size stated.
        unsafe { $library.get::<ffi::$name>(stringify!($name).as_bytes()).map_err(|error| Fault::Cudnn(error.to_string()))?($($argument),*) }
    }};
}

pub fn main(cuda_major: u32, cudnn_major: Option<u32>) {
    if let Err(Fault::Cudnn(cause)) = probe(cuda_major, cudnn_major) {
        print(&Report::Unloadable { cause });
    }
}

fn probe(cuda_major: u32, cudnn_major: Option<u32>) -> Result<(), Fault> {
    let runtime = open(&if cuda_major == 11 {
        "libcudart.so.11.0".into()
    } else {
        format!("libcudart.so.{cuda_major}")
    })?;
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
    for (cudnn, device) in cudnn
        .iter()
        .flat_map(|cudnn| (0..devices.clone().unwrap_or(0)).map(move |device| (cudnn, device)))
    {
        print(&Report::Convolution(convolve(
            &runtime,
            cudnn,
            device as c_int,
        )));
    }
    // Unloading them while their threads run can crash; the process is about to end anyway.
    std::mem::forget((runtime, cudnn));
    Ok(())
}

fn print(report: &Report) {
    println!("{}", serde_json::json!(report));
}

fn open(name: &str) -> Result<Library, Fault> {
    // SAFETY: loading runs the library's initialisers, which is why this is a process of its own.
    unsafe { Library::new(name) }.map_err(|error| Fault::Cudnn(error.to_string()))
}

fn loaded_path(name: &str) -> String {
    let maps = Host::default().read("/proc/self/maps").unwrap_or_default();
    maps.lines()
        .filter_map(|line| Some(&line[line.find('/')?..]))
        .find(|path| path.contains(name))
        .unwrap_or(name)
        .into()
}

fn cuda(status: c_int) -> Result<(), Fault> {
    if status == 0 {
        Ok(())
    } else {
        Err(Fault::Cuda(status))
    }
}

fn count_devices(runtime: &Library) -> Result<usize, Fault> {
    let (mut driver, mut count) = (0, 0);
    // With no driver at all, CUDA's error says that the driver is too old.
    if call!(runtime, cudaDriverGetVersion(&mut driver)) == 0 && driver == 0 {
        return Err(Fault::NoDriver);
    }
    cuda(call!(runtime, cudaGetDeviceCount(&mut count)))?;
    Ok(count.unsigned_abs() as usize)
}

fn convolve(runtime: &Library, cudnn: &Library, device: c_int) -> Result<(), Fault> {
    let ok = |status: c_int| {
        let name = if status == 0 {
            return Ok(());
        } else {
            call!(cudnn, cudnnGetErrorString(status))
        };
        // SAFETY: cuDNN returns a static string for any status.
        Err(Fault::Cudnn(
            unsafe { CStr::from_ptr(name) }
                .to_string_lossy()
                .into_owned(),
        ))
    };
    let upload = |values: &[f32]| {
        let mut on_gpu: *mut c_void = null_mut();
        cuda(call!(runtime, cudaMalloc(&mut on_gpu, size_of_val(values))))?;
        cuda(call!(
            runtime,
            cudaMemcpy(
                on_gpu,
                values.as_ptr().cast(),
                size_of_val(values),
                ffi::cudaMemcpyHostToDevice
            )
        ))
        .map(|()| on_gpu)
    };
    // Small whole numbers are exact in every precision that a GPU may pick.
    let pattern = |count: usize, period: usize| {
        (0..count)
            .map(|index| (index % period) as f32 - 2.0)
            .collect::<Vec<f32>>()
    };
    let (image, weights) = (
        pattern(CHANNELS * SIDE * SIDE, 7),
        pattern(FILTERS * CHANNELS * KERNEL * KERNEL, 5),
    );
    let mut result = vec![-1000.0f32; FILTERS * OUTPUT_SIDE * OUTPUT_SIDE];
    let [side, kernel, channels, filters, output_side] =
        [SIDE, KERNEL, CHANNELS, FILTERS, OUTPUT_SIDE].map(|size| size as c_int);
    let (layout, float, algorithm) = (
        ffi::CUDNN_TENSOR_NCHW,
        ffi::CUDNN_DATA_FLOAT,
        ffi::CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
    );

    cuda(call!(runtime, cudaSetDevice(device)))?;
    let (x, w, y) = (upload(&image)?, upload(&weights)?, upload(&result)?);
    let [
        mut handle,
        mut x_shape,
        mut w_shape,
        mut y_shape,
        mut convolution,
    ] = [null_mut(); 5];
    ok(call!(cudnn, cudnnCreate(&mut handle)))?;
    ok(call!(cudnn, cudnnCreateTensorDescriptor(&mut x_shape)))?;
    ok(call!(
        cudnn,
        cudnnSetTensor4dDescriptor(x_shape, layout, float, 1, channels, side, side)
    ))?;
    ok(call!(cudnn, cudnnCreateTensorDescriptor(&mut y_shape)))?;
    ok(call!(
        cudnn,
        cudnnSetTensor4dDescriptor(y_shape, layout, float, 1, filters, output_side, output_side)
    ))?;
    ok(call!(cudnn, cudnnCreateFilterDescriptor(&mut w_shape)))?;
    ok(call!(
        cudnn,
        cudnnSetFilter4dDescriptor(w_shape, float, layout, filters, channels, kernel, kernel)
    ))?;
    ok(call!(
        cudnn,
        cudnnCreateConvolutionDescriptor(&mut convolution)
    ))?;
    ok(call!(
        cudnn,
        cudnnSetConvolution2dDescriptor(
            convolution,
            0,
            0,
            1,
            1,
            1,
            1,
            ffi::CUDNN_CROSS_CORRELATION,
            float
        )
    ))?;
    let mut room = 0;
    ok(call!(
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
    ))?;
    let workspace = upload(&vec![0.0; room / size_of::<f32>() + 1])?;
    let (alpha, beta) = (1.0f32, 0.0f32);
    ok(call!(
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
    ))?;
    cuda(call!(
        runtime,
        cudaMemcpy(
            result.as_mut_ptr().cast(),
            y,
            size_of_val(result.as_slice()),
            ffi::cudaMemcpyDeviceToHost
        )
    ))?;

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

fn on_cpu(image: &[f32], weights: &[f32], index: usize) -> f32 {
    let (filter, row, column) = (
        index / OUTPUT_SIDE.pow(2),
        index / OUTPUT_SIDE % OUTPUT_SIDE,
        index % OUTPUT_SIDE,
    );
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
