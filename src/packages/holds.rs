//! Reading holds back: a product is held where the package manager would not take a later version of it.

use super::PackageSyntax;
use crate::catalog::{Catalog, Version};
use crate::machine::{
    Hold, Holder, Index, Install, Keeps, Machine, Origin, OwnHold, Product, Products, Rule,
    Selects, Upgrade, rule_against,
};

/// Stands for a number that NVIDIA has yet to reach.
const LATER: &str = "999";

#[derive(Clone)]
pub struct Holds<'a> {
    catalog: &'a Catalog,
    machine: &'a Machine,
    syntax: &'a dyn PackageSyntax,
    rules: Vec<Rule>,
}

impl<'a> Holds<'a> {
    pub fn read(catalog: &'a Catalog, machine: &'a Machine) -> Self {
        let syntax = super::syntax(machine.manager(catalog));
        Self {
            catalog,
            machine,
            syntax,
            rules: syntax.rules(catalog, machine),
        }
    }

    /// As if nobody but the owner held anything.
    pub fn of_owner(mut self) -> Self {
        self.rules
            .retain(|rule| matches!(rule.holder, Holder::Owner(_)));
        self
    }

    pub fn own(&self, products: &Products, product: &Product) -> OwnHold {
        let setup = &self.machine.setup;
        let pin = self.syntax.hold_file(product);
        OwnHold {
            exact: match product {
                Product::Driver => setup.held_driver,
                Product::Toolkit(cuda) => setup.held_update(*cuda),
                _ => None,
            },
            pin: pin.and_then(|path| setup.pin_texts.get(&path).cloned()),
            locks: self.syntax.own_locks(setup, products, product),
        }
    }

    pub fn on(&self, install: &Install) -> Option<Hold> {
        let hold = |keeps: Keeps, stopped: &[(&String, &Rule)]| {
            let (_, rule) = stopped
                .iter()
                .min_by_key(|(_, rule)| rule.holder == Holder::Wizard)?;
            let holder = rule.holder.clone();
            Some(Hold { keeps, holder })
        };
        match &install.product {
            Product::Driver => {
                let branch = Version::leading(&install.version)?.major();
                let is_nvidias = self.machine.driver.origin == Origin::Nvidia;
                let on_branch = || {
                    hold(
                        Keeps::Branch(branch),
                        &self.stopped(install, |version| raised(version, 0)),
                    )
                };
                hold(
                    Keeps::Release,
                    &self.stopped(install, |version| raised(version, 1)),
                )
                .or_else(|| on_branch().filter(|_| is_nvidias))
            }
            Product::Toolkit(_) => {
                let stopped = self.stopped(install, |version| raised(version, 2));
                let is_whole =
                    stopped.len() == install.packages.len() || install.own_hold.exact.is_some();
                let names = stopped.iter().map(|(name, _)| name.to_string()).collect();
                hold(
                    if is_whole {
                        Keeps::Release
                    } else {
                        Keeps::Packages(names)
                    },
                    &stopped,
                )
            }
            Product::Cudnn(_) | Product::Component(_) => hold(
                Keeps::Release,
                &self.stopped(install, |version| raised(version, 1)),
            )
            .or_else(|| hold(Keeps::Build, &self.stopped(install, for_a_later_cuda))),
        }
    }

    /// Where the owner holds the same, theirs is the hold that outlasts the wizard's, and that stops its commands.
    pub fn crediting_owner(&self, install: &Install, hold: Hold) -> Hold {
        if hold.holder != Holder::Wizard {
            return hold;
        }
        let of_owner = self.clone().of_owner().on(install);
        of_owner
            .filter(|own| own.keeps == hold.keeps)
            .unwrap_or(hold)
    }

    /// The install's packages that would not move to the version that `later` makes of theirs, each with its rule.
    fn stopped<'i>(
        &self,
        install: &'i Install,
        later: impl Fn(&str) -> Option<String>,
    ) -> Vec<(&'i String, &Rule)> {
        let rules: Vec<&Rule> = self.rules.iter().collect();
        let stopped = |(name, installed): (&'i String, &String)| {
            let next = later(installed)?;
            let upgrade = self.upgrade(&install.product, name, installed, &next);
            let rule = rule_against(&rules, upgrade, &[])?;
            // A driver's helpers have versions of their own, and holding one does not hold the driver.
            let is_helper =
                install.product == Product::Driver && !self.is_core_of_driver(name, installed);
            (!is_helper).then_some((name, rule))
        };
        install.packages.iter().filter_map(stopped).collect()
    }

    /// Who else than the wizard would keep an installed package from `version`, or move it back from there.
    pub fn against(
        &self,
        product: &Product,
        package: &str,
        version: &str,
        index: Option<&Index>,
    ) -> Option<&Holder> {
        let installed = self.machine.packages.get(package)?;
        let mut rules: Vec<&Rule> = self.rules.iter().collect();
        rules.retain(|rule| rule.holder != Holder::Wizard);
        let offered = index
            .into_iter()
            .flat_map(|index| index.versions_of(package));
        let others: Vec<&str> = offered.map(String::as_str).collect();
        let upgrade = self.upgrade(product, package, installed, version);
        rule_against(&rules, upgrade, &others).map(|rule| &rule.holder)
    }

    pub fn keeps_for_owner(&self, product: &Product, package: &str, installed: &str) -> bool {
        let next = raised(installed, 2).or_else(|| raised(installed, 0));
        next.is_some_and(|next| self.against(product, package, &next, None).is_some())
    }

    /// Whether a package is at another version than the one that the wizard's own hold names for it.
    pub fn has_drifted(&self, package: &str, installed: &str) -> bool {
        let ours = self
            .rules
            .iter()
            .filter(|rule| rule.holder == Holder::Wizard && rule.packages == [package]);
        let mut named = ours
            .filter_map(|rule| match &rule.versions {
                Selects::Matching(version) if !version.contains('*') => Some(version),
                _ => None,
            })
            .peekable();
        named.peek().is_some() && named.all(|version| version != installed)
    }

    fn upgrade<'u>(
        &self,
        product: &Product,
        package: &'u str,
        installed: &'u str,
        next: &'u str,
    ) -> Upgrade<'u> {
        Upgrade {
            package,
            installed,
            next,
            is_from_nvidia: *product != Product::Driver
                || self.machine.driver.origin == Origin::Nvidia,
        }
    }

    fn is_core_of_driver(&self, name: &str, version: &str) -> bool {
        let format = self.catalog.format_of(self.machine.manager(self.catalog));
        let core = self
            .catalog
            .driver_packages
            .core_version(format, name, version);
        core.is_some()
    }
}

/// With part 1, `580.95.05-1` gives `580.999.05-1`.
fn raised(version: &str, part: usize) -> Option<String> {
    let start = version.find(':').map_or(0, |colon| colon + 1);
    let (epoch, rest) = version.split_at(start);
    let mut parts: Vec<String> = rest.split('.').map(String::from).collect();
    let number = parts.get_mut(part)?;
    *number = format!(
        "{LATER}{}",
        number.trim_start_matches(|c: char| c.is_ascii_digit())
    );
    Some(format!("{epoch}{}", parts.join(".")))
}

/// `2.23.4-1+cuda12.6` gives `2.23.4-1+cuda999.0`.
fn for_a_later_cuda(version: &str) -> Option<String> {
    let (release, _) = version.split_once("cuda")?;
    Some(format!("{release}cuda{LATER}.0"))
}
