//! Opening a library, and calling it by the declarations in `ffi`.
#![expect(unsafe_code)]

use std::ffi::c_int;

use libloading::Library;

use super::Fault;
use crate::base::host::Host;

/// Calls a function of `$library` by the name of its declaration in `ffi`.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr),*)) => {{
        // SAFETY: `ffi` has this symbol's type, and every pointer passed is to live memory of the size stated.
        unsafe {
            $library
                .get::<ffi::$name>(stringify!($name).as_bytes())
                .map_err(|error| Fault::NoFunction(error.to_string()))?($($argument),*)
        }
    }};
}
pub(super) use call;

pub fn open(name: &str) -> Result<Library, Fault> {
    // SAFETY: loading runs the library's initialisers, which is why this is a process of its own.
    unsafe { Library::new(name) }.map_err(|error| Fault::Unloadable(error.to_string()))
}

pub fn loaded_path(name: &str) -> String {
    let maps = Host::default().read("/proc/self/maps").unwrap_or_default();
    maps.lines()
        .filter_map(|line| Some(&line[line.find('/')?..]))
        .find(|path| path.contains(name))
        .unwrap_or(name)
        .into()
}

pub fn cuda(status: c_int) -> Result<(), Fault> {
    if status == 0 {
        Ok(())
    } else {
        Err(Fault::Cuda(status))
    }
}
