//! Fetching the files of the transactions in the background, while earlier steps and batches run.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};

use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::paths;
use crate::download::{self, Remote};
use crate::packages::{PackageManager, PackageSession, Resolution};
use crate::session::Session;

/// In bytes. Each check starts several processes, which costs more than hashing a small file.
const WORTH_A_CHECK: u64 = 4 << 20;

/// SHA-256 sums.
type Sums = BTreeSet<String>;

enum Report {
    /// These have arrived, and the package manager has no objection to them.
    Checked(Vec<Remote>),
    /// Nothing more will come of these.
    Ended(Sums),
}

#[derive(Default)]
pub struct Prefetch {
    /// `None` until it starts.
    reports: Option<Receiver<Report>>,
    pending: Sums,
    checked: Sums,
}

impl Prefetch {
    /// Fetches the files of one transaction after another. Whatever fails here is tried again in its own step.
    pub fn start(site: &PackageSession, transactions: &[Resolution]) -> Self {
        let mut pending = Sums::new();
        let mut queues = Vec::new();
        for resolution in transactions {
            let mut files = files_to_fetch(site, resolution);
            files.retain(|file| pending.insert(file.sha256.clone()));
            queues.push(files);
        }
        let (sender, reports) = mpsc::channel();
        let (session, client, manager) =
            (site.session.clone(), site.client.clone(), site.manager());
        std::thread::spawn(move || {
            let (session, sender) = (&session, &sender);
            std::thread::scope(|scope| {
                for files in &queues {
                    let (arrivals, arrived) = mpsc::channel();
                    scope.spawn(move || {
                        check_as_they_come(session, manager, &arrived, sender);
                        let _ = sender.send(Report::Ended(
                            files.iter().map(|file| file.sha256.clone()).collect(),
                        ));
                    });
                    let _ = download::fetch(
                        session,
                        &client,
                        files,
                        paths::DOWNLOADS.as_ref(),
                        |file| {
                            let _ = arrivals.send(file.clone());
                        },
                    );
                }
            });
        });
        Self {
            reports: Some(reports),
            pending,
            checked: Sums::new(),
        }
    }

    pub fn is_checked(&self, host: &Host, file: &Remote) -> bool {
        self.checked.contains(&file.sha256)
            && host.exists(file.cached_in(paths::DOWNLOADS.as_ref()))
    }

    /// Takes note of what has happened by now. Returns whether any of `files` is still to come.
    pub fn is_fetching(&mut self, files: &[Remote]) -> bool {
        while let Some(report) = self
            .reports
            .as_ref()
            .and_then(|reports| reports.try_recv().ok())
        {
            self.take(report);
        }
        files.iter().any(|file| self.pending.contains(&file.sha256))
    }

    pub fn wait_for_news(&mut self, session: &Session) -> Result<()> {
        if let Some(reports) = &self.reports {
            self.take(session.receive(reports)?);
        }
        Ok(())
    }

    /// So that no file is fetched twice at once.
    pub fn wait_for(&mut self, session: &Session, files: &[Remote]) -> Result<()> {
        while self.is_fetching(files) {
            self.wait_for_news(session)?;
        }
        Ok(())
    }

    fn take(&mut self, report: Report) {
        match report {
            Report::Checked(files) => {
                for file in files {
                    self.pending.remove(&file.sha256);
                    self.checked.insert(file.sha256);
                }
            }
            Report::Ended(sums) => self.pending.retain(|sum| !sums.contains(sum)),
        }
    }
}

/// A file that the package manager has already is only checked, or else left to it.
fn files_to_fetch(site: &PackageSession, resolution: &Resolution) -> Vec<Remote> {
    let (host, cache) = (site.host(), Path::new(paths::DOWNLOADS));
    let mut files = resolution.files_in_order();
    site.manager().place_downloads(host, &mut files, &|_| false);
    let is_adopted =
        |file: &Remote| download::make_cache(host, cache).is_ok() && file.adopt(host, cache);
    files.retain(|file| file.is_fetchable() && (!file.is_in_place(host) || is_adopted(file)));
    files
}

fn check_as_they_come(
    session: &Session,
    manager: &dyn PackageManager,
    arrived: &Receiver<Remote>,
    reports: &Sender<Report>,
) {
    while let Some(files) = next_to_check(arrived) {
        if manager.check_downloads(session, &files) {
            let _ = reports.send(Report::Checked(files));
        }
    }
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
