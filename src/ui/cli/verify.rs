//! `verify`

use serde_json::json;

use super::{Invocation, print_json, print_prose};
use crate::app::{Outcome, not_a_prefix};
use crate::base::error::{Error, Exit, Result};
use crate::detect::detect;
use crate::stored::receipt::Receipt;
use crate::verify::{Expected, verify};

pub fn run(
    Invocation {
        args,
        context,
        request,
    }: &Invocation,
) -> Result<Exit> {
    let (host, catalog) = (&context.host, &context.catalog);
    if !context.description.is_empty() || context.recorded.is_some() {
        return Err(
            Error::usage("`verify` runs on this machine, not on a described one")
                .hint("`cuda-wizard check` judges a description"),
        );
    }
    let machine = detect(host, catalog);
    let expected = match &request.prefix {
        Some(prefix) => Some(Expected::in_prefix(
            catalog,
            &machine,
            prefix,
            &Receipt::read(host, prefix)?
                .ok_or_else(|| not_a_prefix(prefix))?
                .contents,
        )),
        None => Expected::on_system(catalog, &machine, None),
    };
    let outcome = Outcome::of_checks(verify(
        host,
        catalog,
        &machine,
        expected.as_ref(),
        request.with_samples,
    ));
    match args.json {
        true => {
            print_json(json!({"passed": outcome.exit == Exit::Done, "checks": outcome.checks}))?
        }
        false => print_prose(&outcome.summary())?,
    };
    Ok(outcome.exit)
}
