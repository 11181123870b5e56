//! The probe of the driver alone: it starts CUDA, and runs a small kernel on each GPU. It needs only `libcuda.so.1`.
#![expect(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;

use libloading::Library;
use serde::{Deserialize, Serialize};

use super::compute_mode::run_in_mode;
use super::library::{call, cuda, open};
use super::{Fault, Ran, ffi, print};

/// Only starts CUDA.
pub const START: &str = "internal-probe-start";
pub const KERNEL: &str = "internal-probe-kernel";

const PTX: &str = concat!(include_str!("../../assets/check.ptx"), "\0");
const THREADS: u32 = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Report {
    Started(Result<(), Fault>),
    Devices(Result<usize, Fault>),
    Kernel {
        gpu: String,
        result: Result<Ran, Fault>,
    },
}

pub fn start() {
    print(&Report::Started(started().map(std::mem::forget)));
}

pub fn run_kernels() {
    let driver = match started() {
        Ok(driver) => driver,
        Err(fault) => return print(&Report::Started(Err(fault))),
    };
    let count = count_devices(&driver);
    print(&Report::Devices(count.clone()));
    for index in 0..count.unwrap_or(0) as c_int {
        let gpu = name(&driver, index).unwrap_or_default();
        let result = run_on(&driver, index);
        print(&Report::Kernel { gpu, result });
    }
    // Unloading it while its threads run can crash; the process is about to end anyway.
    std::mem::forget(driver);
}

fn started() -> Result<Library, Fault> {
    let driver = open("libcuda.so.1")?;
    cuda(call!(driver, cuInit(0)))?;
    Ok(driver)
}

fn count_devices(driver: &Library) -> Result<usize, Fault> {
    let mut count = 0;
    cuda(call!(driver, cuDeviceGetCount(&mut count)))?;
    Ok(count.unsigned_abs() as usize)
}

fn device(driver: &Library, index: c_int) -> Result<c_int, Fault> {
    let mut device = 0;
    cuda(call!(driver, cuDeviceGet(&mut device, index)))?;
    Ok(device)
}

fn name(driver: &Library, index: c_int) -> Result<String, Fault> {
    let device = device(driver, index)?;
    let mut name = [0u8; 128];
    cuda(call!(
        driver,
        cuDeviceGetName(name.as_mut_ptr().cast(), 127, device)
    ))?;
    let name = CStr::from_bytes_until_nul(&name)
        .unwrap_or_default()
        .to_string_lossy();
    Ok(name.trim_start_matches("NVIDIA ").into())
}

fn run_on(driver: &Library, index: c_int) -> Result<Ran, Fault> {
    let device = device(driver, index)?;
    let mut mode = 0;
    cuda(call!(
        driver,
        cuDeviceGetAttribute(&mut mode, ffi::CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, device)
    ))?;
    run_in_mode(mode, || compute(driver, device))
}

fn compute(driver: &Library, device: c_int) -> Result<(), Fault> {
    let mut context = null_mut();
    cuda(call!(
        driver,
        cuDevicePrimaryCtxRetain(&mut context, device)
    ))?;
    cuda(call!(driver, cuCtxSetCurrent(context)))?;
    // The seed differs from run to run, so memory that an earlier run left cannot pass.
    let seed = std::process::id() + device.unsigned_abs();
    let squares = squares(driver, seed);
    // This frees the memory and the module too.
    call!(driver, cuDevicePrimaryCtxRelease_v2(device));
    if !squares?
        .into_iter()
        .eq((0..THREADS).map(|thread| thread * thread + seed))
    {
        return Err(Fault::WrongResult);
    }
    Ok(())
}

fn squares(driver: &Library, mut seed: u32) -> Result<Vec<u32>, Fault> {
    let mut module = null_mut();
    let mut kernel = null_mut();
    cuda(call!(
        driver,
        cuModuleLoadDataEx(&mut module, PTX.as_ptr().cast(), 0, null_mut(), null_mut())
    ))?;
    cuda(call!(
        driver,
        cuModuleGetFunction(&mut kernel, module, c"squares".as_ptr())
    ))?;

    let mut result = vec![0u32; THREADS as usize];
    let size = size_of_val(&result[..]);
    let mut on_gpu = 0u64;
    cuda(call!(driver, cuMemAlloc_v2(&mut on_gpu, size)))?;
    let mut arguments: [*mut c_void; 2] = [(&raw mut on_gpu).cast(), (&raw mut seed).cast()];
    cuda(call!(
        driver,
        cuLaunchKernel(
            kernel,
            1,
            1,
            1,
            THREADS,
            1,
            1,
            0,
            null_mut(),
            arguments.as_mut_ptr(),
            null_mut()
        )
    ))?;
    cuda(call!(driver, cuCtxSynchronize()))?;
    cuda(call!(
        driver,
        cuMemcpyDtoH_v2(result.as_mut_ptr().cast(), on_gpu, size)
    ))?;
    Ok(result)
}
