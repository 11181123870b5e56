//! Each action as bash, for every form that is run by a shell.

use super::prefix;
use crate::base::openpgp::PUBLIC_PACKETS;
use crate::base::shell::{
    quote, {self},
};
use crate::catalog::Manager;
use crate::detect::module::USUAL_NAMES;
use crate::packages::apt::pins::SWITCH_PRIORITY;
use crate::steps::{Action, Edit, Plan, SignedPackage, SigningKey, Transaction};

#[derive(Clone, Copy)]
pub struct Bash {
    pub manager: Manager,
    /// `sudo `, or nothing where the shell is root's.
    pub sudo: &'static str,
    /// A Dockerfile's `RUN` is one line, with no here-documents.
    pub is_multiline: bool,
}

impl Bash {
    /// Whole statements, to be run under `set -euo pipefail`.
    pub fn statements(self, action: &Action) -> Vec<String> {
        let sudo = self.sudo;
        match action {
            Action::InstallKey { key, path } => self.install_key(key, path),
            Action::WriteFile { path, contents } => {
                vec![self.write(contents, &format!("{sudo}tee {} >/dev/null", quote(path)))]
            }
            Action::EditSource {
                path,
                sha256,
                edits,
            } => self.edit_source(path, sha256, edits),
            Action::SetLines { path, add, remove } => {
                let path = quote(path);
                let removals = remove.iter().map(|line| {
                    format!(
                        "{sudo}sed -i {} {path}",
                        quote(&format!("/^{}$/d", sed_literal(line)))
                    )
                });
                let addition = |line: &str| {
                    format!(
                        "grep -sqxF {line} {path} ||{}echo {line} | {sudo}tee -a {path} >/dev/null",
                        if self.is_multiline { "\n    " } else { " " }
                    )
                };
                let additions = match add.as_slice() {
                    [] => None,
                    [line] => Some(addition(&quote(line))),
                    lines => Some(self.in_loop(
                        &format!("for line in {}", shell::join(lines)),
                        &[addition("\"$line\"")],
                        "",
                    )),
                };
                removals.chain(additions).collect()
            }
            Action::RemoveFile { path } => vec![format!("{sudo}rm -f {}", quote(path))],
            Action::RestoreFile { path, backup } => {
                vec![format!("{sudo}cp {} {}", quote(backup), quote(path))]
            }
            Action::ConfirmModule { branch, kernel } => {
                let ask = format!(
                    "{sudo}modinfo -k {} -F version \"$name\" 2>/dev/null || true",
                    quote(kernel)
                );
                vec![self.in_loop(
                    &format!("for name in {}", USUAL_NAMES.join(" ")),
                    &[ask],
                    &format!(" | grep '^{branch}\\.'"),
                )]
            }
            Action::Transact(transaction @ Transaction { pin: Some(pin), .. }) => {
                self.pinned_transaction(transaction, pin)
            }
            Action::Transact(transaction)
                if self.manager == Manager::Dnf && transaction.dnf_script().is_some() =>
            {
                self.dnf_swap(transaction)
            }
            Action::Stage { offline, key } => {
                let from: Vec<&str> = offline
                    .paths
                    .iter()
                    .flat_map(|path| ["--from", path])
                    .collect();
                let stage = format!("{sudo}cuda-wizard stage --yes {}", shell::join(&from));
                vec![key.armoured.as_ref().map_or(stage.clone(), |armoured| {
                    self.write(armoured, &format!("{stage} --key /dev/stdin"))
                })]
            }
            Action::Transact(
                transaction @ Transaction {
                    signed_package: Some(package),
                    ..
                },
            ) => self.signed_transaction(transaction, package),
            Action::Unpack(archives) => self.program(&prefix::unpack(archives)),
            Action::RemoveUnpacked { folder } => self.program(&prefix::remove(folder)),
            _ => {
                let mut commands: Vec<String> = action
                    .commands(self.manager)
                    .iter()
                    .map(|command| format!("{sudo}{}", shell::join(command)))
                    .collect();
                if let Some(last) = commands.last_mut().filter(|_| action.may_fail()) {
                    last.push_str(" || true");
                }
                commands
            }
        }
    }

    /// Installs the tools that a shell needs for what the wizard does by itself, where they are missing.
    pub fn tools(self, plan: &Plan) -> Option<String> {
        let needs = |action: &Action| match action {
            Action::InstallKey {
                key:
                    SigningKey {
                        armoured: None,
                        pin,
                        ..
                    },
                ..
            } if pin.sha256.is_none() => {
                vec!["curl", "gpg"]
            }
            Action::InstallKey {
                key: SigningKey { armoured: None, .. },
                ..
            } => vec!["curl"],
            Action::Unpack(_) => vec!["curl", "jq", "xz"],
            Action::RemoveUnpacked { .. } => vec!["jq"],
            Action::Transact(Transaction {
                signed_package: Some(_),
                ..
            }) => vec!["curl", "gpg"],
            _ => Vec::new(),
        };
        let tools =
            crate::choose::without_repeats(plan.steps.iter().flat_map(|step| needs(&step.action)))
                .join(" ");
        let sudo = self.sudo;
        (!tools.is_empty()).then(|| match self.manager {
            _ if !plan.needs_root() => format!("hash {tools}"),
            Manager::Apt => format!(
                "hash {tools} 2>/dev/null || {{ {sudo}apt-get update; {sudo}apt-get install -y ca-certificates {}; }}",
                tools.replace("xz", "xz-utils")
            ),
            Manager::Dnf => format!("hash {tools} 2>/dev/null || {sudo}dnf install -y {tools}"),
        })
    }

    fn pinned_transaction(self, transaction: &Transaction, pin: &str) -> Vec<String> {
        let pinned = "-o Dir::Etc::Preferences=\"$pin\"";
        let mut statements = vec![
            "pin=$(mktemp)".to_owned(),
            self.write(&format!("{pin}\n"), "cat >\"$pin\""),
            "[ ! -e /etc/apt/preferences ] || cat /etc/apt/preferences >>\"$pin\"".into(),
        ];
        let mut install = format!(
            "{}{} {pinned}",
            self.sudo,
            shell::join(&transaction.apt_command())
        );
        if !transaction.replace.is_empty() {
            let has_successor = format!(
                "apt-cache {pinned} policy \"$name\" | grep ' {SWITCH_PRIORITY}$' >/dev/null"
            );
            let choose =
                format!("if {has_successor}; then old+=(\"$name\"); else old+=(\"$name-\"); fi");
            statements.push("old=()".into());
            statements.push(self.in_loop(
                &format!("for name in {}", shell::join(&transaction.replace)),
                &[choose],
                "",
            ));
            install.push_str(" \"${old[@]}\"");
        }
        statements.extend([install, "rm \"$pin\"".into()]);
        statements
    }

    /// `dnf shell` goes on after an error and exits 0, so the download before it and the query after it do the checking.
    fn dnf_swap(self, transaction: &Transaction) -> Vec<String> {
        let shell = format!("{}{}", self.sudo, shell::join(&transaction.dnf_command()));
        vec![
            format!(
                "{}{}",
                self.sudo,
                shell::join(&transaction.dnf_download_command())
            ),
            self.write(&transaction.dnf_script().unwrap_or_default(), &shell),
            format!(
                "rpm --query {}",
                shell::join(&transaction.specs(Manager::Dnf))
            ),
        ]
    }

    fn in_loop(self, head: &str, body: &[String], tail: &str) -> String {
        match self.is_multiline {
            true => format!("{head}; do\n  {}\ndone{tail}", body.join("\n  ")),
            false => format!("{head}; do {}; done{tail}", body.join("; ")),
        }
    }

    fn write(self, contents: &str, writer: &str) -> String {
        let lines: Vec<&str> = contents.lines().collect();
        match self.is_multiline && !lines.contains(&"EOF") {
            true => format!("{writer} <<'EOF'\n{}\nEOF", lines.join("\n")),
            false => format!("printf '%s\\n' {} | {writer}", shell::join(&lines)),
        }
    }

    /// Leaves the key at `$work/key`.
    fn checked_key(self, key: &SigningKey) -> Vec<String> {
        let mut statements = vec!["work=$(mktemp -d)".to_owned()];
        match (&key.armoured, &key.pin.sha256, &key.pin.fingerprint) {
            (Some(armoured), ..) => {
                statements.push(self.write(armoured, "grep -v '^Version' >\"$work/key\""))
            }
            (None, sha256, fingerprint) => {
                statements.push(format!(
                    "curl -fsSL {} | grep -v '^Version' >\"$work/key\"",
                    quote(&key.url)
                ));
                statements.push(match sha256 {
                    Some(sha256) => format!("echo \"{sha256}  $work/key\" | sha256sum --check"),
                    None => format!(
                        "gpg --homedir \"$work\" --show-keys --with-colons \"$work/key\" | grep -A1 ^pub | grep ^fpr | cut -d: -f10 | diff - <(echo {})",
                        fingerprint.as_deref().unwrap_or_default().to_uppercase()
                    ),
                });
                if sha256.is_none() {
                    let tags = PUBLIC_PACKETS.map(|tag| tag.to_string()).join("|");
                    statements.push(format!(
                        "gpg --homedir \"$work\" --list-packets \"$work/key\" | sed -En '/^# off=/{{/ tag=({tags}) /!p}}' | diff - /dev/null"
                    ));
                }
            }
        }
        statements
    }

    fn install_key(self, key: &SigningKey, path: &str) -> Vec<String> {
        let mut statements = self.checked_key(key);
        let is_binary = self.manager == Manager::Apt;
        statements.extend(
            is_binary.then(|| {
                "grep -Ev '^[-=]|:' \"$work/key\" | base64 -d >\"$work/key.gpg\"".to_owned()
            }),
        );
        statements.push(format!(
            "{}install -D -m 644 \"$work/key{}\" {}",
            self.sudo,
            if is_binary { ".gpg" } else { "" },
            quote(path)
        ));
        statements.push("rm -r \"$work\"".into());
        statements
    }

    /// In a shell of its own, so that one sudo covers all of it.
    fn program(self, text: &str) -> Vec<String> {
        vec![self.write(text, &format!("{}bash", self.sudo))]
    }

    /// A second run finds the backup, and that the file is what these edits make of it. Any other change stops it.
    fn edit_source(self, path: &str, sha256: &str, edits: &[Edit]) -> Vec<String> {
        let sudo = self.sudo;
        let expressions: Vec<String> = edits
            .iter()
            .flat_map(sed_expressions)
            .map(|expression| format!("-e {}", quote(&expression)))
            .collect();
        let expressions = expressions.join(" ");
        let changed = quote(&format!(
            "error: {path} has changed since this script was made; make it again"
        ));
        let next = if self.is_multiline { "\n  " } else { " " };
        let is_repaired = format!(
            "[ \"$({sudo}sha256sum \"$file.bak\" 2>/dev/null | cut -c-64)\" = {sha256} ] &&{next}\
             [ \"$({sudo}sed {expressions} \"$file.bak\" | sha256sum | cut -c-64)\" = \"$sum\" ]"
        );
        let lines = [
            format!("file=$(readlink -f {})", quote(path)),
            format!("sum=$({sudo}sha256sum \"$file\" | cut -c-64)"),
            format!(
                "if [ \"$sum\" = {sha256} ]; then{next}{sudo}sed -i.bak {expressions} \"$file\";{next}\
                 elif ! {{ {is_repaired}; }}; then{next}echo {changed} >&2; exit 1; fi"
            ),
        ];
        vec![lines.join(if self.is_multiline { "\n" } else { "; " })]
    }

    /// The file that dnf installs is the one that was checked, against a database with no other key.
    fn signed_transaction(self, transaction: &Transaction, package: &SignedPackage) -> Vec<String> {
        let key = SigningKey {
            url: package.key_url.clone(),
            armoured: None,
            pin: package.pin.clone(),
        };
        let mut statements = self.checked_key(&key);
        let rpmkeys = "LC_ALL=C rpmkeys --dbpath \"$work/rpmdb\"";
        statements.extend([
            format!(
                "curl -fsSL -o \"$work/release.rpm\" {}",
                quote(&package.url)
            ),
            format!("{rpmkeys} --import \"$work/key\""),
            format!("{rpmkeys} --checksig \"$work/release.rpm\" | grep ': digests signatures OK$'"),
        ]);
        let word = |word: &String| {
            if *word == package.url {
                "\"$work/release.rpm\"".into()
            } else {
                quote(word)
            }
        };
        let words: Vec<String> = transaction.command(self.manager).iter().map(word).collect();
        statements.push(format!("{}{}", self.sudo, words.join(" ")));
        statements.push("rm -r \"$work\"".into());
        statements
    }
}

fn sed_expressions(edit: &Edit) -> Vec<String> {
    let appended = |address: String, text: &str| {
        text.lines()
            .map(|line| format!("{address}a {}", line.replace('\\', r"\\")))
            .collect()
    };
    match edit {
        Edit::CommentOut { first, last } => vec![format!("{first},{last}s/^/# /")],
        Edit::DropWord { line, word } => {
            let pattern = sed_literal(word).replace(r"\*\*\*@", r"\S*@");
            vec![format!(r"{line}s/\(.*\){pattern}\(\s\|$\)/\1\2/")]
        }
        Edit::Extend { line, text } => vec![format!(
            r"{line}s/\r\?$/{}&/",
            sed_literal(text).replace('&', r"\&")
        )],
        Edit::InsertAfter { line, text } => appended(line.to_string(), text),
        Edit::Append { text } => appended("$".into(), text),
    }
}

fn sed_literal(text: &str) -> String {
    text.chars()
        .flat_map(|c| {
            r"\/.*[]^$"
                .contains(c)
                .then_some('\\')
                .into_iter()
                .chain([c])
        })
        .collect()
}
