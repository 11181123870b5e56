//! A hint is a promise: the command in a refusal is not refused on that same machine.

use fastrand::Rng;

use crate::support::{Ran, System};

/// From a GT 710 to an RTX 5090.
const GPUS: [&str; 10] = [
    "128b", "1187", "102d", "17c8", "1b06", "1db1", "1eb8", "2684", "2330", "2b85",
];
const DRIVERS: [&str; 6] = [
    "470.256.02",
    "535.183.01",
    "550.163.01",
    "570.133.07",
    "580.95.05",
    "595.71.05",
];
const REQUESTS: [&str; 14] = [
    "",
    "",
    "--latest",
    "--cuda 11.8",
    "--cuda 12.4",
    "--cuda 13.0",
    "--cudnn 9.28.1",
    "--cudnn 8.9.7",
    "--driver 595",
    "--driver upgrade",
    "--for torch==2.4",
    "--for tensorflow",
    "--samples",
    "--cuda 11.7 --static",
];

fn any_machine(rng: &mut Rng) -> System {
    let mut system = match rng.u8(..8) {
        0..4 => System::ubuntu(
            rng.choice(["20.04", "22.04", "24.04", "25.10", "26.04"])
                .unwrap(),
        ),
        4..6 => System::debian(rng.u32(12..=13)),
        _ => System::enterprise("rocky", rng.u32(8..=10)),
    };
    for _ in 0..rng.usize(1..=2) {
        system = system.gpu(rng.choice(GPUS).unwrap());
    }
    if rng.u8(..4) == 0 {
        system = system.secure_boot();
    }
    if rng.bool() {
        system.driver(rng.choice(DRIVERS).unwrap(), false)
    } else {
        system
    }
}

/// The options that the hint says to add, where adding them is all that it asks for.
fn options_to_add(refusal: &Ran) -> Option<String> {
    let (_, hint) = refusal.stderr.split_once("hint: ")?;
    let options = hint
        .lines()
        .find_map(|line| line.trim().strip_prefix("add `")?.split('`').next())?;
    Some(options.replace("DIR", "/opt/cuda-by-hint"))
}

/// Each `cuda-wizard …` that installs, without the program's name.
fn install_commands(text: &str) -> Vec<String> {
    let quoted = text.split('`').skip(1).step_by(2);
    let arguments = quoted.filter_map(|command| command.strip_prefix("cuda-wizard"));
    arguments
        .filter(|rest| rest.is_empty() || rest.starts_with(" --"))
        .map(|rest| rest.replace("DIR", "/opt/cuda-by-hint"))
        .collect()
}

#[test]
fn the_command_in_a_refusal_is_not_refused() {
    let mut rng = Rng::with_seed(9);
    let cases: Vec<_> = (0..200)
        .map(|_| (any_machine(&mut rng), rng.choice(REQUESTS).unwrap()))
        .collect();
    // Each refusal plans many times to find its hint, so this is the longest test unless it uses every core.
    let followed: usize = std::thread::scope(|scope| {
        let threads: Vec<_> = cases
            .chunks(50)
            .map(|cases| scope.spawn(|| cases.iter().map(follow_hints).sum::<usize>()))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .sum()
    });
    assert!(followed > 40, "only {followed} hints named a command");
}

/// Runs each command that the refusal names, and returns how many there were.
fn follow_hints((system, request): &(System, &str)) -> usize {
    let refusal = system.run(&format!("--dry-run {request}"));
    if refusal.code != 3 {
        return 0;
    }
    let mut lines = install_commands(&refusal.stderr);
    lines.extend(options_to_add(&refusal).map(|options| format!("{request} {options}")));
    for line in &lines {
        let second = system.run(&format!("--dry-run {line}"));
        assert_eq!(
            second.code, 0,
            "`{request}` gave:\n{}\nand `{line}` gave:\n{}",
            refusal.stderr, second.stderr
        );
    }
    lines.len()
}

#[test]
fn the_commands_that_doctor_and_check_name_are_not_refused() {
    let (mut rng, mut followed) = (Rng::with_seed(10), 0);
    for _ in 0..60 {
        let system = any_machine(&mut rng);
        let question = rng
            .choice([
                "doctor",
                "check --for torch==2.4",
                "check --cuda 12.4",
                "use 12.4",
            ])
            .unwrap();
        let answer = system.run(question);
        for line in install_commands(&(answer.stdout.clone() + &answer.stderr)) {
            let second = system.run(&format!("--dry-run {line}"));
            assert_eq!(
                second.code, 0,
                "`{question}` gave:\n{answer:#?}\nand `{line}` gave:\n{}",
                second.stderr
            );
            followed += 1;
        }
    }
    assert!(followed > 10, "only {followed} answers named a command");
}

#[test]
fn debians_own_driver_leads_to_debians_own_toolkit() {
    let system = System::debian(13)
        .gpu("1b06")
        .driver_files("550.163.01", false)
        .loaded("550.163.01", false);
    let system = system.package_by(
        "pkg-nvidia-devel@alioth-lists.debian.net",
        "nvidia-kernel-dkms",
        "550.163.01-2",
    );
    system
        .run("--dry-run")
        .exits(3)
        .says("apt-get install nvidia-cuda-toolkit");
}

#[test]
fn an_old_gpu_beside_a_new_one_leads_to_the_new_one() {
    let system = System::ubuntu("24.04").gpu("128b").gpu("2684");
    system
        .run("--dry-run")
        .exits(3)
        .says("add `--gpu 10de:2684`")
        .omits("branch 470 or older");
}

#[test]
fn a_gpu_that_no_toolkit_supports_is_not_sent_to_another_driver() {
    System::ubuntu("22.04")
        .gpu("1187")
        .driver("470.256.02", false)
        .run("--dry-run")
        .exits(3)
        .omits("--driver upgrade");
}
