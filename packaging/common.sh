# shellcheck shell=bash
# What the scripts that build packages share. Their only argument is the folder for the result.
set -euo pipefail
umask 022
project=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
output=$(readlink -m "${1:-$project/build-packages}")
version=$(sed -n "s/^  version: '\(.*\)',$/\1/p" "$project/meson.build")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
source=$work/hca_exporter-$version
mkdir -p "$source" "$output"
tar -C "$project" -c --exclude=__pycache__ --anchored --exclude=./.git --exclude='./build*' . |
    tar -C "$source" -x --no-same-owner --no-same-permissions

# Meson would pick it up, and in a new folder it can only miss.
export CCACHE_DISABLE=1
# So that the copy knows its revision.
if repository=$(git -C "$project" rev-parse --absolute-git-dir 2>/dev/null); then
    export GIT_DIR=$repository
fi

# Shows the command's output only if it fails.
quietly() {
    "$@" >"$work/log" 2>&1 || { cat "$work/log" >&2 && false; }
}

# deliver PACKAGE PATTERN: replaces the earlier packages, which match the pattern, and prints the new one's path.
deliver() {
    find "$output" -maxdepth 1 -name "$2" -delete
    mv "$1" "$output"
    echo "$output/${1##*/}"
}
