//! A switch from whichever driver is installed, as bash.

use super::arguments::IGNORE_LOCKS;
use super::arguments::IGNORE_STREAMS;
use super::files;
use crate::base::shell::{self, Bash, quote};
use crate::packages::PackageSyntax;
use crate::steps::{DriverSwitch, Package};
use crate::words;

/// The old hold goes only once the packages have moved. The steps after these write the new one.
pub fn statements(bash: Bash, switch: &DriverSwitch, dnf: &dyn PackageSyntax) -> Vec<String> {
    let DriverSwitch {
        transaction,
        versions,
        names,
    } = switch;
    let sudo = bash.sudo;
    let wanted = versions.trim_end_matches('*').replace('.', r"\.");
    let select = quote(&format!(r"/^{wanted}/d; s/^[3-9][0-9]{{2}}\.\S* //p"));
    let list = format!(
        "rpm --query --all --queryformat '%{{VERSION}}-%{{RELEASE}} %{{NAME}}\\n' {} | sed -En {select}",
        shell::join(names)
    );
    let past_the_holds = shell::join(
        &[
            transaction.options.clone(),
            words![IGNORE_LOCKS, IGNORE_STREAMS],
        ]
        .concat(),
    );
    let new = transaction
        .install
        .iter()
        .filter(|package| package.name.contains("nvidia"));
    let new: Vec<String> = new
        .map(|package| dnf.spec(&Package::at(&package.name, versions)))
        .collect();
    let locks = quote(files::VERSION_LOCKS);
    let of_driver = names
        .iter()
        .map(|name| name.trim_end_matches('*'))
        .collect::<Vec<_>>()
        .join("|");
    vec![
        format!("others=$({list})"),
        "if [ \"$others\" ]; then".into(),
        format!("specs=(); for name in $others; do specs+=(\"$name\"-{}); done", quote(versions)),
        format!("mapfile -t moving < <({sudo}dnf -y -q repoquery {past_the_holds} --queryformat '%{{name}}-%{{version}}' --latest-limit 1 \"${{specs[@]}}\")"),
        "kept=$(rpm --query --all --queryformat '%{NAME}\\n' | grep -Fvx \"$others\" | grep -v nvidia | tr '\\n' ,)".into(),
        format!("{sudo}dnf install -y --allowerasing {past_the_holds} --setopt=protected_packages=\"$kept\" {} \"${{moving[@]}}\"", shell::join(&new)),
        format!("mapfile -t left < <({list})"),
        format!("[ -z \"${{left[*]}}\" ] || {sudo}rpm --erase \"${{left[@]}}\""),
        format!("{sudo}rm -f {}", quote(files::MODULE_STREAM)),
        format!("[ ! -e {locks} ] || {sudo}sed -Ei --follow-symlinks {} {locks}", quote(&format!("/^({of_driver})/d"))),
        "fi".into(),
    ]
}
