//! What can be removed from a machine that is set up.

use crate::app::status::Status;
use crate::catalog::Cuda;
use crate::plan::uninstall::Removal;

pub struct RemovalRow {
    pub label: String,
    pub summary: &'static str,
    pub removal: Removal,
}

/// The toolkits come first, in the machine's order.
pub fn rows(status: &Status) -> Vec<RemovalRow> {
    let row = |label: String, summary, removal| RemovalRow {
        label,
        summary,
        removal,
    };
    let machine = &status.machine;
    let mut rows = Vec::new();
    for toolkit in &machine.toolkits {
        let removal = Removal::Toolkit(toolkit.version.into());
        rows.push(row(
            format!("CUDA {}", toolkit.version),
            "with the libraries that only it uses",
            removal,
        ));
    }
    for goal in machine.setup.wishes.iter().flat_map(|wishes| &wishes.goals) {
        let removal = Removal::Wishes {
            goals: vec![goal.wanted.name.clone()],
            components: Vec::new(),
        };
        rows.push(row(
            format!("The set-up for {}", goal.title),
            "what only that program needed",
            removal,
        ));
    }
    for component in &status.components {
        let removal = Removal::Wishes {
            goals: Vec::new(),
            components: vec![component.name.clone()],
        };
        rows.push(row(component.name.clone(), "one component", removal));
    }
    rows.push(row(
        "All but the driver".into(),
        "all else that cuda-wizard added",
        Removal::AllButTheDriver,
    ));
    rows.push(row(
        "Everything".into(),
        "the driver too, if cuda-wizard added it",
        Removal::Everything,
    ));
    rows
}

pub fn row_of_toolkit(status: &Status, cuda: Cuda) -> Option<usize> {
    status
        .machine
        .toolkits
        .iter()
        .position(|toolkit| toolkit.version == cuda)
}
