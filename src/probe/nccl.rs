//! The probe of NCCL. It reports NCCL's own status.
#![expect(unsafe_code)]

use std::ffi::c_int;
use std::ptr::{null, null_mut};

use super::library::{call, open};
use super::{Fault, ffi, print};

pub const COMMAND: &str = "internal-probe-nccl";
/// NCCL's name in the catalog.
pub const COMPONENT: &str = "nccl";

pub fn main() {
    print(&start_and_stop());
}

fn start_and_stop() -> Result<c_int, Fault> {
    let nccl = open("libnccl.so.2")?;
    let mut communicator = null_mut();
    let mut status = call!(nccl, ncclCommInitAll(&raw mut communicator, 1, null()));
    if status == 0 {
        status = call!(nccl, ncclCommDestroy(communicator));
    }
    // NCCL's threads may still be running.
    std::mem::forget(nccl);
    Ok(status)
}
