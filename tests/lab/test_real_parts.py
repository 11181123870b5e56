"""NVIDIA's real nvcc, runtime, cuDNN and NVML, as far as they go without a GPU."""

import json
import subprocess

from harness import real_parts
from harness.driver import assert_one_whole_driver
from harness.real_debs import publish_real_debs
from harness.system import H100, INSTALL

PREFIX = "/home/tester/cuda"
VERIFY = f"cuda-wizard verify --prefix {PREFIX} --json"
REBOOT = 5
OWN_PROGRAM = '#include <cstdio>\n#include <cudnn.h>\nint main() { printf("%zu", cudnnGetVersion()); }\n'
CMAKE_PROJECT = """cmake_minimum_required(VERSION 3.18)
project(own CXX CUDA)
find_package(CUDAToolkit 12.6 REQUIRED)
add_executable(own own.cu)
target_link_libraries(own CUDA::cudart cudnn)
"""


def real_prefix(labs, **hardware):
    subprocess.run(["cp", "-r", real_parts.archives() / "compute", labs.out], check=True)
    lab = labs.boot("ubuntu-24.04", "--tools", **hardware)
    lab.run("ln -s /out/compute/cudnn /site/www/compute; ln -s /out/compute/cuda/redist /site/www/compute/cuda")
    lab.run("rm /etc/sudoers.d/tester")
    return lab


def verify(lab):
    return json.loads(lab.run(VERIFY, 4, user=True).out)["checks"]


def named(checks, word):
    found = [check for check in checks if word in check["name"].lower()]
    assert found, checks
    return found[0]


def test_a_real_prefix_loads_compiles_and_links_with_no_gpu(labs):
    lab = real_prefix(labs)
    assert "skipped" in lab.run(f"cuda-wizard --yes --gpu h100 --prefix {PREFIX}", user=True).text.lower()
    checks = verify(lab)
    libraries = named(checks, "libraries")
    assert libraries["status"] == "passed" and "9.5.0" in libraries["detail"] and "12.6" in libraries["detail"]
    assert named(checks, "nvcc builds")["status"] == "passed"
    assert named(checks, "convolution")["status"] == "skipped"
    assert not [check for check in checks if check["status"] == "failed"]

    lab.write("/tmp/own.cu", OWN_PROGRAM)
    use = f'eval "$(cuda-wizard env --prefix {PREFIX})"; nvcc /tmp/own.cu -lcudnn -o own; ./own'
    assert lab.run(use, user=True).out == "90500"

    lab.write("/tmp/CMakeLists.txt", CMAKE_PROJECT)
    use = f'eval "$(cuda-wizard env --prefix {PREFIX})"; (cmake -S /tmp -B build && make -C build) >&2; build/own'
    assert lab.run(use, user=True).out == "90500"

    # Without this library, the real cuDNN aborts whichever process asks for its version.
    lab.run(f"rm {PREFIX}/lib/libcudnn_graph*")
    libraries = named(verify(lab), "libraries")
    assert libraries["status"] == "failed" and libraries["next_step"]


def test_a_fresh_machine_ends_with_real_packages_that_load_compile_and_link(labs):
    lab = labs.boot("debian-12", "--real-dkms", gpu=H100)
    publish_real_debs(labs, lab)
    lab.run("cuda-wizard --yes", REBOOT, user=True)
    assert_one_whole_driver(lab, "NVIDIA", "580.196.07")

    checks = json.loads(lab.run("cuda-wizard verify --json", 4, user=True).out)["checks"]
    libraries = named(checks, "libraries")
    assert libraries["status"] == "passed" and "9.5.0" in libraries["detail"] and "12.6" in libraries["detail"]
    assert named(checks, "nvcc builds")["status"] == "passed"
    # Only what needs the new driver to be loaded is left.
    assert "reboot" in named(checks, "driver")["next_step"]
    for needs_a_gpu in (named(checks, "convolution"), named(checks, "kernel runs")):
        assert needs_a_gpu["status"] == "failed" and "no driver" in needs_a_gpu["detail"]

    lab.write("/tmp/own.cu", OWN_PROGRAM)
    assert lab.run("bash -lc 'nvcc /tmp/own.cu -lcudnn -o own && ./own'", user=True).out == "90500"


def test_a_gpu_that_the_real_runtime_cannot_reach_is_diagnosed(labs):
    lab = real_prefix(labs, gpu=H100, driver="570.133.07")
    lab.run(f"{INSTALL} --prefix {PREFIX}", user=True)
    convolution = named(verify(lab), "convolution")
    assert convolution["status"] == "failed"
    assert "driver" in convolution["detail"] and convolution["next_step"]


def test_the_real_nvml_with_no_driver_does_not_upset_detection(labs):
    library = real_parts.nvml()
    lab = labs.boot("ubuntu-24.04", gpu=H100)
    lab.write("/usr/lib/x86_64-linux-gnu/libnvidia-ml.so.1", library.read_bytes())
    driver_not_loaded = 9
    lab.run(
        "python3 -c \"import ctypes; exit(ctypes.CDLL('libnvidia-ml.so.1').nvmlInit_v2())\"",
        driver_not_loaded,
        user=True,
    )
    plan = json.loads(lab.run("cuda-wizard --dry-run --json", user=True).out)
    assert [gpu["compute_capability"] for gpu in plan["machine"]["gpus"]] == ["9.0"]
    assert plan["selection"]["driver"]["action"] == "install"


GGML_HEADERS = "cuda_runtime.h cuda.h cublas_v2.h cuda_bf16.h cuda_fp16.h cuda_fp8.h mma.h cub/cub.cuh".split()
LIKE_GGML = "".join(f"#include <{header}>\n" for header in GGML_HEADERS) + """
__global__ void sum(const half *in, float *out) {
  using Reduce = cub::BlockReduce<float, 32>;
  __shared__ Reduce::TempStorage storage;
  *out = Reduce(storage).Sum(__half2float(in[threadIdx.x]));
}
int main(int count, char **) {
  int major = 0;
  cublasGetProperty(MAJOR_VERSION, &major);
  if (count > 1) { cuInit(0); sum<<<1, 32>>>(nullptr, nullptr); }
  return major;
}
"""
LIKE_GGMLS_CMAKE = """cmake_minimum_required(VERSION 3.18)
project(own CXX)
find_package(CUDAToolkit REQUIRED)
enable_language(CUDA)
add_executable(own own.cu)
target_link_libraries(own CUDA::cudart CUDA::cublas CUDA::cuda_driver)
"""


def test_the_set_for_llama_cpp_builds_with_the_commands_that_the_run_ends_with(labs):
    subprocess.run(["cp", "-r", real_parts.archives_with_cublas() / "compute", labs.out], check=True)
    lab = labs.boot("ubuntu-24.04", "--tools", gpu=H100, driver="570.133.07")
    lab.run("ln -s /out/compute/cuda/redist /site/www/compute/cuda")
    result = json.loads(lab.run(f"{INSTALL} --for llama.cpp --cuda 12.4 --json").out.splitlines()[-1])["result"]
    commands = [command for command in result["commands"] if command.startswith("cmake ")]

    lab.write("/home/tester/own.cu", LIKE_GGML)
    lab.write("/home/tester/CMakeLists.txt", LIKE_GGMLS_CMAKE)
    lab.run("; ".join(commands), user=True)
    # The lab has no real driver, so the toolkit's stub answers for libcuda.
    lab.run("ln -s /usr/local/cuda/lib64/stubs/libcuda.so libcuda.so.1; LD_LIBRARY_PATH=. build/own", 12, user=True)
