# shellcheck shell=sh
# Fetches and unpacks Debian packages for any architecture, without installing them or needing root.

cache=${BBPROF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bbprof}

# apt_for ARCH TOOL ARGUMENT...: runs an apt tool with private package lists for ARCH.
apt_for() (
	arch=$1 tool=$2 state=$cache/apt-$1
	shift 2
	mkdir -p "$state/lists/partial" "$state/cache"
	: >"$state/status"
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
