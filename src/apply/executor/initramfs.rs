//! Rebuilding only the initramfs images that disagree with the machine about nouveau. Each takes many seconds.

use crate::base::host::Host;
use crate::base::lists::without_repeats;
use crate::base::paths;
use crate::detect::modprobe::bans_older_than;
use crate::packages::PackageSession;

/// `None` where the running kernel's image is not in its usual place, so that the system's own tool has to find them.
pub fn commands(site: &PackageSession) -> Option<Vec<Vec<String>>> {
    let host = site.host();
    let image_of = |kernel: &str| {
        Some(site.syntax().initramfs(kernel)).filter(|image| host.is_file(&image.path))
    };
    let kernel = site.machine.kernel.as_ref()?;
    image_of(&kernel.release)?;
    // These come first, so that a failure with an old kernel leaves them done.
    let in_use = kernel.next_release.iter().chain([&kernel.release]).cloned();
    let kernels = without_repeats(in_use.chain(host.list("/lib/modules")));
    let mut commands = Vec::new();
    for image in kernels.iter().filter_map(|kernel| image_of(kernel)) {
        let listing = host.output(image.lister, &[&image.path]);
        if listing.is_some_and(|listing| is_current(host, &image.path, &listing)) {
            site.session
                .output(&format!("{} is up to date.", image.path));
        } else {
            commands.push(image.rebuild);
        }
    }
    Some(commands)
}

/// A listing gives names only, so a file counts as the machine's own if that has not changed since the image was made.
fn is_current(host: &Host, image: &str, listing: &str) -> bool {
    let last_words = listing
        .lines()
        .filter_map(|line| line.split_whitespace().next_back());
    let files: Vec<String> = last_words
        .map(|path| format!("/{}", path.trim_start_matches(['.', '/'])))
        .collect();
    let mut settings = files
        .iter()
        .filter(|path| path.contains("/modprobe.d/") && path.ends_with(".conf"));
    if !host.exists(paths::BLACKLIST) {
        return !files.is_empty() && settings.all(|path| host.exists(path));
    }
    let keeps_out = |module: &str| {
        let bans = bans_older_than(host, module, image);
        settings.clone().any(|path| {
            bans.iter()
                .any(|ban| host.follow(ban) == host.follow(path) || ban.ends_with(path))
        })
    };
    let has_nova = files
        .iter()
        .any(|path| path.replace('-', "_").contains("/nova_core.ko"));
    keeps_out("nouveau") && (!has_nova || keeps_out("nova_core"))
}
