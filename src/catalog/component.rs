//! What is installed beside the driver, as templates of package names.

use serde::Deserialize;

use super::{Cuda, Manager, Span};

pub(super) static EMPTY: Component = Component {
    name: String::new(),
    cuda: None,
    version: None,
    packages: Vec::new(),
    hold: Vec::new(),
    services: Vec::new(),
};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Component {
    pub name: String,
    pub cuda: Option<Span<Cuda>>,
    /// For a library whose build is told by its version, such as `*+cuda{release}`.
    pub version: Option<String>,
    packages: Vec<Template>,
    #[serde(default)]
    pub hold: Vec<String>,
    #[serde(default)]
    pub services: Vec<String>,
}

/// The components that the planner has rules for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Toolkit,
    Cudnn,
    Samples,
    FabricManager,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Template {
    name: String,
    when: Option<Condition>,
    with: Option<Manager>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    Full,
    Develop,
    Runtime,
    Headers,
    SplitHeaders,
    Static,
    Samples,
    Nvlink5,
}

impl Component {
    pub fn role(&self) -> Option<Role> {
        match self.name.as_str() {
            "toolkit" => Some(Role::Toolkit),
            "cudnn" => Some(Role::Cudnn),
            "samples" => Some(Role::Samples),
            "fabric-manager" => Some(Role::FabricManager),
            _ => None,
        }
    }

    /// The templates of the packages to install, where `conditions` hold.
    pub fn packages(&self, manager: Manager, conditions: &[Condition]) -> Vec<&String> {
        let applies = |template: &&Template| {
            template.with.is_none_or(|with| with == manager)
                && template.when.is_none_or(|when| conditions.contains(&when))
        };
        self.packages
            .iter()
            .filter(applies)
            .map(|template| &template.name)
            .collect()
    }

    /// Everything in it that ends up on a command line as one word.
    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.packages
            .iter()
            .map(|template| &template.name)
            .chain(&self.version)
            .chain(&self.hold)
            .chain(&self.services)
    }
}

/// Puts each value in place of its `{name}`.
pub fn fill(template: &str, values: &[(&str, String)]) -> String {
    values.iter().fold(template.into(), |text, (name, value)| {
        text.replace(&format!("{{{name}}}"), value)
    })
}
