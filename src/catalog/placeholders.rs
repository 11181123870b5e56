//! The `{name}`s that each kind of template in the catalog may hold, and what stands in for them.

use super::Cuda;
use crate::base::text;

#[derive(Default)]
pub struct Placeholders(Vec<(&'static str, String)>);

/// What tells one driver's package names from another's.
#[derive(Default)]
pub struct DriverEdition<'a> {
    pub branch: u32,
    pub is_branch_in_names: bool,
    pub is_open: bool,
    pub is_for_servers: bool,
    pub kernel: &'a str,
}

impl Placeholders {
    /// `develop` is the package manager's word for a package of headers.
    pub fn of_toolkit(cuda: Cuda, develop: &str) -> Self {
        Self::default()
            .with("{cuda}", format!("{}-{}", cuda.major, cuda.minor))
            .with("{release}", cuda)
            .with("{cuda_major}", cuda.major)
            .with("{dev}", develop)
    }

    /// Makes a template a pattern for its packages of every toolkit.
    pub fn of_any_toolkit(develop: &str) -> Self {
        Self::default()
            .with("{cuda}", "*-*")
            .with("{release}", "*.*")
            .with("{cuda_major}", "??")
            .with("{dev}", develop)
    }

    pub fn and_release(self, major: impl ToString, flavour: &str) -> Self {
        self.with("{major}", major).with("{-flavour}", flavour)
    }

    pub fn of_driver(edition: &DriverEdition) -> Self {
        let branch = edition.branch.to_string();
        Self::default()
            .with("{branch}", &branch)
            .with("{-branch}", ending_if(edition.is_branch_in_names, &branch))
            .with("{-open}", ending_if(edition.is_open, "open"))
            .with("{-server}", ending_if(edition.is_for_servers, "server"))
            .with("{kernel}", edition.kernel)
    }

    pub fn of_compiler(gcc: u32) -> Self {
        Self::default().with("{gcc}", gcc)
    }

    pub fn of_builder_repository(release: u32, arch: &str) -> Self {
        Self::default()
            .with("{release}", release)
            .with("{arch}", arch)
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.0.push((name, value.to_string()));
        self
    }

    pub fn fill(&self, template: &str) -> String {
        self.0.iter().fold(template.into(), |text, (name, value)| {
            text.replace(name, value)
        })
    }

    /// One that is not filled in would reach the package manager as it stands.
    pub(super) fn require_to_fill<'a>(
        &self,
        templates: impl IntoIterator<Item = &'a String>,
    ) -> Result<(), String> {
        let has_unknown = |template: &&String| self.fill(template).contains(['{', '}']);
        let Some(template) = templates.into_iter().find(has_unknown) else {
            return Ok(());
        };
        let instead = if self.0.is_empty() {
            "write the name out, or use `*` in a `hold`".into()
        } else {
            let names = self.0.iter().map(|(name, _)| name);
            format!("use {}", text::list(names, "or"))
        };
        Err(format!(
            "`{template}` has a placeholder that is not filled in there; {instead}"
        ))
    }
}

fn ending_if(is_there: bool, word: &str) -> String {
    if is_there {
        format!("-{word}")
    } else {
        String::new()
    }
}
