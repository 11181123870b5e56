//! What has to be known of the package manager to run it, and to read what it prints.

#[derive(Clone, Copy, Default)]
pub struct ToolBehaviour {
    /// These variables keep the tool, and its packages, from asking a question or restarting a service.
    pub variables: &'static [(&'static str, &'static str)],
    /// The argument that has it report its progress on descriptor 3.
    pub status_argument: Option<&'static str>,
    /// How its lines for progress bars start. They are kept out of the log and of errors.
    pub progress_prefixes: &'static [&'static str],
    /// What marks a line as a complaint, beside the word "error".
    pub complaint_signs: &'static [&'static str],
    /// The tool's own words for a full disk.
    pub full_disk_signs: &'static [&'static str],
}

impl ToolBehaviour {
    pub(super) fn is_progress(&self, line: &str) -> bool {
        let mut prefixes = self.progress_prefixes.iter();
        prefixes.any(|prefix| line.starts_with(prefix))
    }

    pub(super) fn is_complaint(&self, line: &str) -> bool {
        has_any(line, &["Error", "error"]) || has_any(line, self.complaint_signs)
    }

    pub(super) fn tells_of_full_disk(&self, line: &str) -> bool {
        has_any(line, &["No space left", "disk full"]) || has_any(line, self.full_disk_signs)
    }
}

pub(super) fn has_any(line: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| line.contains(phrase))
}
