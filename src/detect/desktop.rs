//! Whether the machine has a desktop, with a display manager or without one.

use crate::base::host::Host;
use crate::machine::Machine;

const DISPLAY_MANAGERS: [&str; 6] = ["gdm3", "gdm", "sddm", "lightdm", "lxdm", "xdm"];
const MARKERS: [&str; 3] = [
    "/etc/systemd/system/display-manager.service",
    "/etc/X11/default-display-manager",
    "/tmp/.X11-unix/X0",
];
const DISPLAY_SERVERS: [&str; 10] = [
    "Xorg",
    "X",
    "Xwayland",
    "gnome-shell",
    "kwin_wayland",
    "sway",
    "Hyprland",
    "weston",
    "labwc",
    "niri",
];

pub fn is_present(host: &Host, machine: &Machine) -> bool {
    DISPLAY_MANAGERS.iter().any(|name| machine.has(name))
        || MARKERS
            .iter()
            .any(|path| host.link(path).is_some() || host.exists(path))
        || has_graphical_session(host)
        || runs_a_display_server(host)
}

fn has_graphical_session(host: &Host) -> bool {
    let is_graphical = |kind: &str| ["x11", "wayland"].contains(&kind);
    let sessions = host
        .paths_in("/run/systemd/sessions")
        .into_iter()
        .filter_map(|path| host.read(&path));
    let mut sockets = host
        .paths_in("/run/user")
        .into_iter()
        .flat_map(|folder| host.list(&folder));
    host.variable("XDG_SESSION_TYPE")
        .is_some_and(|kind| is_graphical(&kind))
        || sockets.any(|name| name.starts_with("wayland-"))
        || sessions.into_iter().any(|text| {
            text.lines()
                .filter_map(|line| line.strip_prefix("TYPE="))
                .any(is_graphical)
        })
}

fn runs_a_display_server(host: &Host) -> bool {
    let processes = host
        .list("/proc")
        .into_iter()
        .filter(|name| name.parse::<u32>().is_ok());
    processes
        .filter_map(|pid| host.read(format!("/proc/{pid}/comm")))
        .any(|name| DISPLAY_SERVERS.contains(&name.trim()))
}
