//! What a proposal does to the machine, in a few lines, for someone who has to decide on it.

mod products;
mod risks;
mod sizes;
mod touched;

pub use products::{ProductRow, products};
pub use risks::{containers, reboot, risks};
pub use sizes::{Disk, disk, download, freed_bytes, profiler_bytes, removals};
pub use touched::Touched;
