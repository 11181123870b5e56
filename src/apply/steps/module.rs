//! Whether the driver's kernel module was built, and if not, why.

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::detect::{dkms, module};

pub fn confirm(host: &Host, branch: u32, kernel: &str) -> Result<()> {
    match module::find(host, kernel, None) {
        Some(module) if module.version.major() == branch => Ok(()),
        _ => Err(not_built(kernel, dkms::build_error(host, kernel))),
    }
}

pub fn not_built(kernel: &str, cause: Option<String>) -> Error {
    let cause =
        cause.unwrap_or("DKMS left no log, which usually means that it found no headers for this kernel".into());
    Error::failed(format!(
        "the driver's module was not built for the kernel {kernel}, so a reboot will not help:\n  {cause}"
    ))
    .hint("fix that, then `cuda-wizard doctor --fix` builds it again")
}
