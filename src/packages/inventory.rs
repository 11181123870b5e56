//! Making the inventory of a machine. It needs only the machine as a value, so it serves a machine file too.

use std::collections::BTreeMap;

use super::holds::Holds;
use crate::catalog::{Catalog, Component, Cuda, Role, Version};
use crate::machine::{
    Form, Install, InstalledCudnn, Inventory, Machine, OwnHold, Product, Products,
};

type PackageVersions = BTreeMap<String, String>;

pub fn products<'a>(catalog: &'a Catalog, machine: &'a Machine) -> Products<'a> {
    let manager = machine.manager(catalog);
    let develop = super::syntax(manager).conventions().develop;
    Products::new(catalog, manager, develop, &machine.setup.lookalikes)
}

pub fn inventory(catalog: &Catalog, machine: &Machine) -> Inventory {
    let products = products(catalog, machine);
    let mut sorted: BTreeMap<Product, PackageVersions> = BTreeMap::new();
    for (name, version) in machine.packages.iter() {
        if let Some(product) = products.part_of(name, version) {
            sorted
                .entry(product)
                .or_default()
                .insert(name.clone(), version.clone());
        }
    }
    for product in without_need_of_packages(catalog, machine) {
        sorted.entry(product).or_default();
    }

    let syntax = super::syntax(machine.manager(catalog));
    let holds = Holds::read(catalog, machine);
    let installs = sorted.into_iter().filter_map(|(product, packages)| {
        let mut install = describe(catalog, machine, product, packages)?;
        install.own_hold = holds.own(&products, &install.product);
        install.marks_of_owner = syntax.marks_of_owner(&machine.setup, &products, &install.product);
        install.hold = holds
            .on(&install)
            .map(|hold| holds.crediting_owner(&install, hold));
        Some(install)
    });
    Inventory {
        installs: installs.collect(),
        active: machine.active_toolkit().cloned(),
    }
}

/// The products that files or a service show to be there.
fn without_need_of_packages(catalog: &Catalog, machine: &Machine) -> Vec<Product> {
    let toolkits = machine
        .toolkits
        .iter()
        .map(|toolkit| Product::Toolkit(toolkit.version));
    let cudnn = machine
        .cudnn
        .iter()
        .map(|cudnn| Product::Cudnn(cudnn.version.major()));
    let is_switched_on = |component: &&Component| {
        let mut services = component.services.iter();
        services.any(|service| machine.setup.enabled_services.contains(service))
    };
    let components = catalog.additions().filter(is_switched_on).map(Product::of);
    [Product::Driver]
        .into_iter()
        .chain(toolkits)
        .chain(cudnn)
        .chain(components)
        .collect()
}

/// `None` for packages that make no install, such as a driver's libraries alone.
fn describe(
    catalog: &Catalog,
    machine: &Machine,
    product: Product,
    packages: PackageVersions,
) -> Option<Install> {
    let (title, version, form) = match &product {
        Product::Driver => {
            let driver = &machine.driver;
            let form = Form::Driver {
                origin: driver.origin,
                modules: driver.modules,
            };
            ("driver", driver.installed_version()?.to_string(), form)
        }
        Product::Toolkit(cuda) => {
            let (version, form) = toolkit(machine, *cuda, &packages);
            ("CUDA", version, form)
        }
        Product::Cudnn(major) => {
            let mut found = machine.cudnn.iter();
            let (version, form) = match found.find(|cudnn| cudnn.version.major() == *major) {
                Some(found) => cudnn(found),
                None => (remains_of_cudnn(&packages)?, Form::Packages),
            };
            ("cuDNN", version, form)
        }
        Product::Component(_) => {
            let component = product.component(catalog)?;
            if component.role() == Some(Role::FabricManager) && !machine.has_fabric_manager() {
                return None;
            }
            // The component's own package has the shortest name: the others add to that.
            let main = packages.iter().min_by_key(|(name, _)| name.len());
            let version = main.map(|(_, version)| version.clone()).unwrap_or_default();
            (component.title(), version, Form::Packages)
        }
    };
    Some(Install {
        product,
        title: title.into(),
        version,
        form,
        packages,
        hold: None,
        own_hold: OwnHold::default(),
        marks_of_owner: Vec::new(),
    })
}

fn toolkit(machine: &Machine, cuda: Cuda, packages: &PackageVersions) -> (String, Form) {
    let found = machine.toolkit(cuda);
    let update = found.and_then(|toolkit| toolkit.update);
    let form = match found.and_then(|toolkit| toolkit.unpacked.as_ref()) {
        Some(unpacked) => Form::Archives(unpacked.contents.clone()),
        None if packages.is_empty() => Form::Other,
        None => Form::Packages,
    };
    (update.map_or(cuda.to_string(), String::from), form)
}

/// Removing cuDNN's library by hand leaves its headers, and a rollback has to leave those too.
fn remains_of_cudnn(packages: &PackageVersions) -> Option<String> {
    let (_, version) = packages.first_key_value()?;
    let release = Version::leading(version)?.truncated(3);
    Some(format!("{release} (without its library)"))
}

fn cudnn(found: &InstalledCudnn) -> (String, Form) {
    let release = found.version.truncated(3);
    let version = match found.cuda_major {
        Some(major) => format!("{release} for CUDA {major}"),
        None => release.to_string(),
    };
    let form = match found.archive_contents() {
        Some(contents) => Form::Archives(contents),
        None if found.is_packaged => Form::Packages,
        None => Form::Other,
    };
    (version, form)
}
