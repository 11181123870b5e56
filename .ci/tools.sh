# shellcheck shell=bash
# Installs the tools that a script needs, on Debian or Ubuntu. Meant to be sourced.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/cuda-wizard-tools

# need_apt PACKAGE...
need_apt() {
  local package missing=() sudo=()
  for package; do
    [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$EUID" = 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" >&2
}

# need_pip NAME==VERSION... puts their commands on PATH. Each set has its own environment, so a new pin starts clean.
need_pip() {
  local venv
  venv=$tools/venv-$(sha256sum <<<"$*" | head -c 12)
  if ! cmp -s "$venv/ready" <(python3 --version); then
    python3 -c 'import ensurepip' 2>/dev/null || need_apt python3-venv
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
    python3 --version >"$venv/ready"
  fi
  PATH=$venv/bin:$PATH
}

# Debian has no actionlint, so this fails where neither it nor micromamba is installed.
find_actionlint() {
  PATH=$PATH:$tools/actionlint/bin
  command -v actionlint >/dev/null && return
  command -v micromamba >/dev/null && micromamba create --quiet -y -p "$tools/actionlint" -c conda-forge actionlint
}

# root_of NAME PACKAGES is where need_root keeps that root. It is named after its recipe, so an edit builds a new one.
root_of() { echo "$tools/$1-$(sha256sum <<<"$2" | head -c 12)"; }

# need_root NAME VARIANT PACKAGES [MMDEBSTRAP_OPTION]... builds a Debian 13 root once. It needs root.
need_root() {
  local root mirror
  root=$(root_of "$1" "$3")
  [ ! -d "$root" ] || return 0
  need_apt debian-archive-keyring mmdebstrap
  mirror=$(awk '/^URIs:/ { print $2; exit }' /etc/apt/sources.list.d/debian.sources 2>/dev/null) || true
  mkdir -p "$tools"
  rm -rf --one-file-system "$root.new"
  mmdebstrap --quiet --mode=root --variant="$2" --include="$3" "${@:4}" trixie "$root.new" \
    "deb ${mirror:-http://deb.debian.org/debian} trixie main" </dev/null
  mv "$root.new" "$root"
}

# Sets $qemu to a root that has QEMU and its firmware, so that the host gets neither.
need_qemu() {
  local packages=qemu-system-x86,qemu-user,ovmf,coreutils,base-files
  need_root qemu extract "$packages"
  # shellcheck disable=SC2034 # it is for the script that sources this
  qemu=$(root_of qemu "$packages")
}
