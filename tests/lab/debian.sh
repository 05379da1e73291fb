# shellcheck shell=bash
# For fetch and fetch-kernel: unpacks Debian's packages into a cache, without root and without installing them.
set -euo pipefail
umask 022
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin
here=$(dirname "$(readlink -f "$0")")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/hca_exporter
apt_options=(-o "APT::Sandbox::User=$(id -un)")

# cached NAME FUNCTION: sets $dir, and has the function fill that folder unless it is complete.
cached() {
	dir=$cache/$1-$(cat "$0" "$here"/{debian.sh,packages} | cksum | cut -d' ' -f1)
	[[ ! -e $dir/complete ]] || return 0
	mkdir -p "$cache"
	exec 9>"$dir.lock"
	flock 9
	[[ ! -e $dir/complete ]] || return 0
	echo "lab: filling $dir" >&2
	rm -rf "$dir"
	mkdir "$dir"
	"$2" >&2
	rm -rf "$dir/apt"
	touch "$dir/complete"
}

# From here on, packages come from these suites. The mirror and apt's settings are the host's, whose lists stay as they are.
use_suites() {
	local mirror suite

	# shellcheck disable=SC2016
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[[ -n $mirror ]] || { echo "lab: apt knows no Debian mirror; run apt-get update"; exit 2; }
	mkdir -p "$dir"/apt/{lists/partial,cache,none}
	for suite; do
		echo "deb [arch=amd64 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
	done >"$dir/apt/sources.list"
	cat >"$dir/apt/settings" <<-END
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
		APT::Default-Release "${*: -1}";
		Dir::Etc { SourceList "$dir/apt/sources.list"; SourceParts "$dir/apt/none"; };
		Dir::State { Lists "$dir/apt/lists"; status "/dev/null"; };
		Dir::Cache "$dir/apt/cache";
	END
	apt_options+=(-c "$dir/apt/settings")
	apt-get "${apt_options[@]}" -qq --error-on=any update
}

# Lists what installing the arguments would bring to an empty system, so that the host's state plays no part.
closure() {
	apt-get "${apt_options[@]}" -o Dir::State::status=/dev/null -o Dir::Cache::pkgcache= --simulate \
		--no-install-recommends install "$@" | awk '$1 == "Inst" {print $2}' | sort
}

# unpack FOLDER, with the packages' names on standard input.
unpack() {
	local to=$1 names name deb

	mapfile -t names
	# Debian 12 packages still say /lib; the host, which lies below this layer, has a merged /usr.
	for name in bin sbin lib; do
		mkdir -p "$to/usr/$name"
		ln -sfn "usr/$name" "$to/$name"
	done
	mkdir "$dir/debs"
	(cd "$dir/debs" && apt-get "${apt_options[@]}" -qq download "${names[@]}")
	for deb in "$dir"/debs/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$to" --keep-directory-symlink --no-same-owner \
			--exclude=./usr/share/{doc,man,locale} --exclude='./*/kernel/'{sound,drivers/{gpu,media,net/wireless}}
	done
	rm -r "$dir/debs"
}

# wrap ROOT PROGRAM: prints a script that runs a program of another Debian release with that release's libraries.
wrap() {
	local libraries=$1/usr/lib/x86_64-linux-gnu

	# shellcheck disable=SC2016
	printf '#!/bin/sh\nexec %q --library-path %q --argv0 "$0" %q "$@"\n' "$libraries/ld-linux-x86-64.so.2" "$libraries" "$2"
}
