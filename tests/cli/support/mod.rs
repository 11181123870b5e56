//! What the tests share.

mod keys;
mod running;
pub mod sources;
mod system;

pub use keys::*;
pub use running::*;
pub use system::*;
