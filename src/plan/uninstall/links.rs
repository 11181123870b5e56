//! Pointing /usr/local/cuda and its like where they led before.

use super::removal::Uninstall;
use crate::base::paths;
use crate::machine::{FollowUp, Product};
use crate::steps::{Action, Plan, Scope};
use crate::words;

pub fn restore(uninstall: Uninstall) -> Plan {
    let mut plan = Plan::default();
    for (link, target) in &uninstall.journal.links_before {
        let home = uninstall.present.links.get(link);
        if home.is_none_or(|home| is_our_choice(uninstall, home)) {
            let action = Action::run(words!["ln", "-sfnT", "--", target, link]);
            plan.push(
                Scope::Undo,
                format!("Point {link} at {target} again"),
                "",
                action,
            );
            plan.append(uninstall.syntax().follow_up(
                Scope::Undo,
                FollowUp::RefreshLoaderCache,
                "",
            ));
        }
    }
    plan.append(activate_earlier_toolkit(uninstall));
    plan
}

fn activate_earlier_toolkit(uninstall: Uninstall) -> Plan {
    let Some((home, is_registered)) = uninstall.journal.active_before.clone() else {
        return Plan::default();
    };
    let active = uninstall
        .machine
        .active_toolkit()
        .map(|toolkit| &toolkit.home);
    let is_displaced =
        active.is_none_or(|active| *active != home && is_our_choice(uninstall, active));
    let had_own_link = uninstall
        .journal
        .links_before
        .contains_key(paths::ACTIVE_TOOLKIT);
    if !is_displaced || had_own_link || !uninstall.present.has_earlier_toolkit {
        return Plan::default();
    }
    let title = format!("Make {home} the active toolkit again");
    Plan::of_step(
        Scope::Undo,
        title,
        "",
        Action::Activate {
            home,
            is_registered,
        },
    )
}

/// A link that the user has since pointed at a toolkit of their own stays as it is.
fn is_our_choice(uninstall: Uninstall, home: &str) -> bool {
    let toolkit = uninstall
        .machine
        .toolkits
        .iter()
        .find(|toolkit| toolkit.home == home);
    let has_our_packages = toolkit.is_some_and(|toolkit| {
        !uninstall
            .own_packages_of(&Product::Toolkit(toolkit.version))
            .is_empty()
    });
    let is_our_folder = uninstall
        .present
        .folders
        .iter()
        .any(|folder| folder == home);
    let activated = uninstall.journal.activated.as_ref();
    has_our_packages || is_our_folder || activated.is_none_or(|activated| activated == home)
}
