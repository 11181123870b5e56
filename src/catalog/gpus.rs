//! The GPU tables: from a PCI id or a typed name to a model.

use super::{Capability, Catalog, Version};
use crate::base::error::{Error, Result};
use crate::base::text::{self, squash};

const GPUS: &str = include_str!("../../assets/gpus.tsv");
const VGPUS: &str = include_str!("../../assets/vgpus.tsv");
const FIRST_DRIVERS: &str = include_str!("../../assets/first_drivers.tsv");
const BRANDS: [&str; 6] = ["nvidia", "geforce", "tesla", "quadro", "gtx", "rtx"];

#[derive(Clone, Copy, Debug)]
pub struct GpuModel {
    pub id: &'static str,
    pub capability: Option<Capability>,
    pub name: &'static str,
}

pub fn models() -> impl Iterator<Item = GpuModel> {
    GPUS.lines().filter_map(parse_row)
}

/// `id` is four lower-case hex digits.
pub fn by_id(id: &str) -> Option<GpuModel> {
    GPUS.lines()
        .filter(|row| row.starts_with(id))
        .filter_map(parse_row)
        .find(|model| model.id == id)
}

pub fn is_vgpu(id: &str, subsystem: &str) -> bool {
    let mut rows = VGPUS.lines().filter_map(|row| row.split_once('\t'));
    rows.any(|(device, subsystems)| {
        device == id && subsystems.split(' ').any(|listed| listed == subsystem)
    })
}

/// The first release after `driver` that lists this GPU, where `driver` is known not to.
pub fn first_listed_after(id: &str, driver: Version) -> Option<Version> {
    let releases = FIRST_DRIVERS
        .lines()
        .find_map(|row| row.strip_prefix(id)?.strip_prefix('\t'))?;
    let mut releases = releases
        .split(' ')
        .filter_map(|release| release.parse::<Version>().ok());
    releases
        .find(|first| first.major() >= driver.major())
        .filter(|first| driver < *first && !driver.agrees_with(*first))
}

fn parse_row(row: &'static str) -> Option<GpuModel> {
    let (id, rest) = row.split_once('\t')?;
    let (capability, name) = rest.split_once('\t')?;
    Some(GpuModel {
        id,
        capability: capability.parse::<Version>().ok().map(Capability::from),
        name,
    })
}

/// Reads `8.9`, `sm_89`, `sm_90a` or `compute_120`.
pub fn typed_capability(typed: &str) -> Option<Capability> {
    let squashed = squash(typed);
    if let Some(digits) = squashed
        .strip_prefix("sm")
        .or(squashed.strip_prefix("compute"))
    {
        return digits
            .trim_end_matches(['a', 'f'])
            .parse()
            .ok()
            .map(Capability::from_sm);
    }
    typed
        .trim()
        .parse::<Version>()
        .ok()
        .filter(|version| version.parts() == 2)
        .map(Capability::from)
}

/// Finds the model that a typed name means, or says which ones it could mean.
pub fn by_name(catalog: &Catalog, typed: &str) -> Result<GpuModel> {
    let matches = closest_matches(typed);
    let Some(first) = matches.first() else {
        return Err(unknown_name(typed));
    };
    let mut kinds = matches.clone();
    kinds.sort_by_key(|model| model.capability);
    kinds.dedup_by_key(|model| model.capability);
    if kinds.len() == 1 {
        return Ok(*first);
    }
    let describe = |model: &GpuModel| {
        let generation = model.capability.and_then(|capability| {
            Some(format!(
                "{} {capability}",
                catalog.generation(capability)?.name
            ))
        });
        format!(
            "\n  10de:{}  {} ({})",
            model.id,
            model.name,
            generation.unwrap_or("capability not known".into())
        )
    };
    let choices: String = kinds.iter().map(describe).collect();
    Err(Error::usage(format!(
        "`{}` could mean GPUs of different generations or chips:{choices}",
        typed.trim()
    ))
    .hint(format!(
        "name one by its id, as in `--gpu 10de:{}`; `lspci -nn` shows yours",
        first.id
    )))
}

/// Models with exactly that name, else those whose name has it as a run of whole words; shortest first.
fn closest_matches(typed: &str) -> Vec<GpuModel> {
    let squashed = squash(typed);
    let wanted = squashed.strip_prefix("nvidia").unwrap_or(&squashed);
    let unbranded = BRANDS.iter().fold(wanted, |name, brand| {
        name.strip_prefix(brand).unwrap_or(name)
    });
    let mut searches: Vec<(&str, NameTest)> = vec![(wanted, is_whole_name), (wanted, has_words)];
    // `RTX 6000` is a whole Turing name and part of later ones, so only a brand makes it exact.
    if !unbranded.starts_with(char::is_numeric) {
        searches.push((unbranded, has_words));
    }
    searches
        .into_iter()
        .map(|(wanted, test)| models_with(wanted, test))
        .find(|found| !found.is_empty())
        .or_else(|| without_last_word(typed))
        .unwrap_or_default()
}

/// Takes the squashed words of a model's name, and the squashed text that is wanted.
type NameTest = fn(&[String], &str) -> bool;

fn models_with(wanted: &str, test: NameTest) -> Vec<GpuModel> {
    let mut found: Vec<GpuModel> = models()
        .filter(|model| !wanted.is_empty() && test(&words_of(model.name), wanted))
        .collect();
    found.sort_by_key(|model| model.name.len());
    found
}

/// Drivers and shops add words that the table lacks, as in `A100 PCIe 40GB` or `RTX 4090 24GB`.
fn without_last_word(typed: &str) -> Option<Vec<GpuModel>> {
    let (rest, last) = typed.trim().rsplit_once([' ', '-'])?;
    let last = last.to_ascii_lowercase();
    let is_detail = last.ends_with("gb")
        || ["sxm", "pcie", "hbm", "gpu"]
            .iter()
            .any(|detail| last.starts_with(detail));
    is_detail.then(|| closest_matches(rest))
}

fn words_of(name: &str) -> Vec<String> {
    name.split([' ', '-', '/'])
        .map(squash)
        .filter(|word| !word.is_empty())
        .collect()
}

fn is_whole_name(words: &[String], wanted: &str) -> bool {
    let joined = words.concat();
    joined == wanted || joined.strip_prefix("geforce") == Some(wanted)
}

fn has_words(words: &[String], wanted: &str) -> bool {
    (0..words.len())
        .any(|start| (start + 1..=words.len()).any(|end| words[start..end].concat() == wanted))
}

fn unknown_name(typed: &str) -> Error {
    let wanted: String = squash(typed).chars().take(64).collect();
    let likeness = |model: &GpuModel| {
        let name = squash(model.name);
        let short = ["geforce", "tesla", "quadro"]
            .iter()
            .fold(name.as_str(), |name, brand| name.trim_start_matches(brand));
        strsim::normalized_damerau_levenshtein(&wanted, short)
            .max(strsim::normalized_damerau_levenshtein(&wanted, &name))
    };
    let mut near: Vec<(f64, &str)> = models()
        .map(|model| (likeness(&model), model.name))
        .filter(|(score, _)| *score > 0.6)
        .collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(a.1)));
    near.dedup_by_key(|(_, name)| *name);
    let names = text::list(
        near.iter().take(3).map(|(_, name)| format!("`{name}`")),
        "or",
    );
    let guess = if names.is_empty() {
        names
    } else {
        format!("did you mean {names}? ")
    };
    Error::usage(format!("`{}` is not a known GPU", typed.trim())).hint(format!(
        "{guess}`--gpu` takes a name, a PCI id such as `10de:2684`, or a compute capability such as `8.9`"
    ))
}
