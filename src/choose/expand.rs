//! What a request's goals imply: frameworks, components, and how much of the toolkit.

use super::goal_needs::wanted_goals;
use super::pick::PYTORCH;
use crate::base::error::{Error, Result};
use crate::base::lists::without_repeats;
use crate::catalog::{Catalog, Framework, Goal};
use crate::machine::{Request, WantedGoal};

/// What one goal or framework needs of the system's toolkit.
struct ToolkitNeed<'a> {
    title: &'a str,
    /// With none, it needs the whole toolkit and cuDNN.
    parts: &'a [String],
}

pub fn expand(catalog: &Catalog, request: &Request) -> Result<Request> {
    let mut expanded = request.clone();
    let mut needs = Vec::new();
    for (goal, wanted) in wanted_goals(catalog, request) {
        expanded.components.extend(goal.components.iter().cloned());
        add_pytorch(goal, wanted, &mut expanded.frameworks)?;
        if !goal.parts.is_empty() {
            needs.push(ToolkitNeed {
                title: &goal.title,
                parts: &goal.parts,
            });
        }
    }
    for wanted in &request.frameworks {
        let framework = catalog
            .framework(&wanted.name)
            .filter(|framework| uses_system_cuda(framework, wanted));
        needs.extend(framework.map(|framework| ToolkitNeed {
            title: &framework.title,
            parts: &framework.parts,
        }));
    }
    needs
        .iter()
        .try_for_each(|need| check_room_for(need, request))?;

    let needs_everything = needs.iter().any(|need| need.parts.is_empty());
    if !needs_everything && !request.names_profile && !request.with_samples {
        expanded
            .parts
            .extend(needs.iter().flat_map(|need| need.parts).cloned());
    }
    expanded.parts = without_repeats(expanded.parts);
    expanded.components = without_repeats(expanded.components);

    let is_lean = request.names_a_goal() || !request.parts.is_empty();
    let names_cudnn = request.cudnn.is_some() || request.with_static || request.with_samples;
    let names_toolkit =
        request.cuda.is_some() || names_cudnn || !request.parts.is_empty() || request.names_profile;
    // The frameworks' own rules decide on cuDNN and the toolkit where they are all that was named.
    let is_left_to_frameworks = !request.frameworks.is_empty() && expanded.parts.is_empty();
    expanded.without_cudnn |=
        is_lean && !names_cudnn && !needs_everything && !is_left_to_frameworks;
    expanded.only_driver |=
        is_lean && needs.is_empty() && !names_toolkit && expanded.frameworks.is_empty();
    if request.prefix.is_some() && !expanded.components.is_empty() {
        return Err(Error::refused(format!(
            "{} needs root, so it cannot be installed into a folder",
            expanded.components[0]
        ))
        .hint("install it in a run of its own"));
    }
    Ok(expanded)
}

pub(super) fn uses_system_cuda(framework: &Framework, wanted: &WantedGoal) -> bool {
    let first = framework
        .builds
        .iter()
        .find(|build| wanted.release_of(build).is_some());
    !wanted.has_own_cuda(framework) && first.is_some_and(|build| !build.brings_cuda())
}

fn add_pytorch(goal: &Goal, wanted: &WantedGoal, frameworks: &mut Vec<WantedGoal>) -> Result<()> {
    let Some(need) = &goal.pytorch else {
        return Ok(());
    };
    if !super::goal_needs::is_known_release(goal, wanted) {
        return Ok(());
    }
    let needed = WantedGoal {
        specifiers: need.specifier.clone(),
        index: need.index.clone(),
        ..WantedGoal::any(PYTORCH)
    };
    let Some(named) = frameworks.iter_mut().find(|named| named.name == PYTORCH) else {
        frameworks.push(needed);
        return Ok(());
    };
    *named = named.and(&needed).ok_or_else(|| {
        let title = &goal.title;
        Error::refused(format!(
            "{title} and PyTorch {} conflict: {title} needs PyTorch {}",
            named.limits(),
            needed.limits()
        ))
        .hint("name other releases, or install for one of them at a time")
    })?;
    Ok(())
}

fn check_room_for(need: &ToolkitNeed, request: &Request) -> Result<()> {
    let title = need.title;
    let cause = if request.only_driver {
        format!("{title} needs a CUDA toolkit, and this plan is to have none")
    } else if need.parts.is_empty() && !request.parts.is_empty() {
        format!("{title} needs the whole toolkit and cuDNN, and `--only` takes less")
    } else if !need.parts.is_empty() && !request.profile.has_compiler() {
        format!("{title} needs the toolkit's headers, and the runtime profile has none")
    } else {
        return Ok(());
    };
    Err(Error::refused(cause).hint("leave out that option"))
}
