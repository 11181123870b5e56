//! A request that a row stands for, already judged for this machine.

use crate::base::error::Result;
use crate::base::text;
use crate::catalog::Catalog;
use crate::choose::{as_remembered, choose_as_wished};
use crate::machine::{DriverWish, Machine, Request, Selection};

#[derive(Clone)]
pub struct Offer {
    pub label: String,
    pub summary: String,
    pub request: Request,
    pub selection: Result<Selection>,
}

impl Offer {
    /// Its label names what it installs.
    pub fn of(catalog: &Catalog, machine: &Machine, request: Request) -> Self {
        let selection = choose_as_wished(
            catalog,
            machine,
            &as_remembered(catalog, machine, &request),
            None,
        );
        Self {
            label: selection.as_ref().map_or("CUDA and cuDNN".into(), label),
            summary: String::new(),
            request,
            selection,
        }
    }

    /// Where only the installed driver is in the way, the offer replaces it. The review then says so, and asks.
    pub fn with_any_driver(catalog: &Catalog, machine: &Machine, request: Request) -> Self {
        let offer = Self::of(catalog, machine, request.clone());
        if offer.is_possible() || !machine.driver.is_installed() || request.driver.is_some() {
            return offer;
        }
        let upgrading = Self::of(
            catalog,
            machine,
            Request {
                driver: Some(DriverWish::Upgrade),
                ..request
            },
        );
        if upgrading.is_possible() {
            upgrading
        } else {
            offer
        }
    }

    pub fn called(self, label: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            ..self
        }
    }

    pub fn described(self, summary: impl Into<String>) -> Self {
        Self {
            summary: summary.into(),
            ..self
        }
    }

    pub fn is_possible(&self) -> bool {
        self.selection.is_ok()
    }
}

fn label(selection: &Selection) -> String {
    match selection.pairing() {
        Some(pairing) => pairing.to_string(),
        None if selection.components.is_empty() => "Only the driver".into(),
        None => text::capitalised(&text::list(&selection.components, "and")),
    }
}
