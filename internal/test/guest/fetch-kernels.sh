#!/bin/sh
# Unpacks Debian's kernels and their headers for the guest tests. Nothing is
# installed: the host's /boot, /lib/modules and package database are not touched.
#
#   fetch-kernels.sh [FLAVOUR...]
#
# A flavour is what follows "linux-image-" in the name of a meta-package. The
# default is Debian 12's two for the host: amd64 (Linux 6.1) and 6.12-amd64.
# Those that end in arm64 or powerpc64le come with a busybox of their own.
set -eu

cache=${MADSH_GUEST_KERNELS:-${XDG_CACHE_HOME:-$HOME/.cache}/madsh/kernels}
[ $# -gt 0 ] || set -- amd64 6.12-amd64

# on ARCH TOOL... runs an apt tool on an architecture's packages. The lists of
# a foreign one are kept in the cache.
on() {
	state=$cache/apt/$1
	foreign="-o APT::Architecture=$1 -o APT::Architectures=$1 -o Dir::State=$state -o Dir::State::status=/dev/null -o Dir::Cache=$state"
	[ "$1" != amd64 ] || foreign=
	shift
	# shellcheck disable=SC2086 # foreign is a list
	"$@" -o APT::Sandbox::User="$(id -un)" $foreign
}

# depends PACKAGE PATTERN prints the package's dependencies that match.
depends() {
	on "$arch" apt-cache depends "$1" | sed -n 's/^ *Depends: //p' | grep -E "$2" ||
		{ echo "$0: apt knows no $1; run apt-get update" >&2; exit 1; }
}

fetch() {
	case $1 in
	*arm64*) arch=arm64 ;;
	*powerpc64le) arch=ppc64el ;;
	*) arch=amd64 ;;
	esac
	busybox=
	if [ $arch != amd64 ]; then
		mkdir -p "$cache/apt/$arch/lists/partial"
		on $arch apt-get -qq update
		busybox=busybox-static
	fi
	image=$(depends "linux-image-$1" '^linux-image-')
	release=${image#linux-image-}
	dir=$cache/$1
	if [ "$(cat "$dir/release" 2>/dev/null)" != "$release" ]; then
		common=$(depends "linux-headers-$release" '^linux-headers-')
		kbuild=$(depends "linux-headers-$release" '^linux-kbuild-')
		rm -rf "$dir"
		mkdir -p "$dir"
		cd "$dir"
		on $arch apt-get -qq download "$image" "linux-headers-$release" "$common" $busybox
		on amd64 apt-get -qq download "$kbuild" # its programs run on the host
		for deb in ./*.deb; do
			case $deb in
			# Of 400 MB of modules, the guest needs a few.
			./linux-image-*) dpkg-deb --fsys-tarfile "$deb" | tar -x --wildcards './boot/vmlinu*' \
				'*/kernel/drivers/infiniband/core/*' '*/kernel/drivers/infiniband/sw/*' \
				'*/kernel/drivers/net/veth.*' '*/kernel/net/8*' '*/kernel/net/llc/*' '*udp_tunnel.*' \
				'*/kernel/crypto/crc32*' '*/kernel/fs/configfs/*' ;;
			*) dpkg-deb -x "$deb" . ;;
			esac
			rm "$deb"
		done
		find . -name '*.ko.xz' -exec xz -d {} +
		# The headers' Makefile expects to be installed under /usr/src.
		sed -i "s| /usr/src/| $dir/usr/src/|" "usr/src/linux-headers-$release/Makefile"
		echo "$release" >release
	fi
	echo "$dir: Linux $release"
}

mkdir -p "$cache"
cache=$(cd "$cache" && pwd)
for flavour; do
	fetch "$flavour"
done
