//! Fetching the files of later transactions in the background, while earlier steps run.

use std::collections::BTreeSet;
use std::sync::mpsc;

use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::paths;
use crate::download::Remote;
use crate::packages::{PackageManager, PackageSession};
use crate::session::Session;

/// In bytes. Each check starts several processes, which costs more than hashing a small file.
const WORTH_A_CHECK: u64 = 48 << 20;

/// SHA-256 sums.
type Sums = BTreeSet<String>;

#[derive(Default)]
pub struct Prefetch {
    /// A batch for each transaction, until they start.
    queued: Vec<(Vec<Remote>, mpsc::Sender<Sums>)>,
    /// Each batch that nobody has waited for, and where it reports the files that the package manager has checked.
    expected: Vec<(Sums, mpsc::Receiver<Sums>)>,
    checked: Sums,
}

impl Prefetch {
    /// Batches are fetched in the order that they were queued, and no file is in two.
    pub fn queue(&mut self, mut files: Vec<Remote>) {
        let is_expected = |file: &Remote| {
            self.expected
                .iter()
                .any(|(sums, _)| sums.contains(&file.sha256))
        };
        files.retain(|file| file.is_fetchable() && !is_expected(file));
        let (sender, report) = mpsc::channel();
        self.expected.push((
            files.iter().map(|file| file.sha256.clone()).collect(),
            report,
        ));
        self.queued.push((files, sender));
    }

    /// Whatever fails here is tried again in its own step.
    pub fn start(&mut self, site: &PackageSession) {
        let batches = std::mem::take(&mut self.queued);
        let session = site.session.clone();
        let client = site.client.clone();
        let manager = site.manager();
        std::thread::spawn(move || {
            std::thread::scope(|scope| {
                for (files, report) in batches {
                    let (sender, ready) = mpsc::channel();
                    let session = &session;
                    scope.spawn(move || report.send(check_as_they_come(session, manager, ready)));
                    let _ = crate::download::fetch(
                        session,
                        &client,
                        &files,
                        paths::DOWNLOADS.as_ref(),
                        |file| {
                            let _ = sender.send(file.clone());
                        },
                    );
                }
            });
        });
    }

    /// Waits for every running batch that holds one of `files`, so that no file is fetched twice at once.
    pub fn wait_for(&mut self, session: &Session, files: &[Remote]) -> Result<()> {
        let holds_one =
            |(sums, _): &mut (Sums, _)| files.iter().any(|file| sums.contains(&file.sha256));
        for (_, report) in self.expected.extract_if(.., holds_one) {
            self.checked.extend(session.receive(&report)?);
        }
        Ok(())
    }

    pub fn is_checked(&self, host: &Host, file: &Remote) -> bool {
        self.checked.contains(&file.sha256)
            && host.exists(file.cached_in(paths::DOWNLOADS.as_ref()))
    }
}

fn check_as_they_come(
    session: &Session,
    manager: &dyn PackageManager,
    ready: mpsc::Receiver<Remote>,
) -> Sums {
    let mut checked = Sums::new();
    while let Some(files) = next_to_check(&ready) {
        if manager.check_downloads(session, &files) {
            checked.extend(files.into_iter().map(|file| file.sha256));
        }
    }
    checked
}

/// Waits until enough has arrived to be worth a check, or the download has ended.
fn next_to_check(ready: &mpsc::Receiver<Remote>) -> Option<Vec<Remote>> {
    let mut files = Vec::new();
    let mut bytes = 0;
    while bytes < WORTH_A_CHECK
        && let Ok(file) = ready.recv()
    {
        bytes += file.size;
        files.push(file);
    }
    files.extend(ready.try_iter());
    (!files.is_empty()).then_some(files)
}
