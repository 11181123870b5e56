//! Messages are written for both faces. The wizard leaves out each sentence that sends its reader to one of our
//! options or checks, since it has a row or a button for that.

use crate::base::text;

/// Those of Docker and Podman, which the reader does have to type.
const OPTIONS_OF_OTHERS: [&str; 6] = [
    "--gpus",
    "--runtime",
    "--device",
    "--security-opt",
    "--add-runtime",
    "--config-file",
];

const COMMANDS_WITH_A_BUTTON: [&str; 3] = [
    "cuda-wizard doctor",
    "cuda-wizard verify",
    "cuda-wizard matrix",
];

/// `None` if nothing is left.
pub fn without_options(prose: &str) -> Option<String> {
    let mut kept = clauses(prose);
    kept.retain(|clause| !clause.split('`').skip(1).step_by(2).any(is_our_option));
    let kept = kept.concat();
    let kept = kept.trim().trim_end_matches(';');
    (!kept.is_empty()).then(|| text::sentence(kept))
}

/// Split after each full stop and semicolon that is not in a command.
fn clauses(prose: &str) -> Vec<&str> {
    let mut clauses = Vec::new();
    let (mut start, mut is_in_command) = (0, false);
    for (position, character) in prose.char_indices() {
        is_in_command ^= character == '`';
        if !is_in_command && character == ' ' && prose[..position].ends_with(['.', ';']) {
            clauses.push(&prose[start..=position]);
            start = position + 1;
        }
    }
    clauses.push(&prose[start..]);
    clauses
}

fn is_our_option(command: &str) -> bool {
    let is_of_others = OPTIONS_OF_OTHERS
        .iter()
        .any(|option| command.starts_with(option));
    COMMANDS_WITH_A_BUTTON.contains(&command)
        || (command.starts_with("--") && !is_of_others)
        || (command.starts_with("cuda-wizard ") && command.contains(" --"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sentences_with_our_options_go() {
        let kept = |prose| without_options(prose).unwrap_or_default();
        assert_eq!(
            kept("free 1.2 GB there. `--profile develop` does that"),
            "Free 1.2 GB there."
        );
        assert_eq!(
            kept("no Python was found; `--python PATH` names one"),
            "No Python was found."
        );
        assert_eq!(kept("run `cuda-wizard doctor --fix`, then reboot"), "");
        assert_eq!(
            kept("Write `--gpus all`. Run `a. b --c`."),
            "Write `--gpus all`. Run `a. b --c`."
        );
    }
}
