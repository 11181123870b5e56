//! dnf's proxy and logins, so that the wizard's own downloads go the same way.

use url::Url;

use super::super::sections::{Section, ini_sections};
use super::sources;
use crate::base::host::Host;
use crate::download::{Login, NetworkSettings};

pub fn settings(host: &Host) -> NetworkSettings {
    let proxy = proxy(host).map(|proxy| ("http::proxy".into(), proxy.into()));
    NetworkSettings {
        configured_proxies: proxy.into_iter().collect(),
        proxy_variables: host.proxy_variables(),
        logins: logins(host),
    }
}

fn proxy(host: &Host) -> Option<Url> {
    let sections = ini_sections(&host.read(super::files::SETTINGS)?);
    let main = sections.iter().find(|section| section.name == "main")?;
    let mut proxy = Url::parse(&main.value("proxy")?).ok()?;
    if let Some(user) = main.value("proxy_username") {
        proxy.set_username(&user).ok()?;
        proxy
            .set_password(main.value("proxy_password").as_deref())
            .ok()?;
    }
    Some(proxy)
}

fn logins(host: &Host) -> Vec<Login> {
    let files = sources::files(host)
        .into_iter()
        .filter_map(|path| host.read(&path));
    files
        .flat_map(|text| ini_sections(&text))
        .filter_map(|section| in_section(&section))
        .collect()
}

fn in_section(section: &Section) -> Option<Login> {
    let addresses = section.value("baseurl")?;
    // What follows the first of dnf's variables is not known here.
    let address = addresses.split([' ', ',', '\n', '$']).next()?;
    match section.value("username") {
        Some(user) => Some(Login {
            scope: Url::parse(address).ok()?,
            user,
            password: section.value("password")?,
        }),
        None => Login::in_address(address),
    }
}
