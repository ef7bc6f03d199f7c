#!/bin/sh
# Install the last commit under real systemd, in a container with no network, and put it through systemd_guest.py.
# Usage, as root on Debian: tests/rigs/systemd.sh FOLDER RELEASE     (about 2.5 GB; kept, so a second run is quick)
# Each run starts from the same clean system, as its changes go to an overlay.
set -eu

folder=$(realpath -m "${1:?usage: systemd.sh FOLDER RELEASE}/${2:?name trixie or bookworm}")
rigs=$(dirname "$(realpath "$0")")
root=$folder/root
inside() { unshare --mount-proc="$root/proc" nice chroot "$root" env DEBIAN_FRONTEND=noninteractive "$@"; }

nice "$rigs/debian.sh" "$root" "$2"
if [ ! -e "$root/etc/lpedge-rig-systemd" ]; then
    # The installer would fetch OpenCV too, but at a minute a run. Pillow is left for it to take from the folder.
    cp /etc/resolv.conf /etc/hosts "$root/etc/"
    inside apt-get -qq update
    inside apt-get -qq -y --no-install-recommends install make python3-opencv python3-wheel systemd-container >/dev/null
    touch "$root/etc/lpedge-rig-systemd"
fi

rm -rf "$root/src"
git clone --quiet "$rigs/../.." "$root/src"

# Compiling takes minutes, so the wheels are kept until the kernels or the requirements change. The guest puts the
# clone's other files into the kept wheel.
built_from=$(git -C "$root/src" ls-tree HEAD cython_ext setup.py pyproject.toml)
if [ "$built_from" != "$(cat "$root/wheels.from" 2>/dev/null)" ]; then
    cp /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/"
    inside make -C /src wheels WHEELS=/wheels
    echo "$built_from" > "$root/wheels.from"
fi

cat > "$root/etc/systemd/system/check.service" <<END
[Unit]
Wants=multi-user.target
After=multi-user.target
SuccessAction=poweroff
FailureAction=poweroff
[Service]
Type=oneshot
WorkingDirectory=/src
ExecStart=python3 -Bu -m tests.rigs.systemd_guest
StandardOutput=truncate:/result
END

# systemd-nspawn is the guest's own, so this machine needs no systemd. The guest believes it has been up for two
# hours, as a box does not reboot itself in its first.
rm -rf "$folder/changes" "$folder/work"
mkdir -p "$folder/changes" "$folder/work" "$folder/merged"
cat > "$folder/boot.sh" <<'END'
set -eu
mount -t tmpfs none /run
mount -t cgroup2 none /sys/fs/cgroup
mount -t overlay none -o lowerdir=root,upperdir=changes,workdir=work merged
libraries=$(dirname "$(echo "$PWD"/root/usr/lib/*/libc.so.6)")
SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 timeout -k 3 1200 "$libraries"/ld-linux*.so.? \
    --library-path "$libraries:$libraries/systemd" root/usr/bin/systemd-nspawn -q -D merged --register=no --keep-unit \
    --private-network --console=passive --link-journal=no -b -- systemd.unit=check.service systemd.firstboot=off
END
group=$(findmnt -nt cgroup2 -o TARGET | head -1)/lpedge-test-$$
mkdir "$group"
trap 'find "$group" -depth -type d -exec rmdir {} +' EXIT
status=0
# shellcheck disable=SC2016
(cd "$folder" && sh -c 'echo $$ > "$0/cgroup.procs"; exec unshare -mCpfT --boottime 7200 --mount-proc sh boot.sh' \
    "$group" </dev/null >console 2>&1) || status=$?

cat "$folder/changes/result"
# The last check ends in a reboot, which nspawn reports as 133.
if [ "$status" = 133 ] && tail -1 "$folder/changes/result" | grep -q '^a third hang'; then
    echo "systemd: all passed"
else
    echo "systemd: FAILED with status $status; see also $folder/console"
    exit 1
fi
