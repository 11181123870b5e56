//! Each action as bash, for every form that is run by a shell.

use crate::base::shell::{self, quote};
use crate::catalog::Manager;
use crate::detect::module::USUAL_NAMES;
use crate::packages::apt::pins::SWITCH_PRIORITY;
use crate::plan::{Action, Archives, Plan, SigningKey, Transaction};
use crate::sources::Edit;
use crate::stored::receipt;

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
            Action::EditSource { path, sha256, edits } => {
                let expressions: Vec<String> = edits
                    .iter()
                    .flat_map(sed_expressions)
                    .map(|expression| format!("-e {}", quote(&expression)))
                    .collect();
                let is_unchanged = format!("sha256sum --check --status <<<{}", quote(&format!("{sha256}  {path}")));
                vec![format!(
                    "if {is_unchanged}; then {sudo}sed --follow-symlinks -i.bak {} {}; fi",
                    expressions.join(" "),
                    quote(path)
                )]
            }
            Action::SetLines { path, add, remove } => {
                let path = quote(path);
                let removals = remove
                    .iter()
                    .map(|line| format!("{sudo}sed -i {} {path}", quote(&format!("/^{}$/d", sed_literal(line)))));
                let addition = |line: &str| {
                    format!(
                        "grep -sqxF {line} {path} ||{}echo {line} | {sudo}tee -a {path} >/dev/null",
                        if self.is_multiline { "\n    " } else { " " }
                    )
                };
                let additions = match add.as_slice() {
                    [] => None,
                    [line] => Some(addition(&quote(line))),
                    lines => {
                        Some(self.in_loop(&format!("for line in {}", shell::join(lines)), &[addition("\"$line\"")], ""))
                    }
                };
                removals.chain(additions).collect()
            }
            Action::RemoveFile { path } => vec![format!("{sudo}rm -f {}", quote(path))],
            Action::RestoreFile { path, backup } => vec![format!("{sudo}cp {} {}", quote(backup), quote(path))],
            Action::ConfirmModule { branch, kernel } => {
                let ask = format!("{sudo}modinfo -k {} -F version \"$name\" 2>/dev/null || true", quote(kernel));
                vec![self.in_loop(
                    &format!("for name in {}", USUAL_NAMES.join(" ")),
                    &[ask],
                    &format!(" | grep '^{branch}\\.'"),
                )]
            }
            Action::Transact(transaction @ Transaction { pin: Some(pin), .. }) => {
                self.pinned_transaction(transaction, pin)
            }
            Action::Transact(transaction) if self.manager == Manager::Dnf && transaction.dnf_script().is_some() => {
                self.dnf_swap(transaction)
            }
            Action::Stage { offline, key } => {
                let from: Vec<&str> = offline.paths.iter().flat_map(|path| ["--from", path]).collect();
                let stage = format!("{sudo}cuda-wizard stage --yes {}", shell::join(&from));
                vec![
                    key.armoured
                        .as_ref()
                        .map_or(stage.clone(), |armoured| self.write(armoured, &format!("{stage} --key /dev/stdin"))),
                ]
            }
            Action::Unpack(archives) => self.unpack(archives),
            Action::RemoveUnpacked { folder } => vec![
                format!("cd {}", quote(folder)),
                format!("jq -r '.files[], \"{0}\"' {0} | {sudo}xargs -d '\\n' rm -f --", receipt::NAME),
                format!("cd / && {sudo}find {} -type d -empty -delete", quote(folder)),
            ],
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
            Action::InstallKey { key: SigningKey { armoured: None, pin, .. }, .. } if pin.sha256.is_none() => {
                vec!["curl", "gpg"]
            }
            Action::InstallKey { key: SigningKey { armoured: None, .. }, .. } => vec!["curl"],
            Action::Unpack(_) => vec!["curl", "jq", "xz"],
            _ => Vec::new(),
        };
        let tools = crate::choose::without_repeats(plan.steps.iter().flat_map(|step| needs(&step.action))).join(" ");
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
        let mut install = format!("{}{} {pinned}", self.sudo, shell::join(&transaction.apt_command()));
        if !transaction.replace.is_empty() {
            let has_successor = format!("apt-cache {pinned} policy \"$name\" | grep ' {SWITCH_PRIORITY}$' >/dev/null");
            let choose = format!("if {has_successor}; then old+=(\"$name\"); else old+=(\"$name-\"); fi");
            statements.push("old=()".into());
            statements.push(self.in_loop(&format!("for name in {}", shell::join(&transaction.replace)), &[choose], ""));
            install.push_str(" \"${old[@]}\"");
        }
        statements.extend([install, "rm \"$pin\"".into()]);
        statements
    }

    /// `dnf shell` goes on after an error and exits 0, so the download before it and the query after it do the checking.
    fn dnf_swap(self, transaction: &Transaction) -> Vec<String> {
        let shell = format!("{}{}", self.sudo, shell::join(&transaction.dnf_command()));
        vec![
            format!("{}{}", self.sudo, shell::join(&transaction.dnf_download_command())),
            self.write(&transaction.dnf_script().unwrap_or_default(), &shell),
            format!("rpm --query {}", shell::join(&transaction.specs(Manager::Dnf))),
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

    fn install_key(self, key: &SigningKey, path: &str) -> Vec<String> {
        let mut statements = vec!["work=$(mktemp -d)".to_owned()];
        match (&key.armoured, &key.pin.sha256, &key.pin.fingerprint) {
            (Some(armoured), ..) => statements.push(self.write(armoured, "grep -v '^Version' >\"$work/key\"")),
            (None, sha256, fingerprint) => {
                statements.push(format!("curl -fsSL {} | grep -v '^Version' >\"$work/key\"", quote(&key.url)));
                statements.push(match sha256 {
                    Some(sha256) => format!("echo \"{sha256}  $work/key\" | sha256sum --check"),
                    None => format!(
                        "gpg --homedir \"$work\" --show-keys --with-colons \"$work/key\" | grep -A1 ^pub | grep ^fpr | cut -d: -f10 | diff - <(echo {})",
                        fingerprint.as_deref().unwrap_or_default().to_uppercase()
                    ),
                });
            }
        }
        let is_binary = self.manager == Manager::Apt;
        statements
            .extend(is_binary.then(|| "grep -Ev '^[-=]|:' \"$work/key\" | base64 -d >\"$work/key.gpg\"".to_owned()));
        statements.push(format!(
            "{}install -D -m 644 \"$work/key{}\" {}",
            self.sudo,
            if is_binary { ".gpg" } else { "" },
            quote(path)
        ));
        statements.push("rm -r \"$work\"".into());
        statements
    }

    fn unpack(self, archives: &Archives) -> Vec<String> {
        let (sudo, folder, contents) = (self.sudo, quote(&archives.folder), &archives.contents);
        let skipped = if contents.with_static { "" } else { " --exclude 'libcudnn*_static*'" };
        let is_ours_or_empty = format!("[ -e {folder}/{} ] || [ -z \"$(ls -A {folder})\" ]", receipt::NAME);
        let mut statements = vec![format!("{sudo}mkdir -p {folder}"), is_ours_or_empty, "work=$(mktemp -d)".to_owned()];
        for (server_folder, manifest, components) in archives.manifests() {
            let pick = format!(
                r#"$ARGS.positional[] as $name | .[$name]["{}"] | .cuda{} // . | select(.sha256) | "\($name) \(.sha256) \(.relative_path)""#,
                archives.platform, contents.cuda.major
            );
            let manifest = quote(&format!("{server_folder}/{manifest}"));
            statements.push(format!(
                "curl -fsSL {manifest} | jq -r {} --args {} >\"$work/list\"",
                quote(&pick),
                shell::join(&components)
            ));
            let each = [
                format!("curl -fsSL -o \"$work/archive\" {}\"/$file\"", quote(&server_folder)),
                "echo \"$sum  $work/archive\" | sha256sum --check --quiet".into(),
                format!(
                    "{sudo}tar -xJf \"$work/archive\" -C {folder} --strip-components 1 --no-same-owner --transform \"s,^\\([^/]*\\)/LICENSE$,\\1/licenses/$name,\"{skipped}"
                ),
            ];
            statements.push(self.in_loop("while read -r name sum file", &each, " <\"$work/list\""));
        }
        let record =
            format!("{{format: {}, contents: {}, files: [inputs]}}", receipt::FORMAT, serde_json::json!(contents));
        statements.push(format!("{sudo}ln -sfn lib {folder}/lib64"));
        statements
            .push(format!("find {folder} ! -type d -printf '%P\\n' | jq -Rn {} >\"$work/record\"", quote(&record)));
        statements.extend([
            format!("{sudo}install -m 644 \"$work/record\" {folder}/{}", receipt::NAME),
            "rm -r \"$work\"".into(),
        ]);
        statements
    }
}

fn sed_expressions(edit: &Edit) -> Vec<String> {
    let appended = |address: String, text: &str| {
        text.lines().map(|line| format!("{address}a {}", line.replace('\\', r"\\"))).collect()
    };
    match edit {
        Edit::CommentOut { first, last } => vec![format!("{first},{last}s/^/# /")],
        Edit::DropWord { line, word } => {
            let pattern = sed_literal(word).replace(r"\*\*\*@", r"\S*@");
            vec![format!(r"{line}s/\(.*\){pattern}\(\s\|$\)/\1\2/")]
        }
        Edit::Extend { line, text } => vec![format!(r"{line}s/\r\?$/{}&/", sed_literal(text).replace('&', r"\&"))],
        Edit::InsertAfter { line, text } => appended(line.to_string(), text),
        Edit::Append { text } => appended("$".into(), text),
    }
}

fn sed_literal(text: &str) -> String {
    text.chars().flat_map(|c| r"\/.*[]^$".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
