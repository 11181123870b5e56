//! Writing words so that a shell reads them back as the same text.

/// Stands for the running kernel's release in plans for a machine that was only described.
pub const KERNEL: &str = "$(uname -r)";

pub fn quote(word: &str) -> String {
    let is_plain = |text: &str| {
        text.chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./:=+,@%".contains(c))
    };
    if !word.is_empty() && is_plain(word) {
        word.into()
    } else if word.contains(KERNEL) && is_plain(&word.replace(KERNEL, "")) {
        format!("\"{word}\"")
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

pub fn join(words: &[impl AsRef<str>]) -> String {
    words
        .iter()
        .map(|word| quote(word.as_ref()))
        .collect::<Vec<_>>()
        .join(" ")
}

/// A command line from words of any string type.
#[macro_export]
macro_rules! words {
    ($($word:expr),* $(,)?) => { vec![$($word.to_string()),*] };
}
