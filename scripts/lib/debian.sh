# shellcheck shell=sh
# Fetches and unpacks Debian packages for any architecture, without installing them or needing root.

cache=${BBPROF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bbprof}

# The release with Debian's oldest kernel that bbprof supports, and the one whose backports have the
# newest.
# shellcheck disable=SC2034 # for the scripts that read this file
oldest_release=bullseye newest_release=trixie

# Prints the address of the Debian mirror that this machine uses.
mirror() {
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
		sed -n "s/^$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release) //p" | head -1
}

# apt_for ARCH[/SUITE] TOOL ARGUMENT...: runs an apt tool with private package lists for ARCH. They
# are those of SUITE, or else of this machine's own sources.
apt_for() (
	arch=${1%/*} suite=${1#*/} tool=$2 state=$cache/apt-$(echo "$1" | tr / -)
	shift 2
	mkdir -p "$state/lists/partial" "$state/cache"
	: >"$state/status"
	if [ "$suite" != "$arch" ]; then
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(mirror) $suite main" \
			>"$state/sources.list"
		set -- -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=- "$@"
	fi
	"$tool" -qq -o APT::Architecture="$arch" -o APT::Architectures="$arch" \
		-o Dir::State::Lists="$state/lists" -o Dir::State::status="$state/status" \
		-o Dir::Cache="$state/cache" -o APT::Sandbox::User="$(id -un)" "$@"
)

# dependency ARCH PACKAGE PATTERN: prints the first of the package's dependencies that matches.
dependency() {
	apt_for "$1" apt-cache depends "$2" | sed -n 's/^ *Depends: //p' | grep -m1 -- "$3"
}

# unpack ARCH FOLDER PACKAGE...: extracts the packages into FOLDER, without their dependencies.
# It does not update the package lists.
unpack() (
	arch=$1
	mkdir -p "$2"
	cd "$2" || exit
	shift 2
	echo "Fetching for $arch: $*" >&2
	apt_for "$arch" apt-get download "$@" >&2
	for package in *.deb; do
		dpkg -x "$package" .
		rm "$package"
	done
	# Make absolute symlinks relative, or they would lead out of the folder.
	find . -lname '/*' | while read -r link; do
		ln -sfnr ".$(readlink "$link")" "$link"
	done
)

# cached NAME COMMAND...: prints the cache folder NAME. If the folder is not complete yet,
# "COMMAND... FOLDER" fills it first.
cached() {
	folder=$cache/$1
	shift
	mkdir -p "$cache"
	[ -e "$folder/.complete" ] || (
		flock 9
		if [ ! -e "$folder/.complete" ]; then
			rm -rf "$folder"
			"$@" "$folder" >&2
			touch "$folder/.complete"
		fi
	) 9>"$cache/.lock"
	echo "$folder"
}

# unpack_closure ARCH/SUITE FOLDER PACKAGE...: like unpack, but with all that the packages need.
unpack_closure() (
	from=$1 folder=$2
	shift 2
	apt_for "$from" apt-get update
	# shellcheck disable=SC2046 # a list of words
	unpack "$from" "$folder" $(apt_for "$from" apt-get install -s --no-install-recommends "$@" |
		sed -n 's/^Inst \([^ ]*\).*/\1/p')
)

# relink ROOT FOLDER...: makes the programs in the folders use the loader and libraries of ROOT, so
# that those of another release run here without a chroot.
relink() (
	libraries=$1/usr/lib/x86_64-linux-gnu:$1/lib/x86_64-linux-gnu
	loader=$(find "$1" -path '*/x86_64-linux-gnu/ld-linux-x86-64.so.2' | head -1)
	shift
	find "$@" -type f -perm -u+x ! -name '*.so*' | while read -r program; do
		patchelf --print-interpreter "$program" >/dev/null 2>&1 || continue
		patchelf --set-interpreter "$loader" "$program"
		patchelf --force-rpath --set-rpath "$libraries" "$program"
	done
)

# fetch_toolchain RELEASE VERSION FOLDER
fetch_toolchain() {
	unpack_closure "amd64/$1" "$3" "gcc-$2" "gcc-$2-aarch64-linux-gnu" libelf1
	relink "$3" "$3/usr/bin" "$3"/usr/lib*/gcc*
}

# toolchain RELEASE VERSION: prints the root with that release's gcc, for x86-64 and for arm64.
toolchain() {
	cached "gcc-$2-$1" fetch_toolchain "$1" "$2"
}

sysroot_packages="busybox-static libelf-dev libelf1 libdw-dev libdw1 libiberty-dev zlib1g-dev zlib1g
	liblzma-dev liblzma5 libbz2-dev libbz2-1.0 libcap-dev libcap2 libjansson-dev libjansson4 libcmocka-dev libcmocka0
	libpfm4-dev libpfm4 libjemalloc2 libstdc++6 libgcc-s1 libgomp1"

fetch_sysroot() {
	apt_for "$1" apt-get update
	# shellcheck disable=SC2086 # a list of words
	unpack "$1" "$2" $sysroot_packages
}

# sysroot ARCH: prints the folder with bbprof's libraries, and a shell for the emulated machine.
sysroot() {
	cached "sysroot-$1-$(echo "$sysroot_packages" | cksum | cut -d' ' -f1)" fetch_sysroot "$1"
}
