//! A Jetson board runs only what its JetPack ships.

use super::driver::NoDriver;
use super::recommendation::Reason;
use crate::base::error::{Error, Result};
use crate::catalog::{Catalog, Cuda, Version};
use crate::machine::{Pairing, Platform, Request, Selection};

pub(super) fn select(
    catalog: &Catalog,
    request: &Request,
    l4t: Option<Version>,
) -> Result<Selection> {
    if let Some(l4t) = l4t
        && l4t.major() < 35
    {
        return Err(Error::refused(format!("L4T {l4t} is older than JetPack 5"))
            .hint("install that board's own JetPack with `sudo apt-get install nvidia-jetpack`"));
    }
    let jetpack = l4t.and_then(|l4t| catalog.jetson.jetpack(l4t));
    let cuda = jetpack.map(|jetpack| jetpack.cuda);
    let cudnn = jetpack.and_then(|jetpack| jetpack.cudnn);
    if asks_for_more(request, cuda, cudnn) {
        let has = cuda
            .map(|cuda| format!(", which has {}", Pairing { cuda, cudnn }))
            .unwrap_or_default();
        return Err(Error::refused(format!(
            "on Jetson the driver, CUDA and cuDNN come from the board's JetPack{has}"
        ))
        .hint("leave out the options that name versions, goals or components, or flash another JetPack"));
    }
    let supplier = Platform::Jetson { l4t }.driver_supplier();
    Ok(Selection {
        cuda,
        cudnn: if request.without_cudnn { None } else { cudnn },
        reason: Reason::JetPack.to_string(),
        notes: Vec::from_iter(supplier.map(|supplier| NoDriver::Supplied(supplier).note())),
        ..Selection::default()
    })
}

fn asks_for_more(request: &Request, cuda: Option<Cuda>, cudnn: Option<Version>) -> bool {
    let names_other_cuda = request
        .cuda
        .is_some_and(|named| cuda.is_none_or(|cuda| !cuda.agrees_with(named)));
    let names_other_cudnn = request
        .cudnn
        .is_some_and(|named| cudnn.is_none_or(|cudnn| !named.agrees_with(cudnn)));
    names_other_cuda
        || names_other_cudnn
        || request.prefix.is_some()
        || request.names_a_goal()
        || !request.components.is_empty()
        || !request.parts.is_empty()
        || request.only_driver
        || request.wants_new_driver()
}
