//! The plan as an Ansible playbook that reports a change only when it made one.

use serde_norway::{Mapping, Value};

use super::commands::Statements;
use super::{Document, programs, yaml};
use crate::base::shell::{Bash, KERNEL};
use crate::steps::{Action, Plan, Scope, Step};

/// A mapping that keeps the order of its keys.
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => { Mapping::from_iter([$((Value::from($key), Value::from($value))),*]) };
}

// After the macro, which it uses too.
mod tasks;

use tasks::{literal, probed_shell};

const MAY_REBOOT: &str = "cuda_wizard_reboot | default(false) | bool";

pub fn ansible(document: &Document) -> String {
    let plan = document.plan;
    let bash = Statements::new(
        plan,
        Bash {
            sudo: "",
            is_multiline: true,
        },
    );
    let mut tasks = preparations(bash, plan);
    let mut results = Vec::new();
    let mut switch = plan.driver_switch.as_ref();
    for (number, step) in (1..).zip(&plan.steps) {
        if let Some(switch) = switch.take_if(|_| needs_the_old_driver_gone(step)) {
            let title = "Switch from another driver, if the machine has one";
            let probe = bash.syntax.conventions().list_installed;
            tasks.push(probed_shell(
                title,
                probe,
                &bash.syntax.switch_statements(bash.bash, switch),
                "switch",
            ));
            results.push("switch".into());
        }
        let result = format!("step_{number}");
        let mut of_step = tasks::of_step(bash, step, &result, &any_changed(&results));
        if let Some(last) = of_step.last_mut() {
            last.insert("register".into(), result.as_str().into());
            results.push(result);
        }
        tasks.extend(of_step);
    }
    if plan.steps.iter().any(|step| step.scope == Scope::Driver) {
        tasks.extend(reboot_tasks(&any_changed(&results)));
    }

    let play = map! {
        "name" => literal(&document.title),
        "hosts" => "all",
        "become" => plan.needs_root(),
        // With `--check` no repository is added, so its packages cannot be found yet.
        "ignore_errors" => "{{ ansible_check_mode }}",
        "environment" => map! {"DEBIAN_FRONTEND" => "noninteractive", "NEEDRESTART_SUSPEND" => "1"},
        "tasks" => tasks,
    };
    let yaml = yaml::document(&vec![play].into());
    format!(
        "# yamllint disable rule:line-length\n{}{yaml}{}",
        document.header(),
        document.footer()
    )
}

/// The source is in place by then. apt's pin comes before the source, and stands in the way of no switch.
fn needs_the_old_driver_gone(step: &Step) -> bool {
    step.scope == Scope::Driver && !matches!(step.action, Action::WriteFile { .. })
}

fn preparations(bash: Statements, plan: &Plan) -> Vec<Mapping> {
    let mut tasks = Vec::new();
    let mut specs = plan
        .transactions()
        .flat_map(|transaction| bash.syntax.specs(transaction));
    if specs.any(|spec| spec.contains(KERNEL)) {
        tasks.push(question(
            "Find the running kernel",
            "uname -r",
            "running_kernel",
        ));
    }
    let provision = programs::provide(bash, plan);
    if !provision.is_empty() {
        tasks.push(probed_shell(
            "Install the tools that the next tasks use",
            bash.syntax.conventions().list_installed,
            &provision,
            "tools",
        ));
    }
    tasks
}

fn any_changed(results: &[String]) -> String {
    format!(
        "([{}] | select('changed') | list | length > 0)",
        results.join(", ")
    )
}

/// A command that only reads, so it also runs with `--check`.
fn question(title: &str, command: &str, result: &str) -> Mapping {
    map! {
        "name" => title, "ansible.builtin.command" => command, "register" => result,
        "changed_when" => false, "failed_when" => false, "check_mode" => false,
    }
}

fn reboot_tasks(anything_changed: &str) -> [Mapping; 3] {
    let is_due = "driver.rc != 0";
    [
        question("Ask whether the driver is running", "nvidia-smi", "driver"),
        map! {
            "name" => "Reboot, if cuda_wizard_reboot allows it",
            "ansible.builtin.reboot" => Mapping::new(),
            "when" => vec![MAY_REBOOT, is_due, anything_changed],
        },
        map! {
            "name" => "Say that a reboot is due",
            "ansible.builtin.debug" => map! {"msg" => "The driver loads at the next reboot. Set cuda_wizard_reboot=true to allow one."},
            "when" => vec![&format!("not ({MAY_REBOOT})"), is_due],
        },
    ]
}
