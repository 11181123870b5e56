"""Debs that hold the real nvcc, CUDA runtime and cuDNN, where NVIDIA's own debs put them."""

import subprocess

from . import ad_hoc, real_parts
from .ad_hoc import Package
from .machine import Lab, Labs

HOME = "/usr/local/cuda-12.6"
TARGET = f"{HOME}/targets/x86_64-linux"
TOOLKIT, CUDNN = "12.6.3-1", "9.5.0.50-1"
REGISTER = f"""update-alternatives --install /usr/local/cuda cuda {HOME} 126
update-alternatives --install /usr/local/cuda-12 cuda-12 {HOME} 126
ldconfig"""


def publish_real_debs(labs: Labs, lab: Lab) -> None:
    """They take the place of four stand-ins in NVIDIA's repository."""
    subprocess.run(["cp", "-a", real_parts.trees(), labs.out / "real"], check=True)
    nvcc = Package(
        "cuda-nvcc-12-6",
        TOOLKIT,
        depends=["cuda-cudart-dev-12-6 >= 12.6.3", "build-essential"],
        trees={
            f"{HOME}/bin": "/out/real/cuda_nvcc/bin",
            f"{HOME}/nvvm": "/out/real/cuda_nvcc/nvvm",
            f"{TARGET}/include": "/out/real/cuda_nvcc/include",
        },
    )
    runtime = Package(
        "cuda-cudart-12-6",
        TOOLKIT,
        depends=["cuda-toolkit-config-common", "cuda-toolkit-12-config-common"],
        trees={TARGET: "/out/real/cuda_cudart"},
        files={f"{HOME}/lib64": "->targets/x86_64-linux/lib", f"{HOME}/include": "->targets/x86_64-linux/include"},
        script=REGISTER,
    )
    cudnn = Package(
        "libcudnn9-cuda-12", CUDNN, trees={"/usr/lib/x86_64-linux-gnu": "/out/real/cudnn/lib"}, script="ldconfig"
    )
    headers = Package(
        "libcudnn9-dev-cuda-12",
        CUDNN,
        depends=[f"{cudnn.name} = {CUDNN}"],
        trees={"/usr/include/x86_64-linux-gnu": "/out/real/cudnn/include"},
    )
    ad_hoc.publish(lab, "nvidia", nvcc, runtime, cudnn, headers)
    # They are large, and pytest keeps its folders.
    lab.run("rm -r /out/real")
