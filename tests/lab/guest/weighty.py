"""Gives a few packages of a toolkit some weight, and has the server keep each back until the one before is unpacked.

So a run has to install a batch for each, however fast the machine is. Touching /dev/shm/serve-all ends that, and
with /dev/shm/serve-only-one the second never comes.
"""

import os
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from building import build_deb
from identity import System
from nvidia import nvidia_packages
from packages import NVIDIA, Package, sh
from publishing import in_pool, publish, use_site_keys

# None of them needs another.
HEAVY = {
    "12.6": r"(cuda-nvrtc-12-6 12.6.85|(libcublas|cuda-driver-dev(el)?)-12-6 12.6.3|libcudnn9-cuda-12 9.5.0)",
    "13.5": r"(cuda-nvrtc|libcublas|cuda-driver-dev)-13-5 ",
}
ALL_OPEN = [Path("/dev/shm/serve-all"), Path("/dev/shm/fault-struck")]
ONLY_ONE = Path("/dev/shm/serve-only-one")
PORT = 8099


def weigh(package: Package, system: System) -> Package:
    package.files[f"/opt/ballast/{package.name}"] = os.urandom(5 << 20) + bytes(4 << 20)
    package.size_kb = 9 << 10
    if system.kind == "deb":
        build_deb(package, in_pool(package, "deb", NVIDIA), NVIDIA, xz=["-0", "--block-size=1MiB"])
    return package


class Turnstile(BaseHTTPRequestHandler):
    names: list[str]
    admitted: list[str]
    lock = threading.Lock()

    def do_GET(self) -> None:
        name = next(name for name in self.names if name in self.headers["X-File"])
        while not self.admit(name):
            time.sleep(0.02)
        self.send_response(200)
        self.end_headers()

    def admit(self, name: str) -> bool:
        with self.lock:
            is_clear = all(Path("/opt/ballast", earlier).exists() and not ONLY_ONE.exists() for earlier in self.admitted)
            if name not in self.admitted and is_clear:
                self.admitted.append(name)
            return name in self.admitted or any(flag.exists() for flag in ALL_OPEN)


def main() -> None:
    system = System.given()
    use_site_keys()
    packages, _ = nvidia_packages(system.directory)
    heavy = [weigh(package, system) for package in packages if re.match(HEAVY[sys.argv[1]], f"{package.name} {package.version}")]
    publish(system.nvidia_folder, heavy, system.kind, NVIDIA)

    Turnstile.names, Turnstile.admitted = [package.name for package in heavy], []
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Turnstile)
    held = "|".join(package.file_name(system.kind) for package in heavy)
    locations = f"""location ~ /({held})$ {{ auth_request /turnstile; }}
      location = /turnstile {{ proxy_pass http://127.0.0.1:{PORT}; proxy_set_header X-File $request_uri; }}"""
    settings = Path("/run/lab/nginx.conf")
    settings.write_text(settings.read_text().replace("443 ssl;", f"443 ssl; {locations}"))
    sh("bash", "-ec", f"pkill -9 nginx; while pgrep -x nginx; do sleep 0.02; done; nginx -c {settings}")
    print("ready", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
