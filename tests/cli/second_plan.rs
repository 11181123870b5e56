//! A run plans twice: from the catalog, then against the live index. If the index keeps every promise of the
//! catalog, the user gets the plan that was shown.

use cuda_wizard::for_tests::{
    Action, Catalog, DriverWish, Index, Inputs, Machine, Profile, Request, choose, without_repeats,
};
use fastrand::Rng;

use crate::support::System;

/// From a GTX 1080 Ti to an RTX 5090.
const GPUS: [&str; 6] = ["1b06", "1db1", "1eb8", "2684", "2330", "2b85"];
const DRIVERS: [&str; 4] = ["535.183.01", "570.133.07", "580.95.05", "595.71.05"];

#[test]
fn with_a_complete_index_the_second_plan_equals_the_first() {
    let catalog = Catalog::load(None).unwrap();
    let mut rng = Rng::with_seed(4);
    let mut compared = 0;
    for _ in 0..150 {
        let system = any_system(&mut rng);
        let machine: Machine = serde_json::from_value(system.machine()).unwrap();
        let index = complete_index(&catalog, &machine, &system.running_kernel());
        for _ in 0..6 {
            let request = any_request(&mut rng, &catalog);
            // A plan that is refused searches for a way out, which takes far longer than choosing.
            if choose(&catalog, &machine, &request, None).is_err() {
                continue;
            }
            let inputs = Inputs {
                catalog: &catalog,
                machine: &machine,
                request: &request,
                in_prefix: None,
            };
            let Ok(first) = inputs.plan(None) else {
                continue;
            };
            let case = format!("{request:?}\non {machine:?}");
            let second = inputs
                .plan(Some(&index))
                .unwrap_or_else(|error| panic!("{error:?}\nfor {case}"));
            assert_same(&format!("{first:#?}"), &format!("{second:#?}"), &case);
            let titles: Vec<&String> = first
                .1
                .steps
                .iter()
                .filter(|step| matches!(step.action, Action::Transact(_)))
                .map(|step| &step.title)
                .collect();
            assert_eq!(
                titles,
                without_repeats(titles.clone()),
                "a transaction stands twice for {case}"
            );
            compared += 1;
        }
    }
    assert!(compared > 300, "only {compared} cases gave a plan");
}

/// Shows where two plans part, since a whole one runs to hundreds of lines.
fn assert_same(first: &str, second: &str, case: &str) {
    let lines = first.lines().zip(second.lines());
    let equal_lines = lines.take_while(|(first, second)| first == second).count();
    let excerpt = |plan: &str| {
        let lines = plan.lines().skip(equal_lines.saturating_sub(5));
        lines.take(15).collect::<Vec<_>>().join("\n")
    };
    assert!(
        first == second,
        "the first plan has\n{}\nand the second\n{}\nfor {case}",
        excerpt(first),
        excerpt(second)
    );
}

fn any_system(rng: &mut Rng) -> System {
    let mut system = match rng.u8(..3) {
        0 => any_ubuntu(rng),
        1 => System::debian(rng.u32(12..=13)),
        _ => System::enterprise(rng.choice(["rhel", "rocky"]).unwrap(), rng.u32(8..=10)),
    };
    if rng.u8(..6) > 0 {
        system = system.gpu(rng.choice(GPUS).unwrap());
    }
    if rng.u8(..4) == 0 {
        system = system.secure_boot();
    }
    if rng.u8(..4) == 0 {
        system = system.toolkit("12.6").cudnn("9.5.0.50", 12);
    }
    system
}

fn any_ubuntu(rng: &mut Rng) -> System {
    let system = System::ubuntu(rng.choice(["20.04", "22.04", "24.04", "26.04"]).unwrap());
    if rng.bool() {
        return system;
    }
    system.driver(rng.choice(DRIVERS).unwrap(), false)
}

fn any_request(rng: &mut Rng, catalog: &Catalog) -> Request {
    let cuda = rng.choice(&catalog.toolkits).unwrap().version.to_string();
    // The catalog also lists releases whose packages it does not promise.
    let packaged = catalog.cudnn.iter().filter(|series| series.packaged);
    let cudnns: Vec<_> = packaged.flat_map(|series| &series.versions).collect();
    let cudnn = *rng.choice(cudnns).unwrap();
    let branch = rng.choice(&catalog.branches).unwrap().number;
    let driver = rng.choice([DriverWish::Upgrade, DriverWish::Branch(branch)]);
    let profile = rng.choice([Profile::Runtime, Profile::Develop, Profile::default()]);
    Request {
        cuda: (rng.u8(..4) == 0).then(|| cuda.parse().unwrap()),
        cudnn: (rng.u8(..4) == 0).then_some(cudnn),
        driver: (rng.u8(..3) == 0).then(|| driver.unwrap()),
        profile: profile.unwrap(),
        latest: rng.u8(..3) == 0,
        with_static: rng.u8(..6) == 0,
        upgrade_system: rng.u8(..6) == 0,
        accepts_key_enrolment: true,
        ..Request::default()
    }
}

/// Made from the catalog and the publishers' names, never from a plan, which would then agree with itself.
fn complete_index(catalog: &Catalog, machine: &Machine, kernel: &str) -> Index {
    let directory = machine.repository.as_deref().unwrap();
    let mut index = Index::default();
    add_toolkits(&mut index, catalog, directory);
    add_cudnn(&mut index, catalog, directory);
    add_drivers(&mut index, catalog, directory, kernel);
    add_kernel_headers(&mut index, kernel);
    index.names.extend((9..=15).map(|gcc| format!("g++-{gcc}")));
    index
}

fn add_toolkits(index: &mut Index, catalog: &Catalog, directory: &str) {
    let offered = catalog.repository(directory).unwrap().toolkits;
    for toolkit in &catalog.toolkits {
        let cuda = toolkit.version;
        if !offered.contains(cuda) {
            continue;
        }
        for name in ["cuda-toolkit", "cuda-libraries"] {
            let name = format!("{name}-{}-{}", cuda.major, cuda.minor);
            add(index, &name, &format!("{cuda}.0-1"));
        }
    }
}

fn add_cudnn(index: &mut Index, catalog: &Catalog, directory: &str) {
    let Some(offered) = catalog.repository(directory).unwrap().cudnn else {
        return;
    };
    let separator = if directory.starts_with("rhel") {
        '.'
    } else {
        '+'
    };
    for cudnn in catalog.cudnn_versions() {
        if !offered.covers(cudnn) {
            continue;
        }
        let series = catalog.cudnn_series(cudnn).unwrap();
        if cudnn.major() == 8 {
            for cuda in &series.built_with {
                add(
                    index,
                    "libcudnn8",
                    &format!("{cudnn}-1{separator}cuda{cuda}"),
                );
            }
            continue;
        }
        let version = format!("{cudnn}-1");
        for major in &series.cuda {
            add(index, &format!("libcudnn9-cuda-{major}"), &version);
            if series.headers_package {
                add(index, &format!("libcudnn9-headers-cuda-{major}"), &version);
            }
        }
    }
}

fn add_drivers(index: &mut Index, catalog: &Catalog, directory: &str, kernel: &str) {
    let offered = catalog.repository(directory).unwrap().branches;
    for branch in &catalog.branches {
        let number = branch.number;
        let version = format!("{number}.10.01-1");
        if branch.ubuntu_signed && directory.starts_with("ubuntu") {
            for ending in ["generic", "open-generic", kernel, &format!("open-{kernel}")] {
                add(
                    index,
                    &format!("linux-modules-nvidia-{number}-{ending}"),
                    kernel,
                );
            }
        }
        if !offered.contains(number) {
            continue;
        }
        add(index, "nvidia-open", &version);
        add(index, "cuda-drivers", &version);
        if branch.pinning {
            add(index, &format!("nvidia-driver-pinning-{number}"), &version);
        }
        if ["rhel8", "rhel9"].contains(&directory) {
            let streams = ["", "-open", "-dkms"].map(|kind| format!("{number}{kind}"));
            index.streams.extend(streams);
        }
    }
}

fn add_kernel_headers(index: &mut Index, kernel: &str) {
    for ending in ["generic", "amd64", kernel] {
        add(index, &format!("linux-headers-{ending}"), kernel);
    }
    for name in ["kernel-devel", "kernel-devel-matched", "kernel-headers"] {
        add(index, name, kernel.trim_end_matches(".x86_64"));
    }
}

fn add(index: &mut Index, name: &str, version: &str) {
    index.names.insert(name.into());
    let versions = index.versions.entry(name.into()).or_default();
    versions.push(version.into());
}
