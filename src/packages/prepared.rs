//! A transaction that has been resolved on the machine itself, and is ready to run whole or in parts.

use std::any::Any;
use std::rc::Rc;

use super::resolution::Resolution;
use super::syntax::PackageSyntax;
use crate::steps::{Package, Transaction};

#[derive(Clone)]
pub struct Prepared {
    pub transaction: Transaction,
    pub resolution: Resolution,
    pub(super) command: Vec<String>,
    pub(super) download_command: Vec<String>,
    /// What the commands name, and is removed when the last copy of this is dropped.
    pub(super) _temporary_files: Rc<dyn Any>,
}

impl Prepared {
    pub fn batch(&self, resolution: Resolution, command: Vec<String>) -> Self {
        Self {
            resolution,
            command,
            ..self.clone()
        }
    }

    /// What is left after some batches. It names each new package, since an installed one no longer brings
    /// what it recommends, and may stand in for an alternative.
    pub fn rest(&self, syntax: &dyn PackageSyntax, resolution: Resolution) -> Self {
        let new = resolution.incoming.iter().filter(|package| package.is_new);
        let specs: Vec<String> = new
            .map(|package| syntax.spec(&Package::at(&package.name, &package.version)))
            .collect();
        Self {
            resolution,
            command: [&self.command[..], &specs].concat(),
            download_command: [&self.download_command[..], &specs].concat(),
            ..self.clone()
        }
    }
}
