//! The plan before anything runs: what happens to the machine, or on one key the exact commands.

use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::page::{Page, after_a_gap, notice};
use super::pane::{Pane, label, wrap_or_cut};
use super::plan;
use super::style::{self, COMMAND, GOOD, Lines};
use crate::app::Proposal;
use crate::app::overview::{self, Touched};
use crate::base::error::Exit;
use crate::base::shell::quote;
use crate::base::text;
use crate::export;
use crate::machine::Profile;
use crate::steps::{Action, Plan, Step};
use crate::ui::wizard::buttons::{UNDO, run_label};
use crate::ui::wizard::confirmation::Sight;
use crate::ui::wizard::state::{LookUp, Wizard};

/// A window of this size always does, however long a plan is.
const USUAL_WINDOW: (u16, u16) = (80, 24);
pub const TOO_SMALL: &str =
    "Enlarge the window to see the plan. Nothing can be installed until then.";

pub fn draw(page: &mut Page, window: Rect) {
    let wizard = page.wizard;
    let Some(proposal) = &wizard.proposal else {
        return;
    };
    page.main.heading(&title(proposal), "");
    let essentials = essentials(&page.main, wizard, proposal);
    let needed = essentials.len();
    let body = if wizard.is_showing_detail && proposal.has_steps() {
        all_commands(&page.main, &proposal.job.plan)
    } else if wizard.awaits_fixes() {
        essentials
    } else {
        if let Some(side) = &mut page.side {
            side.add(|pane| beside(pane, wizard, proposal));
        }
        let touched =
            plan::files_and_services(&page.main, &touched_beside_titles(wizard, proposal));
        [
            essentials,
            after_a_gap(plan::notes(&page.main, proposal)),
            after_a_gap(touched),
        ]
        .concat()
    };
    let room = page.text_and_buttons(body);
    let is_usual = window.width >= USUAL_WINDOW.0 && window.height >= USUAL_WINDOW.1;
    if room < needed && !is_usual {
        page.main.top = [page.main.prose(TOO_SMALL), notice(&page.main, wizard)].concat();
        return wizard.confirmation.note_sight(Sight::DoesNotFit);
    }
    wizard.confirmation.note_sight(Sight::Drawn);
}

fn title(proposal: &Proposal) -> String {
    let job = &proposal.job;
    let machine = job.machine.title();
    match &proposal.selection {
        None => proposal.title.clone(),
        Some(_) if !job.request.is_install() => proposal.title.trim_end_matches('.').into(),
        Some(selection) if job.request.names_a_goal() => {
            format!("The plan {}, with {machine}", selection.reason)
        }
        Some(_) => format!("The plan for {machine}"),
    }
}

/// What consent is given to.
fn essentials(pane: &Pane, wizard: &Wizard, proposal: &Proposal) -> Lines {
    match &wizard.look_up {
        LookUp::Failed(error) if wizard.awaits_fixes() => return pane.error(error),
        _ if wizard.awaits_fixes() => {
            return pane.marked(style::spinner(wizard), "Asking the repositories for fixes");
        }
        _ if !proposal.has_steps() => return pane.prose(&plan::nothing_to_do(proposal)),
        _ => {}
    }
    let mut rows = download(pane, wizard, proposal);
    rows.extend(
        overview::disk(&wizard.context.catalog, proposal)
            .iter()
            .flat_map(|disk| plan::disk(pane, disk)),
    );
    rows.extend(plan::removals(pane, proposal, wizard.freed_bytes));
    let purposes = Touched::by(&proposal.job.plan).purposes;
    if !purposes.is_empty() {
        rows.extend(pane.row("Also", &text::capitalised(&purposes.join(" · "))));
    }
    let containers = overview::containers(proposal, wizard.health.running_containers);
    rows.extend(
        containers
            .iter()
            .flat_map(|words| pane.row("Docker", words)),
    );
    rows.extend(pane.row("Reboot", plan::reboot(proposal)));
    if wizard.can_run() && run_label(wizard) != UNDO {
        rows.extend(pane.row("Undo", &undo(proposal)));
    }
    let refusal = match &wizard.look_up {
        LookUp::Failed(error) if error.exit == Exit::Refused => pane.error(error),
        LookUp::Failed(error) => pane.marked(
            style::warning(),
            &format!("The sizes are estimates, because {}.", error.message),
        ),
        _ => Vec::new(),
    };
    [
        plan::products(pane, wizard, proposal),
        after_a_gap(rows),
        after_a_gap(refusal),
    ]
    .concat()
}

fn download(pane: &Pane, wizard: &Wizard, proposal: &Proposal) -> Lines {
    let catalog = &wizard.context.catalog;
    let size = overview::download(catalog, proposal);
    let is_asking = matches!(wizard.look_up, LookUp::Due | LookUp::Running(_));
    let mut line = Line::from(label("Download"));
    line.extend(size.map(|size| Span::from(format!("{size}  "))));
    if is_asking {
        line.extend([style::spinner(wizard), "asking for exact sizes".dim()]);
    }
    let mut lines = Vec::from_iter((is_asking || size.is_some()).then_some(line));
    if let Some(saved) = overview::profiler_bytes(catalog, proposal) {
        let offer = match proposal.job.request.profile {
            Profile::Full => format!("`p` leaves out the profilers, and saves {saved}"),
            _ => format!("Leaving out the profilers saves {saved}. `p` adds them"),
        };
        lines.extend(pane.row("", &offer));
    }
    lines
}

fn undo(proposal: &Proposal) -> String {
    match &proposal.job.request.prefix {
        Some(prefix) => format!("`cuda-wizard uninstall --prefix {}`", quote(prefix)),
        None => "`cuda-wizard rollback`, or History in this wizard".into(),
    }
}

/// A plan that changes no product is shown as its steps, and their titles name some of the files.
fn touched_beside_titles(wizard: &Wizard, proposal: &Proposal) -> Touched {
    let plan = &proposal.job.plan;
    let mut touched = Touched::by(plan);
    if overview::products(&wizard.context.catalog, proposal).is_empty() {
        touched
            .files
            .retain(|(_, path)| plan.steps.iter().all(|step| !step.title.contains(path)));
    }
    touched
}

/// The steps, with as many of their reasons as there is room for. Those that install packages come first for that.
fn beside(pane: &Pane, wizard: &Wizard, proposal: &Proposal) -> Lines {
    if !proposal.has_steps() {
        return pane.rows(&proposal.job.machine.facts(&wizard.context.catalog));
    }
    let steps = &proposal.job.plan.steps;
    let mut blocks: Vec<Lines> = (1..)
        .zip(steps)
        .map(|(number, step)| step_title(pane, number, step))
        .collect();
    let mut order: Vec<(usize, &Step)> = steps.iter().enumerate().collect();
    order.sort_by_key(|(_, step)| !matches!(step.action, Action::Transact(_)));
    for (index, step) in order {
        let reason = reason(pane, step);
        if blocks.iter().map(Vec::len).sum::<usize>() + reason.len() <= pane.room() {
            blocks[index].extend(reason);
        }
    }
    blocks.concat()
}

fn all_commands(pane: &Pane, plan: &Plan) -> Lines {
    let of_step = |(number, step)| {
        [
            step_title(pane, number, step),
            reason(pane, step),
            commands(pane, plan, step),
        ]
        .concat()
    };
    (1..)
        .zip(&plan.steps)
        .map(of_step)
        .collect::<Vec<Lines>>()
        .join(&Line::default())
}

fn step_title(pane: &Pane, number: usize, step: &Step) -> Lines {
    style::bold(pane.marked(format!("{number:2} ").fg(GOOD), &step.title))
}

fn reason(pane: &Pane, step: &Step) -> Lines {
    if step.reason.is_empty() {
        return Vec::new();
    }
    style::dim(pane.marked("   ".into(), &step.reason))
}

fn commands(pane: &Pane, plan: &Plan, step: &Step) -> Lines {
    let width = pane.width().saturating_sub(5);
    let statements = export::statements(plan, step);
    let mut lines = Lines::new();
    for line in statements.iter().flat_map(|statement| statement.lines()) {
        for (index, piece) in wrap_or_cut(line, width).iter().enumerate() {
            let indent = if index == 0 { "   " } else { "     " };
            lines.push(format!("{indent}{piece}").fg(COMMAND).into());
        }
    }
    lines
}
