# shellcheck shell=bash
# Set-up that the scripts share. Environments live under .venv/; delete that folder to start afresh.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
PYTHON_VERSION=$(<"$ROOT/.python-version")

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

# make_python DIR VERSION: an environment of that Python, from the machine's own or else from conda-forge.
make_python() {
    [[ -x $1/bin/pip ]] && return
    if "python$2" -V &>/dev/null; then
        make_venv "$1" "python$2"
    else
        has micromamba && micromamba create -qy -p "$1" -c conda-forge "python=$2" pip
    fi
}

# PyPI's torch for Linux brings several gigabytes of CUDA, of no use without a GPU.
install_cpu_torch() {
    if [[ $(uname) != Linux ]] || nvidia-smi &>/dev/null || "$1" -c 'import torch' 2>/dev/null; then return; fi
    "$1" -m pip install -q --retries 0 --timeout 15 torch --index-url https://download.pytorch.org/whl/cpu 2>/dev/null ||
        say "Found no CPU build of torch, so taking the default one"
}

# is_current DIR: whether it was installed since the requirements last changed.
is_current() {
    [[ -e $1/installed && -z $(find "$ROOT/setup.py" "$ROOT/requirements" -newer "$1/installed") ]]
}

# pip_install DIR ARGUMENT...
pip_install() {
    say "Installing libraries in $1"
    "$1/bin/python" -m pip install -q "${@:2}"
}

# install_open3d_libraries DIR
install_open3d_libraries() {
    "$1/bin/python" -c 'import open3d' 2>/dev/null || install_system_packages libegl1 libgl1 libgomp1 libusb-1.0-0
}
