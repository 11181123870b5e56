//! Room that is kept on the disk for taking a transaction back.

use crate::base::host::Host;
use crate::base::paths;

/// On a disk that is too full for it, the transaction may still fit.
pub fn reserve_room(host: &Host) {
    if let Ok(file) = host.create(paths::RESERVE) {
        let _ = rustix::fs::fallocate(
            file.file(),
            rustix::fs::FallocateFlags::empty(),
            0,
            32 << 20,
        );
    }
}

/// Also that of a decoder, which a run that was killed leaves behind.
pub fn release_room(host: &Host) {
    let _ = host.remove_dir_all(paths::DECODER);
    let _ = host.remove_file(paths::RESERVE);
}
