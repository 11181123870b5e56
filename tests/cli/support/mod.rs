//! What the tests share.

mod keys;
mod running;
mod system;

pub use keys::*;
pub use running::*;
pub use system::*;
