//! The files of apt's that the wizard writes.

use crate::machine::Product;

pub const PREFERENCES: &str = "/etc/apt/preferences";
/// The same file as NVIDIA's `cuda-keyring` package: a second key path for one source stops all of apt.
pub const KEYRING: &str = "/usr/share/keyrings/cuda-archive-keyring.gpg";
pub const PINS: &str = "/etc/apt/preferences.d";
pub const DRIVER_PIN: &str = "/etc/apt/preferences.d/cuda-wizard-driver";

pub fn pin(name: &str) -> String {
    format!("{PINS}/cuda-wizard-{name}")
}

pub fn pin_of(product: &Product) -> String {
    match product {
        Product::Driver => DRIVER_PIN.into(),
        Product::Toolkit(cuda) => pin(&cuda.package("cuda")),
        Product::Cudnn(major) => pin(&format!("cudnn{major}")),
        Product::Component(name) => pin(name),
    }
}
