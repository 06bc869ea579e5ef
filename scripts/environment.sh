# shellcheck shell=bash
# Set-up that the scripts share. Environments live under .venv/; delete that folder to start afresh.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TORCH=2.13.0

say() { printf '\n==> %s\n' "$*" >&2; }
has() { command -v "$1" >/dev/null; }

install_system_packages() {
    local sudo=()
    ((EUID == 0)) || sudo=(sudo)
    has apt-get || { say "Please install the equivalents of these Debian packages: $*"; return 1; }
    say "Installing system packages: $*"
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

# make_venv DIR PYTHON [OPTION...]
make_venv() {
    [[ -x $1/bin/pip ]] && return
    "$2" -c 'import ensurepip' 2>/dev/null || install_system_packages python3-venv
    "$2" -m venv "${@:3}" "$1"
}

# PyPI's torch for Linux brings several gigabytes of CUDA, of no use without a GPU.
install_cpu_torch() {
    if [[ $(uname) != Linux ]] || nvidia-smi &>/dev/null || "$1" -c 'import torch' 2>/dev/null; then return; fi
    "$1" -m pip install -q "torch==$TORCH+cpu" 2>/dev/null ||
        "$1" -m pip install -q "torch==$TORCH+cpu" --extra-index-url https://download.pytorch.org/whl/cpu ||
        say "Found no CPU build of torch, so taking the default one"
}

# install_project DIR EXTRAS: once, and again when setup.py changes.
install_project() {
    [[ $1/installed -nt $ROOT/setup.py ]] && return
    local python=$1/bin/python
    say "Installing the project and its libraries in $1"
    install_cpu_torch "$python"
    "$python" -m pip install -q -e "$ROOT${2:+[$2]}"
    "$python" -c 'import open3d' 2>/dev/null || install_system_packages libegl1 libgl1 libgomp1 libusb-1.0-0
    touch "$1/installed"
}
