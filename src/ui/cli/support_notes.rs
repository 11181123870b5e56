//! What NVIDIA's support matrix says in general, in sentences made from the catalog.

use crate::base::text;
use crate::catalog::{Catalog, Toolkit};
use crate::machine::Pairing;

pub fn all(catalog: &Catalog) -> Vec<String> {
    let mut notes = Vec::new();
    notes.extend(tuned_pairings(catalog));
    notes.extend(drivers_for_cuda(catalog));
    notes.extend(dynamic_only(catalog));
    notes.extend(cuda_for_gpus(catalog));
    notes.extend(drivers_for_systems(catalog));
    notes.push(format!(
        "Run-time compilation (fusion engines, RNNs) needs CUDA {} or later.",
        catalog.runtime_compilation_from
    ));
    notes.push(format!(
        "Static linking needs a default compiler of GCC {} or later.",
        catalog.static_from_gcc
    ));
    notes.push(windows(catalog));
    notes.push(first_releases(catalog));
    notes
}

fn tuned_pairings(catalog: &Catalog) -> impl Iterator<Item = String> {
    let tuned = catalog.recommendations.iter().filter(|row| row.tuned);
    tuned.map(|row| {
        let pairing = Pairing {
            cuda: row.cuda,
            cudnn: Some(row.cudnn),
        };
        format!("{pairing} is {}.", row.reason)
    })
}

fn drivers_for_cuda(catalog: &Catalog) -> impl Iterator<Item = String> {
    catalog.cuda_majors.iter().map(|major| format!("cuDNN for CUDA {0} works with every {0}.x, and needs driver {1} on Linux or {2} on Windows.", major.major, major.driver, major.windows_driver))
}

fn dynamic_only(catalog: &Catalog) -> impl Iterator<Item = String> {
    let runs = catalog
        .toolkits
        .chunk_by(|a, b| a.default_cudnn == b.default_cudnn);
    runs.filter_map(|run| {
        let cudnn = run[0].default_cudnn?.truncated(3);
        Some(format!(
            "{} take cuDNN {cudnn}, and link with it only dynamically.",
            range(run)
        ))
    })
}

fn cuda_for_gpus(catalog: &Catalog) -> impl Iterator<Item = String> {
    catalog.generations.iter().filter_map(|generation| {
        let cuda = generation.min_cuda?;
        let capabilities = text::list(&generation.capabilities, "and");
        Some(format!(
            "{} ({capabilities}) needs CUDA {cuda} or later.",
            generation.name
        ))
    })
}

fn drivers_for_systems(catalog: &Catalog) -> Vec<String> {
    let mut notes = Vec::new();
    for repository in &catalog.repositories {
        let family = &repository.distribution.title;
        for (release, driver) in &repository.min_driver {
            notes.push(format!(
                "{family} {release} and its rebuilds need driver {driver} or later."
            ));
        }
    }
    notes
}

fn windows(catalog: &Catalog) -> String {
    let mut studios = Vec::new();
    for run in catalog
        .toolkits
        .chunk_by(|a, b| a.visual_studio == b.visual_studio)
    {
        if let Some(studio) = &run[0].visual_studio {
            studios.push(format!("{} with Visual Studio {studio}", range(run)));
        }
    }
    let systems = text::list(&catalog.reference.windows, "and");
    format!("On {systems}: {}.", studios.join("; "))
}

fn first_releases(catalog: &Catalog) -> String {
    let reference = &catalog.reference;
    let mut releases = Vec::new();
    for release in &reference.first_releases {
        let toolkits = text::list(&release.cuda, "or");
        let mut entry = format!("{} with CUDA {toolkits}", release.cudnn);
        for cuda in &release.arm_cuda {
            entry.push_str(&format!(" ({cuda} too on Arm)"));
        }
        releases.push(entry);
    }
    format!(
        "The first cuDNN releases need compute capability {}: {}.",
        reference.first_releases_min_capability,
        releases.join("; ")
    )
}

fn range(run: &[Toolkit]) -> String {
    format!("CUDA {} to {}", run[0].version, run[run.len() - 1].version)
}
