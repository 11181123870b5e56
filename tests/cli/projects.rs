//! `--for requirements.txt` and `--for pyproject.toml`

use crate::support::{Ran, System};

fn plan(files: &[(&str, &str)]) -> Ran {
    let machine = System::ubuntu("22.04").gpu("2330");
    let machine = files.iter().fold(machine, |machine, (name, text)| {
        machine.file(&format!("/app/{name}"), text)
    });
    let mut command = machine.command(&format!("--dry-run --for {}", files[0].0));
    Ran::of(command.current_dir(machine.path("/app")))
}

fn requirements(text: &str) -> Ran {
    plan(&[("requirements.txt", text)])
}

#[test]
fn a_file_is_read_as_pip_reads_it() {
    for text in [
        "torch==2.5.1",
        "\u{feff}# models\r\n\r\nnumpy\r\n  Torch == 2.5.1  # why\r\n",
        "numpy==2.0 \\\n  --hash=sha256:aa\ntorch==2.5.1 \\\n  --hash=sha256:bb \\\n  --hash=sha256:cc\n  # via x\n",
        "torch==2.2.0; sys_platform == 'darwin'\ntorch==2.5.1 ; platform_system == \"Linux\" and platform_machine == 'x86_64'",
        "-e .\n./local\ngit+https://example.com/a.git@main#egg=a\nb @ https://example.com/b.zip\n--pre\ntorch==2.5.1",
        "docker\nollama\nonnx\nonnxruntime\ntorch>=2\ntorch==2.5.1",
    ] {
        requirements(text)
            .exits(0)
            .says("torch==2.5.1 --index-url https://download.pytorch.org/whl/cu124")
            .omits("cuda-toolkit-12")
            .omits("container");
    }
}

#[test]
fn the_index_of_a_file_decides_the_wheel() {
    for text in [
        "--index-url https://download.pytorch.org/whl/cu121\ntorch==2.4.1",
        "torch==2.4.1\n--extra-index-url=https://download.pytorch.org/whl/cu121/",
        "torch @ https://download.pytorch.org/whl/cu121/torch-2.4.1%2Bcu121-cp311-cp311-linux_x86_64.whl",
    ] {
        requirements(text)
            .exits(0)
            .says("torch==2.4.1 --index-url https://download.pytorch.org/whl/cu121");
    }
    requirements("--extra-index-url https://download.pytorch.org/whl/cu118\ntorch")
        .says("torch==2.16.*");
    requirements("-i https://download.pytorch.org/whl/cpu\ntorch")
        .exits(3)
        .says("CPU build");
}

#[test]
fn includes_are_followed_from_the_file_that_has_them() {
    let files = [
        (
            "requirements.txt",
            "-r more/a.txt\n--requirement=more/b.txt\n-c limits.txt",
        ),
        ("more/a.txt", "-rb.txt"),
        ("more/b.txt", "torch\nflash_attn"),
        ("limits.txt", "torch<2.9\ntensorflow==2.14.0"),
    ];
    plan(&files)
        .exits(0)
        .says("torch==2.8.*")
        .says("cuda-nvcc-12-6")
        .omits("tensorflow");
    plan(&[("a.txt", "-r b.txt"), ("b.txt", "-r ./a.txt")])
        .exits(2)
        .says("includes itself");
    requirements("-r gone.txt").exits(2).says("gone.txt");
}

#[test]
fn what_cannot_be_read_is_named() {
    requirements("numpy\n\ntorch=2.4\n")
        .exits(2)
        .says("line 3 of requirements.txt");
    requirements(&"numpy\n".repeat(3 << 20))
        .exits(2)
        .says("16 MiB");
    requirements(&format!("a; {}", "(".repeat(100_000)))
        .exits(2)
        .says("line 1");
    plan(&[(
        "pyproject.toml",
        "[project]\ndependencies = [\n  \"numpy\",\n  \"torch >>= 2\",\n]",
    )])
    .exits(2)
    .says("line 4 of pyproject.toml");
    plan(&[("pyproject.toml", "[project\n")])
        .exits(2)
        .says("line 1");
}

#[test]
fn a_file_with_nothing_known_gets_only_a_driver() {
    requirements("numpy\nrequests\n")
        .exits(0)
        .says("names no package whose needs are known")
        .says("Install driver 580 (open modules), for");
}

#[test]
fn a_project_file_is_read_for_the_standard_uv_and_poetry() {
    let uv = r#"
        [project]
        dependencies = ["numpy", "torch>=2.6"]
        [tool.uv.sources]
        torch = [{ index = "cpu", marker = "sys_platform != 'linux'" }, { index = "gpu" }]
        [[tool.uv.index]]
        name = "cpu"
        url = "https://download.pytorch.org/whl/cpu"
        [[tool.uv.index]]
        name = "gpu"
        url = "https://download.pytorch.org/whl/cu126"
    "#;
    plan(&[("pyproject.toml", uv)])
        .exits(0)
        .says("'torch==2.14.*' --index-url https://download.pytorch.org/whl/cu126");
    let poetry = "[tool.poetry.dependencies]\npython = '^3.11'\ntensorflow = { version = '~2.19', extras = ['and-cuda'] }";
    plan(&[("pyproject.toml", poetry)])
        .exits(0)
        .says("tensorflow[and-cuda]==2.19.*")
        .omits("libcudnn");
}
