# What the scripts of this folder share. They source it, and so get a folder that goes at exit.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
project=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# What is stored must decode to the same bits on every platform.
format_tests=(tests/compression/test_format.py tests/storage/test_{table_format,old_formats}.py)

# Install those of these Debian packages that are missing. That needs root.
need_debian() {
    local missing=() package
    for package; do
        dpkg-query --show --showformat='${Status}' "$package" 2>/dev/null |
            grep --quiet 'ok installed' || missing+=("$package")
    done
    if ((${#missing[@]})); then
        quietly apt-get update
        DEBIAN_FRONTEND=noninteractive quietly apt-get install --yes --no-install-recommends "${missing[@]}"
    fi
}

# Show a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || { echo "$output"; return 1; }
}

# Make $scratch/tools, an environment with these packages and those that setup.py needs.
make_tools() {
    python3 -m venv "$scratch/tools"
    quietly "$scratch/tools/bin/pip" install setuptools Cython --upgrade "$@"
}

# Set NEWEST_PYTHON to a folder with the newest Python, unless a calling script has.
need_newest_python() {
    if [[ -z ${NEWEST_PYTHON:-} ]]; then
        export NEWEST_PYTHON=$scratch/newest-python
        quietly micromamba create --yes --channel conda-forge --prefix "$NEWEST_PYTHON" python
    fi
}

# Usage: foreign_python CONDA_PLATFORM FOLDER
foreign_python() {
    quietly micromamba create --yes --channel conda-forge --platform "$1" --prefix "$2" python=3.11
}

# Usage: foreign_packages TARGET_TRIPLE FOLDER REQUIREMENT...
foreign_packages() {
    quietly "$scratch/tools/bin/uv" pip install --python "$scratch/tools/bin/python" \
        --python-platform "$1" --python-version 3.11 --only-binary :all: --target "$2" "${@:3}"
}

# Usage: cross_build PLATFORM_TAG COMPILER LINKER FOLDER
# Builds the package into the folder, with the flags of setup.py.
cross_build() {
    _PYTHON_HOST_PLATFORM=$1 CC=$2 LDSHARED=$3 quietly "$scratch/tools/bin/python" setup.py \
        --quiet build --build-temp "$scratch/objects-$1" --build-lib "$4"
}
