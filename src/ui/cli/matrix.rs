//! `matrix`: every pairing with its verdict, then what NVIDIA's support matrix says in general.

use serde::Serialize;
use serde_json::json;

use super::check::described_or_detected;
use super::{Invocation, print_json, print_prose};
use crate::base::error::{Exit, Result};
use crate::base::text;
use crate::catalog::{Catalog, Cuda, Version};
use crate::choose::Judge;
use crate::machine::{Pairing, Request};
use crate::words;

#[derive(Serialize)]
struct Row {
    cuda: Cuda,
    cudnn: Version,
    supported: bool,
    recommended: bool,
    newest: bool,
    reasons: Vec<String>,
    caveats: Vec<String>,
}

pub fn run(
    Invocation {
        args,
        context,
        request,
    }: &Invocation,
) -> Result<Exit> {
    let (catalog, machine) = (&context.catalog, described_or_detected(context)?);
    let judge = Judge::new(catalog, &machine, request);
    let best = |latest: bool| {
        let request = Request {
            latest,
            ..request.clone()
        };
        Judge {
            request: &request,
            ..judge
        }
        .candidates()
        .into_iter()
        .find(|pairing| judge.fits(*pairing))
    };
    let (recommended, newest, of_driver) =
        (best(false), best(true), judge.driver_verdict().problems);
    let mut rows = Vec::new();
    for cuda in catalog
        .toolkits
        .iter()
        .rev()
        .map(|toolkit| toolkit.version)
        .filter(|cuda| request.cuda.is_none_or(|named| cuda.agrees_with(named)))
    {
        let builds = catalog
            .cudnn
            .iter()
            .filter(|series| series.cuda.contains(&cuda.major))
            .flat_map(|series| series.versions.iter().copied());
        for cudnn in
            builds.filter(|cudnn| request.cudnn.is_none_or(|named| named.agrees_with(*cudnn)))
        {
            let pairing = Pairing {
                cuda,
                cudnn: Some(cudnn),
            };
            let verdict = judge.verdict(pairing);
            let reasons: Vec<String> = verdict
                .problems
                .iter()
                .chain(&of_driver)
                .map(|problem| problem.reason.clone())
                .collect();
            let (supported, is) = (reasons.is_empty(), |best: Option<Pairing>| {
                reasons.is_empty() && best == Some(pairing)
            });
            rows.push(Row {
                cuda,
                cudnn,
                supported,
                recommended: is(recommended),
                newest: is(newest),
                caveats: verdict.caveats,
                reasons,
            });
        }
    }
    if args.json {
        let reference = &catalog.reference;
        return print_json(
            json!({"pairings": rows, "notes": notes(catalog), "linux": reference.linux, "windows": reference.windows, "first_releases": reference.first_releases}),
        );
    }
    let system = if machine.system.name.is_empty() {
        "any system"
    } else {
        &machine.system.name
    };
    let gpus = if machine.gpus.is_empty() {
        "any GPU".into()
    } else {
        machine.gpu_names()
    };
    let driver = machine
        .driver
        .version
        .map(|version| format!(", with driver {version}"))
        .unwrap_or_default();
    let heading = text::printable(&format!("For {gpus} on {system}{driver}"));
    print_prose(&format!(
        "{heading}\n\n{}\n{}",
        pairings_table(&rows),
        reference_tables(catalog)
    ))
}

/// Runs of cuDNN releases with one verdict share a line.
fn pairings_table(rows: &[Row]) -> String {
    let words_of = |row: &Row| {
        row.reasons
            .first()
            .or(row.caveats.first())
            .map(|text| text.replace(|c: char| c.is_ascii_digit() || c == '.', ""))
    };
    let is_marked = |row: &Row| row.recommended || row.newest;
    let mut lines = vec![words!["CUDA", "cuDNN", "Verdict", "Reason"]];
    let common = |toolkit: &[Row]| {
        toolkit[0]
            .reasons
            .iter()
            .find(|reason| toolkit.iter().all(|row| row.reasons.contains(reason)))
            .cloned()
    };
    for toolkit in rows.chunk_by(|a, b| a.cuda == b.cuda) {
        if let Some(reason) = common(toolkit) {
            lines.push(words![toolkit[0].cuda, "any", "no", reason]);
            continue;
        }
        for run in toolkit.chunk_by(|a, b| {
            a.supported == b.supported
                && words_of(a) == words_of(b)
                && !is_marked(a)
                && !is_marked(b)
        }) {
            let (first, last) = (&run[0], run[run.len() - 1].cudnn.truncated(3));
            let versions = if run.len() == 1 {
                last.to_string()
            } else {
                format!("{} to {last}", first.cudnn.truncated(3))
            };
            let verdict = if first.recommended {
                "recommended"
            } else if first.newest {
                "newest"
            } else if first.supported {
                "yes"
            } else {
                "no"
            };
            let caveat = first.caveats.first().map(|caveat| {
                caveat
                    .split(": ")
                    .next()
                    .unwrap_or(caveat)
                    .trim_end_matches('.')
            });
            lines.push(words![
                first.cuda,
                versions,
                verdict,
                first
                    .reasons
                    .first()
                    .map(String::as_str)
                    .or(caveat)
                    .unwrap_or("fits")
            ]);
        }
    }
    text::table(&lines)
}

fn reference_tables(catalog: &Catalog) -> String {
    let reference = &catalog.reference;
    let linux = reference
        .linux
        .iter()
        .map(|row| words![row.arch, row.system, row.kernel, row.gcc, row.glibc]);
    let linux = text::table(
        &[words!["Processor", "System", "Kernel", "GCC", "glibc"]]
            .into_iter()
            .chain(linux)
            .collect::<Vec<_>>(),
    );
    let notes: String = notes(catalog)
        .iter()
        .map(|note| format!("- {}\n", text::wrap(note, 78).join("\n  ")))
        .collect();
    format!(
        "In general\n{notes}\nNVIDIA tested cuDNN {} on\n{linux}",
        reference.matrix_of
    )
}

fn notes(catalog: &Catalog) -> Vec<String> {
    let reference = &catalog.reference;
    let tuned = catalog
        .recommendations
        .iter()
        .filter(|row| row.tuned)
        .map(|row| {
            format!(
                "{} is {}.",
                Pairing {
                    cuda: row.cuda,
                    cudnn: Some(row.cudnn)
                },
                row.reason
            )
        });
    let drivers = catalog.cuda_majors.iter().map(|major| {
        format!(
            "cuDNN for CUDA {0} works with every {0}.x, and needs driver {1} on Linux or {2} on Windows.",
            major.major, major.driver, major.windows_driver
        )
    });
    let dynamic = catalog
        .toolkits
        .chunk_by(|a, b| a.default_cudnn == b.default_cudnn)
        .filter_map(|run| {
            Some(format!(
                "CUDA {} to {} take cuDNN {}, and link with it only dynamically.",
                run[0].version,
                run.last()?.version,
                run[0].default_cudnn?.truncated(3)
            ))
        });
    let floors = catalog.generations.iter().filter_map(|generation| {
        Some(format!(
            "{} ({}) needs CUDA {} or later.",
            generation.name,
            text::list(&generation.capabilities, "and"),
            generation.min_cuda?
        ))
    });
    let systems = catalog.repositories.iter().flat_map(|repository| {
        repository.min_driver.iter().map(|(release, driver)| {
            format!(
                "{} {release} and its rebuilds need driver {driver} or later.",
                repository.family.title()
            )
        })
    });
    let studios = catalog
        .toolkits
        .chunk_by(|a, b| a.visual_studio == b.visual_studio)
        .filter_map(|run| {
            Some(format!(
                "CUDA {} to {} with Visual Studio {}",
                run[0].version,
                run.last()?.version,
                run[0].visual_studio.as_ref()?
            ))
        });
    let first = reference.first_releases.iter().map(|release| {
        let on_arm = release
            .arm_cuda
            .iter()
            .map(|cuda| format!(" ({cuda} too on Arm)"));
        format!(
            "{} with CUDA {}{}",
            release.cudnn,
            text::list(&release.cuda, "or"),
            on_arm.collect::<String>()
        )
    });
    let general = [
        format!(
            "Run-time compilation (fusion engines, RNNs) needs CUDA {} or later.",
            catalog.runtime_compilation_from
        ),
        format!(
            "Static linking needs a default compiler of GCC {} or later.",
            catalog.static_from_gcc
        ),
        format!(
            "On {}: {}.",
            text::list(&reference.windows, "and"),
            studios.collect::<Vec<_>>().join("; ")
        ),
        format!(
            "The first cuDNN releases need compute capability {}: {}.",
            reference.first_releases_min_capability,
            first.collect::<Vec<_>>().join("; ")
        ),
    ];
    tuned
        .chain(drivers)
        .chain(dynamic)
        .chain(floors)
        .chain(systems)
        .chain(general)
        .collect()
}
