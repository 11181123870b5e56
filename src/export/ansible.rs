//! The plan as an Ansible playbook that reports a change only when it made one.

use serde_norway::value::{Tag, TaggedValue};
use serde_norway::{Mapping, Value};

use super::Document;
use super::commands::Statements;
use super::yaml;
use crate::base::paths;
use crate::base::shell::{Bash, KERNEL, quote};
use crate::packages::AnsibleValue;
use crate::steps::{Action, Scope, Step};

/// A mapping that keeps the order of its keys.
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => { Mapping::from_iter([$((Value::from($key), Value::from($value))),*]) };
}

const KERNEL_FACT: &str = "{{ running_kernel.stdout }}";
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
    let mut tasks = Vec::new();
    if plan
        .transactions()
        .flat_map(|transaction| bash.syntax.specs(transaction))
        .any(|spec| spec.contains(KERNEL))
    {
        tasks.push(question(
            "Find the running kernel",
            "uname -r",
            "running_kernel",
        ));
    }
    if let Some(tools) = bash.tools(plan) {
        tasks.push(probed_shell(
            "Install the tools that the next tasks use",
            "type -P curl gpg jq xz",
            &[tools],
            "tools",
        ));
    }

    let mut results = Vec::new();
    for (number, step) in (1..).zip(&plan.steps) {
        let result = format!("step_{number}");
        let mut of_step = step_tasks(bash, step, &result, &any_changed(&results));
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

/// `result` is the name of the step's result. `earlier_changed` is the condition that a task before it changed something.
fn step_tasks(bash: Statements, step: &Step, result: &str, earlier_changed: &str) -> Vec<Mapping> {
    let task = |module: &str, arguments: Mapping| map! {"name" => literal(&step.title), format!("ansible.builtin.{module}") => arguments};
    let probed = |probe: String| {
        vec![probed_shell(
            &step.title,
            &probe,
            &bash.of(&step.action),
            result,
        )]
    };
    let with = |mut task: Mapping, more: Mapping| {
        task.extend(more);
        vec![task]
    };
    let shell = || task("shell", shell_arguments(&bash.of(&step.action)));
    let after_a_change = map! {"when" => earlier_changed, "changed_when" => true};

    match &step.action {
        Action::WriteFile { path, contents } => {
            let (folder, _) = path.rsplit_once('/').unwrap_or_default();
            let own_folder = (path == paths::PERSISTENCE_SETTINGS).then(|| {
                task(
                    "file",
                    map! {"path" => folder, "state" => "directory", "mode" => "u=rwx,go=rx"},
                )
            });
            let copy = task(
                "copy",
                map! {"dest" => literal(path), "content" => literal(contents), "mode" => "u=rw,go=r"},
            );
            own_folder.into_iter().chain([copy]).collect()
        }
        Action::AddSetting { path, line } => vec![task(
            "lineinfile",
            map! {"path" => literal(path), "line" => literal(line), "create" => true, "mode" => "u=rw,go=r"},
        )],
        Action::AddDockerRuntime => probed(format!("cksum {}", paths::DOCKER_SETTINGS)),
        Action::SetLines { path, add, remove } => {
            let line = |line: &String, state: &str| {
                task(
                    "lineinfile",
                    map! {"path" => literal(path), "line" => literal(line), "state" => state, "create" => true, "mode" => "u=rw,go=r"},
                )
            };
            remove
                .iter()
                .map(|text| line(text, "absent"))
                .chain(add.iter().map(|text| line(text, "present")))
                .collect()
        }
        Action::Refresh => with(
            task(
                bash.syntax.ansible_module(&Default::default()).name,
                map! {"update_cache" => true},
            ),
            map! {"changed_when" => false},
        ),
        // Ansible's modules take no options, such as the one that names the checked key, and cannot swap packages.
        Action::Transact(transaction)
            if transaction.pin.is_some()
                || transaction.signed_package.is_some()
                || !transaction.options.is_empty()
                || !transaction.remove.is_empty() =>
        {
            probed(bash.syntax.conventions().list_installed.into())
        }
        Action::Transact(transaction) => {
            let module = bash.syntax.ansible_module(transaction);
            let arguments = module
                .arguments
                .into_iter()
                .map(|(name, value)| (name.into(), argument(value)));
            let tolerance = if transaction.is_optional {
                map! {"failed_when" => false}
            } else {
                Mapping::new()
            };
            with(task(module.name, arguments.collect()), tolerance)
        }
        Action::StartService { name } => {
            vec![task(
                "systemd",
                map! {"name" => literal(name), "enabled" => true, "state" => "started"},
            )]
        }
        Action::InstallKey { path, .. } | Action::EditSource { path, .. } => {
            probed(format!("cksum {}", quote(path)))
        }
        Action::SelectStream { .. } => probed(format!("cat {}", paths::MODULE_STREAM)),
        Action::SwitchRepository { .. } => {
            probed(bash.syntax.conventions().list_repositories.into())
        }
        Action::Activate { .. } => probed(format!("readlink -f {}", paths::ACTIVE_TOOLKIT)),
        Action::Unpack(archives) => probed(format!(
            "find {} ! -type d -printf '%i %p\\n' | sort | cksum",
            quote(&archives.folder)
        )),
        // ansible-lint wants modules for these programs, and none does just what they are run for.
        Action::Run { command, may_fail }
            if !["systemctl", "rm"].contains(&command[0].as_str()) =>
        {
            let mut run = task(
                "command",
                map! {"argv" => command.iter().map(|word| package(word)).collect::<Vec<_>>()},
            );
            if *may_fail {
                run.extend(map! {"failed_when" => false});
            }
            with(run, after_a_change)
        }
        Action::Run { .. } | Action::RestartDocker { .. } => with(shell(), after_a_change),
        _ => with(shell(), map! {"changed_when" => false}),
    }
}

fn argument(value: AnsibleValue) -> Value {
    match value {
        AnsibleValue::Text(text) => text.into(),
        AnsibleValue::Packages(specs) => specs.iter().map(|spec| package(spec)).collect(),
        AnsibleValue::Yes => true.into(),
    }
}

fn package(spec: &str) -> Value {
    if spec.contains(KERNEL) {
        spec.replace(KERNEL, KERNEL_FACT).into()
    } else {
        literal(spec)
    }
}

/// A shell task that counts as a change if `probe` prints something else afterwards.
fn probed_shell(title: &str, probe: &str, statements: &[String], result: &str) -> Mapping {
    let state = format!("\"$({probe} 2>&1 || true)\"");
    let body = [
        &[format!("before={state}")],
        statements,
        &[format!("[ \"$before\" = {state} ] || echo state changed")],
    ]
    .concat();
    map! {"name" => literal(title), "ansible.builtin.shell" => shell_arguments(&body), "register" => result, "changed_when" => format!("'state changed' in {result}.stdout")}
}

fn shell_arguments(statements: &[String]) -> Mapping {
    map! {"cmd" => literal(&format!("set -euo pipefail\n{}\n", statements.join("\n"))), "executable" => "/bin/bash"}
}

/// Text that Ansible must not read as a template.
fn literal(text: &str) -> Value {
    match ["{{", "{%", "{#"]
        .iter()
        .any(|opening| text.contains(opening))
    {
        true => Value::Tagged(Box::new(TaggedValue {
            tag: Tag::new("unsafe"),
            value: text.into(),
        })),
        false => text.into(),
    }
}
