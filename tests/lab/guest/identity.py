"""Which system a running lab plays, and where its repositories are."""

from dataclasses import dataclass
from pathlib import Path

from packages import DEBIAN, ROCKY, SITE, UBUNTU, Kind, Publisher


@dataclass
class System:
    id: str
    version: str
    rhel_major: str  # empty on a system with apt

    @staticmethod
    def given() -> "System":
        lines = Path("/given/os-release").read_text().replace('"', "").splitlines()
        fields = dict(line.split("=", 1) for line in lines if "=" in line)
        major = fields.get("PLATFORM_ID", "").replace("al2023", "el9").partition("platform:el")[2]
        return System(fields.get("ID", ""), fields.get("VERSION_ID", ""), major)

    @property
    def kind(self) -> Kind:
        return "rpm" if self.rhel_major else "deb"

    @property
    def directory(self) -> str:
        """Its name on NVIDIA's server."""
        return f"rhel{self.rhel_major}" if self.rhel_major and self.id != "amzn" else self.id + self.version.replace(".", "")

    @property
    def nvidia_folder(self) -> Path:
        return SITE / f"www/compute/cuda/repos/{self.directory}/x86_64"

    @property
    def own_folder(self) -> Path:
        return SITE / ("www/baseos" if self.rhel_major else "www/deb")

    @property
    def publisher(self) -> Publisher:
        if self.rhel_major:
            return ROCKY
        return DEBIAN if self.id == "debian" else UBUNTU
