//! The pairings that the wizard offers, each already judged.

use std::cmp::Reverse;

use super::goals::label;
use crate::base::error::Result;
use crate::catalog::{Catalog, Cuda};
use crate::choose::{Judge, choose};
use crate::machine::{DriverWish, Machine, Pairing, Request, Selection};

pub struct PairingRow {
    pub label: String,
    pub kind: RowKind,
    pub request: Request,
    pub selection: Result<Selection>,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum RowKind {
    #[strum(to_string = "as you asked")]
    Asked,
    #[strum(to_string = "recommended")]
    Recommended,
    #[strum(to_string = "replaces the driver")]
    ReplacesDriver,
    #[strum(to_string = "newest")]
    Newest,
    #[strum(to_string = "fits")]
    Other,
}

/// The recommendation, the newest, then the best pairing of every toolkit: those that fit first.
pub fn pairing_rows(catalog: &Catalog, machine: &Machine, base: &Request) -> Vec<PairingRow> {
    let kind = if base.names_versions() {
        RowKind::Asked
    } else {
        RowKind::Recommended
    };
    let first = row(catalog, machine, kind, base.clone());
    if machine.platform.is_jetson() {
        return vec![first];
    }
    let unnamed = Request {
        cuda: None,
        cudnn: None,
        latest: false,
        ..base.clone()
    };
    let mut rows = Vec::new();
    if first.selection.is_err() && machine.driver.is_installed() {
        let upgrade = Request {
            driver: Some(DriverWish::Upgrade),
            ..base.clone()
        };
        rows.push(row(catalog, machine, RowKind::ReplacesDriver, upgrade));
    }
    let latest = Request {
        latest: true,
        ..unnamed.clone()
    };
    rows.push(row(catalog, machine, RowKind::Newest, latest));
    rows.retain(|row| row.selection.is_ok() && row.label != first.label);
    rows.insert(0, first);
    let others = other_toolkits(&Judge::new(catalog, machine, &unnamed), &rows);
    rows.extend(others);
    rows
}

/// One row for each toolkit that is not listed yet, with its recommended cuDNN where it has one.
fn other_toolkits(judge: &Judge, listed: &[PairingRow]) -> Vec<PairingRow> {
    let mut seen: Vec<Cuda> = listed
        .iter()
        .filter_map(|row| row.selection.as_ref().ok()?.cuda)
        .collect();
    let recommended = judge.rows().map(|row| judge.pairing_of(row));
    let bare = judge.catalog.toolkits.iter().map(|toolkit| Pairing {
        cuda: toolkit.version,
        cudnn: None,
    });
    let mut rows = Vec::new();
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
        let mut row = row(judge.catalog, judge.machine, RowKind::Other, request);
        if row.selection.is_err() {
            row.label = pairing.to_string();
        }
        rows.push(row);
    }
    rows.sort_by_key(|row| (row.selection.is_err(), Reverse(row.request.cuda)));
    rows
}

fn row(catalog: &Catalog, machine: &Machine, kind: RowKind, request: Request) -> PairingRow {
    let selection = choose(catalog, machine, &request, None);
    PairingRow {
        label: selection
            .as_ref()
            .map_or("The recommendation".into(), label),
        kind,
        request,
        selection,
    }
}
