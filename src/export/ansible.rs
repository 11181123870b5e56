//! The plan as an Ansible playbook that reports a change only when it made one.

use serde_norway::value::{Tag, TaggedValue};
use serde_norway::{Mapping, Value};

use super::Document;
use super::commands::Statements;
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::base::shell::{Bash, KERNEL, quote};
use crate::packages::AnsibleValue;
use crate::steps::{Action, Step};

/// A mapping that keeps the order of its keys.
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => { Mapping::from_iter([$((Value::from($key), Value::from($value))),*]) };
}

pub fn ansible(document: &Document) -> Result<String> {
    let plan = document.plan;
    let bash = Statements::new(
        plan,
        Bash {
            sudo: "",
            is_multiline: true,
        },
    );
    let mut tasks = Vec::new();
    if let Some(tools) = bash.tools(plan) {
        tasks.push(probed_shell(
            "Install the tools that the next tasks use",
            "type -P curl gpg jq xz",
            &[tools],
        ));
    }
    for (index, step) in plan.steps.iter().enumerate() {
        let earlier = (1..=index)
            .map(|number| format!("step_{number} is changed"))
            .collect::<Vec<_>>()
            .join(" or ");
        let mut of_step = step_tasks(bash, step, &earlier);
        if let Some(last) = of_step
            .last_mut()
            .filter(|task| !task.contains_key("register"))
        {
            last.insert("register".into(), format!("step_{}", index + 1).into());
        } else if let Some(last) = of_step.last_mut() {
            last.extend(map! {"register" => format!("step_{}", index + 1), "changed_when" => format!("'state changed' in step_{}.stdout", index + 1)});
        }
        tasks.extend(of_step);
    }
    let play = map! {
        "name" => literal(&document.title),
        "hosts" => "all",
        "become" => plan.needs_root(),
        "environment" => map! {"DEBIAN_FRONTEND" => "noninteractive", "NEEDRESTART_SUSPEND" => "1"},
        "tasks" => tasks,
    };
    let yaml =
        serde_norway::to_string(&[play]).map_err(|error| Error::failed(error.to_string()))?;
    Ok(format!("{}{yaml}{}", document.header(), document.footer()))
}

/// `earlier_changed` is the condition that a task before this one changed something.
fn step_tasks(bash: Statements, step: &Step, earlier_changed: &str) -> Vec<Mapping> {
    let task = |module: &str, arguments: Mapping| map! {"name" => literal(&step.title), format!("ansible.builtin.{module}") => arguments};
    let probed = |probe: String| vec![probed_shell(&step.title, &probe, &bash.of(&step.action))];
    let with = |mut task: Mapping, more: Mapping| {
        task.extend(more);
        vec![task]
    };
    let shell = || task("shell", shell_arguments(&bash.of(&step.action)));
    match &step.action {
        Action::WriteFile { path, contents } => {
            vec![task(
                "copy",
                map! {"dest" => literal(path), "content" => literal(contents), "mode" => "u=rw,go=r"},
            )]
        }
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
        Action::Run { .. } if !earlier_changed.is_empty() => {
            with(shell(), map! {"when" => earlier_changed})
        }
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
        spec.replace(KERNEL, "{{ ansible_facts.kernel }}").into()
    } else {
        literal(spec)
    }
}

/// A shell task that counts as a change if `probe` prints something else afterwards.
fn probed_shell(title: &str, probe: &str, statements: &[String]) -> Mapping {
    let state = format!("\"$({probe} 2>&1 || true)\"");
    let body = [
        &[format!("before={state}")],
        statements,
        &[format!("[ \"$before\" = {state} ] || echo state changed")],
    ]
    .concat();
    map! {"name" => literal(title), "ansible.builtin.shell" => shell_arguments(&body), "register" => "result", "changed_when" => "'state changed' in result.stdout"}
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
