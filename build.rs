//! Lists the words that the program itself can say. `report` hides every other word.
#![allow(clippy::disallowed_methods)]

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;
use std::{env, fs, io};

const SOURCES: [&str; 2] = ["src", "assets/catalog"];

fn main() -> Result<(), Box<dyn Error>> {
    let mut words = BTreeSet::new();
    for folder in SOURCES {
        println!("cargo::rerun-if-changed={folder}");
        add_words_below(Path::new(folder), &mut words)?;
    }
    let list = Vec::from_iter(words).join("\n");
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("words.txt"),
        list,
    )?)
}

fn add_words_below(folder: &Path, words: &mut BTreeSet<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            add_words_below(&path, words)?;
        } else if path
            .extension()
            .is_some_and(|ending| ending == "rs" || ending == "toml")
        {
            add_words_of(&fs::read_to_string(path)?, words);
        }
    }
    Ok(())
}

fn add_words_of(source: &str, words: &mut BTreeSet<String>) {
    let is_comment = |line: &&str| line.starts_with("//") || line.starts_with("# ");
    for line in source
        .lines()
        .map(str::trim)
        .filter(|line| !is_comment(line))
    {
        let text = line.replace("\\n", " ").to_ascii_lowercase();
        words.extend(
            text.split(|c: char| !c.is_ascii_alphabetic())
                .map(String::from),
        );
    }
}
