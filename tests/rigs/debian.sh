#!/bin/sh
# Make a Debian folder that systemd can boot, unless it is there already. Takes about a minute.
# Usage, as root: tests/rigs/debian.sh FOLDER trixie|bookworm
# The mirror is the one that this machine's apt uses; backports are listed but not preferred.
set -eu

root=$1
release=${2:?usage: debian.sh FOLDER trixie|bookworm}
[ -e "$root/etc/lpedge-rig" ] && exit 0
"$(dirname "$0")/../../scripts/apt-install" mmdebstrap

# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -1)
[ -n "$mirror" ] || { echo "apt knows no Debian mirror: run apt-get update on a Debian machine" >&2; exit 1; }
source="deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror"

mkdir -p "$(dirname "$root")"
mmdebstrap --quiet --variant=apt --include=systemd,systemd-sysv,dbus,python3,ca-certificates \
    --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    "$release" "$root" "$source $release main" "$source $release-backports main"
touch "$root/etc/lpedge-rig"
