//! The two faces of the product. Neither imports the other: the command line is read first,
//! and says when the wizard should take over.

mod cli;
mod colour;
mod json;
mod output;
pub mod wizard;

use cli::Next;

use crate::base::error::Exit;

pub fn main() -> Exit {
    if let Some(exit) = crate::packages::serve_if_called_by_dpkg() {
        return exit;
    }
    let result = cli::run().and_then(|next| match next {
        Next::Exit(exit) => Ok(exit),
        Next::Wizard(start) => wizard::run(
            start.context,
            start.request,
            start.verification,
            start.may_reboot,
        ),
    });
    result.unwrap_or_else(|error| {
        output::say_prose(&cli::without_typed_passwords(&error.to_string()));
        error.exit
    })
}
