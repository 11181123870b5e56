//! The pairings and the branches of the driver that the wizard offers.

use std::cmp::Reverse;

use super::offer::Offer;
use crate::catalog::{Catalog, Cuda, Version};
use crate::choose::Judge;
use crate::machine::{DriverWish, Machine, Pairing, Request};

/// The recommendation, the newest, then the best pairing of every toolkit: those that fit first.
pub fn pairings(catalog: &Catalog, machine: &Machine, base: &Request) -> Vec<Offer> {
    let offer = |request| Offer::of(catalog, machine, request);
    let first = offer(base.clone()).described(if base.names_versions() {
        "as you asked"
    } else {
        "recommended"
    });
    if machine.platform.is_jetson() {
        return vec![first];
    }
    let unnamed = Request {
        cuda: None,
        cudnn: None,
        latest: false,
        ..base.clone()
    };
    let mut offers = Vec::new();
    if !first.is_possible() {
        offers.push(
            Offer::with_any_driver(catalog, machine, base.clone()).described("replaces the driver"),
        );
    }
    offers.push(
        offer(Request {
            latest: true,
            ..unnamed.clone()
        })
        .described("newest"),
    );
    offers.retain(|offer| offer.is_possible() && offer.label != first.label);
    offers.insert(0, first);
    let others = other_toolkits(&Judge::new(catalog, machine, &unnamed), &offers);
    offers.extend(others);
    for offer in &mut offers {
        let cuda = offer
            .selection
            .as_ref()
            .ok()
            .and_then(|selection| selection.cuda);
        if cuda.is_some_and(|cuda| machine.toolkit(cuda).is_some()) {
            offer.summary.push_str(", installed");
        }
    }
    offers
}

/// One offer for each toolkit that is not listed yet, with its recommended cuDNN where it has one.
fn other_toolkits(judge: &Judge, listed: &[Offer]) -> Vec<Offer> {
    let mut seen: Vec<Cuda> = listed
        .iter()
        .filter_map(|offer| offer.selection.as_ref().ok()?.cuda)
        .collect();
    let recommended = judge.rows().map(|row| judge.pairing_of(row));
    let bare = judge.catalog.toolkits.iter().map(|toolkit| Pairing {
        cuda: toolkit.version,
        cudnn: None,
    });
    let mut offers = Vec::new();
    for pairing in recommended.chain(bare) {
        if seen.contains(&pairing.cuda) {
            continue;
        }
        seen.push(pairing.cuda);
        let request = Request {
            cuda: Some(pairing.cuda.into()),
            cudnn: pairing.cudnn,
            ..judge.request.clone()
        };
        let offer = Offer::of(judge.catalog, judge.machine, request).described("fits");
        offers.push(if offer.is_possible() {
            offer
        } else {
            offer.called(pairing.to_string())
        });
    }
    offers.sort_by_key(|offer| (!offer.is_possible(), Reverse(offer.request.cuda)));
    offers
}

/// Each changes the driver alone.
pub fn drivers(catalog: &Catalog, machine: &Machine, base: &Request) -> Vec<Offer> {
    let installed = machine.driver.installed_version().map(Version::major);
    let offer = |branch: u32| {
        let request = without_toolkit(
            machine,
            Request {
                driver: Some(DriverWish::Branch(branch)),
                ..base.clone()
            },
        );
        let summary = match catalog.branch(branch) {
            _ if installed == Some(branch) => "installed",
            Some(listed) if listed.long_term => "long-term support",
            _ => "",
        };
        Offer::of(catalog, machine, request)
            .called(format!("Branch {branch}"))
            .described(summary)
    };
    branches(catalog, machine)
        .into_iter()
        .rev()
        .map(offer)
        .collect()
}

/// Those of the machine's repository, oldest first.
pub fn branches(catalog: &Catalog, machine: &Machine) -> Vec<u32> {
    let repository = machine
        .known_repository(catalog)
        .filter(|_| machine.platform.driver_supplier().is_none());
    let numbers = catalog.branches.iter().map(|branch| branch.number);
    numbers
        .filter(|number| repository.is_some_and(|repository| repository.branches.contains(*number)))
        .collect()
}

/// A machine with wishes keeps its toolkit by those. Any other would get the recommended one.
pub fn without_toolkit(machine: &Machine, request: Request) -> Request {
    let has_no_wishes = machine.setup.wishes.is_none();
    Request {
        only_driver: has_no_wishes,
        without_cudnn: has_no_wishes,
        ..request
    }
}
