//! What doctor found.

use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::widgets::{Lines, Page, TROUBLE};
use crate::base::text;

pub fn draw(page: &mut Page) {
    let diagnosis = &page.wizard.diagnosis;
    let problems = diagnosis.problems();
    let count = if problems.is_empty() {
        "no problems".into()
    } else {
        text::count(problems.len(), "problem")
    };
    page.heading(&format!("Found {count}"), "");
    page.buttons();
    let mut lines = Lines::new();
    for finding in problems {
        lines.extend(
            page.marked(
                "✗ ".fg(TROUBLE),
                &text::sentence(&finding.cause.to_string()),
            )
            .into_iter()
            .map(Stylize::bold),
        );
        lines.extend(page.marked("  Evidence  ".dim(), &finding.evidence));
        lines.extend(page.marked("  Remedy    ".dim(), &finding.remedy));
        lines.push(Line::default());
    }
    for install in &diagnosis.other_installs {
        lines.extend(page.prose(
            &format!(
                "{} was not installed by cuda-wizard. To remove it:",
                install.what
            ),
            Style::new(),
        ));
        lines.extend(
            page.marked("  ".into(), &install.removal)
                .into_iter()
                .map(Stylize::dim),
        );
    }
    page.scrolled(lines);
}
