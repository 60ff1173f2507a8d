#!/bin/sh
# Packs what `make dist` has built as a .deb: deb.sh ARCH VERSION FILE
set -eu
arch=$1 version=$2 file=$3
umask 022
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

place() {
	mkdir -p "$(dirname "$root/$2")"
	cp -R "$1" "$root/$2"
}
place "dist/linux_$arch/intact" usr/bin/intact
place dist/share/completions/intact.bash usr/share/bash-completion/completions/intact
place dist/share/completions/intact.zsh usr/share/zsh/vendor-completions/_intact
place dist/share/completions/intact.fish usr/share/fish/vendor_completions.d/intact.fish
place dist/share/manifest.schema.json usr/share/intact/manifest.schema.json
place LICENSE usr/share/doc/intact/copyright
for name in README.md docs examples; do
	place "dist/share/$name" "usr/share/doc/intact/$name"
done

mkdir "$root/DEBIAN"
cat >"$root/DEBIAN/control" <<CONTROL
Package: intact
Version: $version
Architecture: $arch
Maintainer: The intact authors
Installed-Size: $(du -sk "$root" | cut -f1)
Recommends: ca-certificates
Section: database
Priority: optional
Description: Moves tables between databases, streams, APIs and files
 Every value arrives exactly, or the run stops and says why.
CONTROL
chmod -R u=rwX,go=rX "$root"
dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$file"
