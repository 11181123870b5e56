"""The pins' quick patterns hold every name that the catalog's plain ones stand for."""

from harness import ad_hoc, system
from harness.ad_hoc import Package
from harness.system import INSTALL

HIDDEN = """nvidia-driver-999 libnvidia-future1 xserver-xorg-video-nvidia-999 firmware-nvidia-gsp-999.1 libgl1-nvidia-glvnd-glx libegl-nvidia0
    glx-alternative-nvidia cuda-drivers-999 cuda-drivers-fabricmanager-999 libcuda1 libxnvctrl0 libxnvctrl-dev libnvsdm libnvsdm-999 nvlink5 nvlink5-999""".split()
ON_OFFER = """nvidia-container-toolkit-base libnvidia-container1 nvidia-gds-99-9 nvidia-fs-dkms nvidia-fs-prebuilt libnvinfer99 libnvjitlink-99-9 libnvshmem3 nvimgcodec
    nvlsm cuda-driver-dev-99-9 cuda-nvdisasm-99-9""".split()


def test_beside_ubuntus_driver_only_nvidias_driver_is_hidden(labs):
    lab = system.with_driver(labs, "ubuntu-22.04")
    lab.run(f"{INSTALL} --profile runtime")
    ad_hoc.publish(lab, "nvidia", *(Package(name, "999-1") for name in HIDDEN + ON_OFFER))
    lab.run("apt-get update")
    candidates = lab.run(f"apt-cache policy {' '.join(HIDDEN + ON_OFFER)} | grep Candidate").out.splitlines()
    assert [name for name, line in zip(HIDDEN + ON_OFFER, candidates, strict=True) if "999-1" in line] == ON_OFFER
