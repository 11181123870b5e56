//! The pairings that the wizard offers, each already judged.

use crate::base::error::Result;
use crate::base::text;
use crate::catalog::Catalog;
use crate::choose::{Judge, choose};
use crate::machine::{DriverWish, Machine, Pairing, Request, Selection};

pub struct PairingRow {
    pub label: String,
    pub tag: &'static str,
    pub request: Request,
    pub selection: Result<Selection>,
}

/// The recommendation, the newest, then the best pairing of every toolkit: those that fit first.
pub fn pairing_rows(catalog: &Catalog, machine: &Machine, base: &Request) -> Vec<PairingRow> {
    let row = |tag, request: Request, fallback: String| {
        let selection = choose(catalog, machine, &request, None);
        let label = match &selection {
            Ok(selection) => selection.pairing().map_or_else(
                || {
                    text::sentence(&selection.to_string())
                        .trim_end_matches('.')
                        .into()
                },
                |pairing| pairing.to_string(),
            ),
            Err(_) => fallback,
        };
        PairingRow {
            label,
            tag,
            request,
            selection,
        }
    };
    let unnamed = Request {
        cuda: None,
        cudnn: None,
        latest: false,
        ..base.clone()
    };
    let mut rows = vec![row(
        if base.names_versions() {
            "as asked"
        } else {
            "recommended"
        },
        base.clone(),
        "The recommendation".into(),
    )];
    if machine.platform.is_jetson() {
        return rows;
    }
    let mut offers = vec![row(
        "newest",
        Request {
            latest: true,
            ..unnamed.clone()
        },
        String::new(),
    )];
    if rows[0].selection.is_err() && machine.driver.is_installed() {
        offers.insert(
            0,
            row(
                "replaces the driver",
                Request {
                    driver: Some(DriverWish::Upgrade),
                    ..base.clone()
                },
                String::new(),
            ),
        );
    }
    offers.retain(|offer| offer.selection.is_ok() && offer.label != rows[0].label);
    rows.extend(offers);

    let judge = Judge::new(catalog, machine, &unnamed);
    let tuned = judge
        .rows()
        .map(|recommendation| judge.pairing_of(recommendation));
    let pairings = tuned.chain(catalog.toolkits.iter().rev().map(|toolkit| Pairing {
        cuda: toolkit.version,
        cudnn: None,
    }));
    let mut others: Vec<(Pairing, PairingRow)> = Vec::new();
    for pairing in pairings {
        let other = row(
            "",
            Request {
                cuda: pairing.cuda.to_string().parse().ok(),
                cudnn: pairing.cudnn,
                ..unnamed.clone()
            },
            pairing.to_string(),
        );
        let is_listed = rows.iter().any(|known| {
            known
                .selection
                .as_ref()
                .is_ok_and(|known| known.cuda == Some(pairing.cuda))
        });
        if !is_listed && others.iter().all(|(known, _)| known.cuda != pairing.cuda) {
            others.push((pairing, other));
        }
    }
    others.sort_by_key(|(pairing, row)| (row.selection.is_err(), std::cmp::Reverse(pairing.cuda)));
    rows.into_iter()
        .chain(others.into_iter().map(|(_, row)| row))
        .collect()
}
