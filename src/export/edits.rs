//! Edits to files that others write to as well, as bash.

use crate::base::paths;
use crate::base::shell::{self, Bash, quote};
use crate::steps::Edit;
use crate::words;

pub fn set_lines(bash: Bash, path: &str, add: &[String], remove: &[String]) -> Vec<String> {
    let sudo = bash.sudo;
    let path = quote(path);
    let mut statements: Vec<String> = remove
        .iter()
        .map(|line| {
            format!(
                "{sudo}sed -i --follow-symlinks {} {path}",
                quote(&format!("/^{}$/d", sed_literal(line)))
            )
        })
        .collect();
    let next = if bash.is_multiline { "\n    " } else { " " };
    let addition = |line: &str| {
        format!("grep -sqxF {line} {path} ||{next}echo {line} | {sudo}tee -a {path} >/dev/null")
    };
    match add {
        [] => {}
        [line] => statements.push(addition(&quote(line))),
        lines => statements.push(bash.in_loop(
            &format!("for line in {}", shell::join(lines)),
            &[addition("\"$line\"")],
            "",
        )),
    }
    statements
}

/// A second run finds the backup, and that the file is what these edits make of it. Any other change stops it.
pub fn edit_source(bash: Bash, path: &str, sha256: &str, edits: &[Edit]) -> Vec<String> {
    let sudo = bash.sudo;
    let expressions: Vec<String> = edits
        .iter()
        .flat_map(sed_expressions)
        .map(|expression| format!("-e {}", quote(&expression)))
        .collect();
    let expressions = expressions.join(" ");
    let changed = quote(&format!(
        "error: {path} has changed since this script was made; make it again"
    ));
    let next = if bash.is_multiline { "\n  " } else { " " };
    let backup = quote(&paths::backup_of(path, sha256));
    let keep = bash.as_root(&words!["mkdir", "-p", paths::BACKUPS]);
    let is_repaired = format!(
        "[ \"$({sudo}sha256sum {backup} 2>/dev/null | cut -c-64)\" = {sha256} ] &&{next}\
             [ \"$({sudo}sed {expressions} {backup} | sha256sum | cut -c-64)\" = \"$sum\" ]"
    );
    let lines = [
        format!("file=$(readlink -f {})", quote(path)),
        format!("sum=$({sudo}sha256sum \"$file\" | cut -c-64)"),
        format!(
            "if [ \"$sum\" = {sha256} ]; then{next}{keep};{next}{sudo}cp -p \"$file\" {backup};{next}{sudo}sed -i {expressions} \"$file\";{next}\
                 elif ! {{ {is_repaired}; }}; then{next}echo {changed} >&2; exit 1; fi"
        ),
    ];
    vec![lines.join(if bash.is_multiline { "\n" } else { "; " })]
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
    let mut literal = String::new();
    for c in text.chars() {
        if r"\/.*[]^$".contains(c) {
            literal.push('\\');
        }
        literal.push(c);
    }
    literal
}
