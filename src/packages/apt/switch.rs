//! A transaction with a pin of its own, as bash. That is how a script switches drivers.

use super::pins::SWITCH_PRIORITY;
use crate::base::shell::{self, Bash, quote};
use crate::packages::PackageSyntax;
use crate::steps::{DriverSwitch, Transaction};

const PINNED: &str = "-o Dir::Etc::Preferences=\"$pin\"";

pub fn with_own_pin(bash: Bash, command: &str, pin: &str, replaced: &[String]) -> Vec<String> {
    let mut statements = write_pin(bash, pin);
    let mut install = format!("{command} {PINNED}");
    if !replaced.is_empty() {
        statements.extend(sort_old_packages(bash, &shell::join(replaced)));
        install.push_str(" \"${old[@]}\"");
    }
    statements.extend([install, "rm \"$pin\"".into()]);
    statements
}

pub fn statements(bash: Bash, switch: &DriverSwitch, apt: &dyn PackageSyntax) -> Vec<String> {
    let DriverSwitch {
        transaction,
        versions,
        names,
    } = switch;
    let branch = transaction.driver_branch.unwrap_or_default();
    let install = Transaction {
        // Any name will do: it only lets apt remove packages.
        may_remove: names.clone(),
        options: [
            &transaction.options[..],
            &["-o".into(), "Dpkg::Options::=--force-overwrite".into()],
        ]
        .concat(),
        ..transaction.clone()
    };
    let command = format!(
        "{} {PINNED} \"${{old[@]}}\"",
        bash.as_root(&apt.command(&install))
    );
    let wanted = versions.trim_end_matches('*').replace('.', r"\.");
    let select =
        format!(r"/[ :]{wanted}| {branch}-/d; s/^installed ([0-9]+:)?[3-9][0-9]{{2}}[.-]\S* //p");
    let list = format!(
        "dpkg-query -Wf '${{db:Status-Status}} ${{Version}} ${{binary:Package}}\\n' {} 2>/dev/null || true",
        shell::join(names)
    );
    let others_removals =
        "sed -En '/nvidia|cuda-drivers|libcuda1|libnv|libxnvctrl/d; s/^Remv (\\S+).*/\\1/p'";
    let body = [
        write_pin(bash, transaction.pin.as_deref().unwrap_or_default()),
        sort_old_packages(bash, "$others"),
        vec![
            format!("lost=$({command} --simulate | {others_removals})"),
            "[ -z \"$lost\" ] || { echo \"error: the switch of driver would remove $lost\" >&2; exit 3; }".into(),
            command,
            "rm \"$pin\"".into(),
            format!("for name in $others; do [[ $name != *pinning* ]] || {}dpkg --purge \"$name\"; done", bash.sudo),
        ],
    ];
    let find = format!("others=$({{ {list}; }} | sed -En {})", quote(&select));
    [
        vec![find, "if [ \"$others\" ]; then".into()],
        body.concat(),
        vec!["fi".into()],
    ]
    .concat()
}

fn write_pin(bash: Bash, pin: &str) -> Vec<String> {
    vec![
        "pin=$(mktemp)".to_owned(),
        bash.write(&format!("{pin}\n"), "cat >\"$pin\""),
        "[ ! -e /etc/apt/preferences ] || cat /etc/apt/preferences >>\"$pin\"".into(),
    ]
}

/// Each of `names`, which are written for the shell, moves to the version that the pin switches to, or goes if it has none.
fn sort_old_packages(bash: Bash, names: &str) -> Vec<String> {
    let has_successor =
        format!("apt-cache {PINNED} policy \"$name\" | grep ' {SWITCH_PRIORITY}$' >/dev/null");
    let choose = format!("if {has_successor}; then old+=(\"$name\"); else old+=(\"$name-\"); fi");
    vec![
        "old=()".into(),
        bash.in_loop(&format!("for name in {names}"), &[choose], ""),
    ]
}
