//! EPEL's release package. dnf does not check a package that is named by its address, so that is done here.

use std::path::Path;

use tempfile::TempDir;

use super::super::workspace;
use super::signatures::PrivateKeyring;
use crate::base::error::{Error, Result};
use crate::download::http::{Client, unreachable};
use crate::session::Session;
use crate::steps::{Plan, SignedPackage, Transaction};
use crate::stored::bundle::{EPEL_KEY, EPEL_RELEASE};
use crate::words;

/// Refuses a wrong key or package while nothing has been changed yet.
pub fn check(session: &Session, client: &Client, plan: &Plan) -> Result<()> {
    match plan.signed_package() {
        Some(package) => fetch(session, client, package, private_folder(session)?.path()),
        None => Ok(()),
    }
}

/// `transaction` with a checked copy in place of the package's address, and the folder that must outlive it.
pub fn with_checked_copy(
    session: &Session,
    client: &Client,
    transaction: &Transaction,
) -> Result<(Transaction, Option<TempDir>)> {
    let Some(package) = &transaction.signed_package else {
        return Ok((transaction.clone(), None));
    };
    let folder = private_folder(session)?;
    fetch(session, client, package, folder.path())?;
    Ok((
        transaction.with_copy_at(&folder.path().join(EPEL_RELEASE).to_string_lossy()),
        Some(folder),
    ))
}

/// Puts the package and its key into `folder`, and checks both.
pub fn fetch(
    session: &Session,
    client: &Client,
    package: &SignedPackage,
    folder: &Path,
) -> Result<()> {
    session.status("Checking EPEL's release package");
    let download = |url: &str| {
        client
            .small_file(session, url)?
            .ok_or_else(|| unreachable(url, "404 Not Found"))
    };
    let key = String::from_utf8_lossy(&download(&package.key_url)?).into_owned();
    if !package.pin.accepts(&key) {
        return Err(Error::refused(format!(
            "{} is not EPEL's pinned signing key",
            package.key_url
        ))
        .hint(
            "a proxy may be answering in that server's place; set EPEL up yourself, then try again",
        ));
    }
    session.host.write_in_place(folder.join(EPEL_KEY), &key)?;
    session
        .host
        .write_in_place(folder.join(EPEL_RELEASE), download(&package.url)?)?;
    require_signature(session, &folder.join(EPEL_RELEASE), &key, &package.url)
}

pub fn require_signature(session: &Session, package: &Path, key: &str, origin: &str) -> Result<()> {
    let folder = private_folder(session)?;
    let key_file = folder.path().join(EPEL_KEY);
    session.host.write_in_place(&key_file, key)?;
    let keyring = PrivateKeyring::in_folder(session, folder.path());
    keyring.import(&key_file)?.or_fail()?;
    if keyring.unsigned(words![package.display()])?.is_empty() {
        return Ok(());
    }
    let hint = "set EPEL up yourself from a source that you trust, then try again";
    Err(Error::refused(format!("{origin} is not signed with EPEL's pinned key")).hint(hint))
}

/// The key that a release package would install. It counts only if it matches the pin.
pub fn key_inside(session: &Session, package: &Path) -> Option<String> {
    const END: &str = "-----END PGP PUBLIC KEY BLOCK-----";
    // A cpio archive holds each file as it is.
    let files = session.host.output("rpm2cpio", &[package.to_str()?])?;
    let start = files.find("-----BEGIN PGP PUBLIC KEY BLOCK-----")?;
    let (key, _) = files[start..].split_once(END)?;
    Some(format!("{key}{END}\n"))
}

fn private_folder(session: &Session) -> Result<TempDir> {
    Ok(session
        .host
        .temp_folder_in(workspace::temporary_root(&session.host), 0o700)?)
}
