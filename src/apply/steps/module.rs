//! Whether the driver's kernel module was built, and if not, why.

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::detect::dkms::build_error;
use crate::detect::module_for;

pub fn confirm(host: &Host, branch: u32) -> Result<()> {
    let kernel = host.read("/proc/sys/kernel/osrelease").unwrap_or_default();
    let built = module_for(host, kernel.trim()).map(|module| module.version);
    if built.is_some_and(|version| version.major() == branch) { Ok(()) } else { Err(not_built(build_error(host))) }
}

pub fn not_built(cause: Option<String>) -> Error {
    let cause =
        cause.unwrap_or("DKMS left no log, which usually means that it found no headers for this kernel".into());
    Error::failed(format!("the driver's kernel module was not built, so a reboot will not help:\n  {cause}"))
        .hint("fix that, then `cuda-wizard doctor --fix` builds it again")
}
