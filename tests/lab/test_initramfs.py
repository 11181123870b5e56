"""Which initramfs images are rebuilt. The stand-ins keep an image as the list of its files."""

import pytest

from harness import system
from harness.system import H100, INSTALL, ONE_OF_EACH

REBOOT = 5
BUILDER = """#!/bin/bash
kernel=${{*: -1}}
echo $kernel >> /run/lab/rebuilt
find /etc/modprobe.d /usr/lib/modprobe.d -name '*.conf' 2>/dev/null | cut -c2- > {image}
echo usr/lib/modules/$kernel/kernel/drivers/gpu/drm/nouveau/nouveau.ko.zst >> {image}
"""
OF_THE_DRIVER = "/usr/lib/modprobe.d/nvidia-graphics-drivers.conf"


def machine(labs, name):
    """It has three kernels, and one more that has left only its folder. Returns the running one too."""
    lab = labs.boot(name, "--nouveau", gpu=H100)
    builder, lister, image = (
        ("dracut", "lsinitrd", "/boot/initramfs-$kernel.img") if lab.uses_dnf else ("update-initramfs", "lsinitramfs", "/boot/initrd.img-$kernel")
    )
    lab.write("/usr/local/bin/build-image", BUILDER.format(image=image), "755")
    lab.run(f"ln -sf build-image /usr/local/bin/{builder}; ln -s /usr/bin/cat /usr/local/bin/{lister}")
    running = lab.run("uname -r").out.strip()
    lab.run(f"mkdir /lib/modules/{{1.0,1.1,1.2}}; for kernel in 1.1 1.2 {running}; do build-image $kernel; done")
    rebuilt(lab)
    return lab, running


def rebuilt(lab):
    return sorted(lab.run("cat /run/lab/rebuilt; : > /run/lab/rebuilt").out.split())


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_each_image_is_rebuilt_once_for_the_blacklist_and_once_for_its_removal(labs, name):
    lab, running = machine(labs, name)
    lab.run(INSTALL, REBOOT)
    assert rebuilt(lab) == ["1.1", "1.2", running]
    lab.run(INSTALL, REBOOT)
    assert rebuilt(lab) == []
    lab.run("cuda-wizard uninstall --driver --yes")
    assert rebuilt(lab) == ["1.1", "1.2", running]
    assert lab.run("grep -rl cuda-wizard /boot", 1).out == ""


def test_an_image_that_the_drivers_packages_have_rebuilt_is_not_rebuilt_again(labs):
    lab, running = machine(labs, "ubuntu-22.04")
    # As Ubuntu's trigger does, in the driver's transaction.
    trigger = f"[ -e {OF_THE_DRIVER} ] || ! dpkg -l | grep -q nvidia-dkms || {{ echo 'blacklist nouveau' > {OF_THE_DRIVER}; build-image {running}; sleep 1; }}"
    lab.write("/etc/apt/apt.conf.d/trigger", f'DPkg::Post-Invoke {{ "mkdir -p /usr/lib/modprobe.d; {trigger}"; }};\n')
    lab.run(INSTALL, REBOOT)
    assert rebuilt(lab) == ["1.1", "1.2", running]
    assert "Rebuild" not in lab.run("cuda-wizard --dry-run").out
    assert system.matching(lab, "nvidia-dkms")


def test_an_image_that_cannot_be_listed_is_rebuilt(labs):
    lab, running = machine(labs, "ubuntu-22.04")
    lab.write(OF_THE_DRIVER, "blacklist nouveau\n")
    lab.run(f"for kernel in 1.1 1.2 {running}; do build-image $kernel; done; : > /run/lab/rebuilt; ln -sf /bin/false /usr/local/bin/lsinitramfs")
    lab.run(INSTALL, REBOOT)
    assert rebuilt(lab) == ["1.1", "1.2", running]
