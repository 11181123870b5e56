//! The pure side of the package manager that a plan is for.

use crate::packages::PackageSyntax;
use crate::steps::Target;

pub fn syntax(target: &Target) -> &'static dyn PackageSyntax {
    crate::packages::syntax(target.repository.manager())
}
