//! A healthy GPU that keeps this process out. The driver and the runtime number its modes alike.

use std::ffi::c_int;

use serde::{Deserialize, Serialize};

use super::{Fault, ffi};

const BUSY: Fault = Fault::Cuda(46);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ran {
    Correctly,
    Prohibited,
    /// The GPU is in exclusive mode, and another process has it.
    Taken,
}

pub fn run_in_mode(mode: c_int, test: impl FnOnce() -> Result<(), Fault>) -> Result<Ran, Fault> {
    // To try would give error 999, which also means a broken driver.
    if mode == ffi::CU_COMPUTEMODE_PROHIBITED {
        return Ok(Ran::Prohibited);
    }
    match test() {
        Err(BUSY) if mode == ffi::CU_COMPUTEMODE_EXCLUSIVE_PROCESS => Ok(Ran::Taken),
        result => result.map(|()| Ran::Correctly),
    }
}
