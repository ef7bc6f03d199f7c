#!/bin/sh
# Run the Pi camera source on the real picamera2 and libcamera (its virtual camera), and the USB source on the
# kernel's test camera. Both need drivers that a container lacks, so this boots a virtual machine.
# Usage, as root on x86-64 Debian: tests/rigs/cameras.sh FOLDER     (about 2 GB; kept, so a second run is quick)
# Needs qemu-system-x86, e2fsprogs and pip.
set -eu

root=$(realpath -m "${1:?usage: cameras.sh FOLDER}")
rigs=$(dirname "$(realpath "$0")")
guest=$root/opt/cameras
"$rigs/debian.sh" "$root" trixie

if [ ! -e "$guest/ready" ]; then
    inside() { unshare --mount-proc="$root/proc" chroot "$root" "$@"; }
    install="inside apt-get -qq -y --no-install-recommends install"
    export DEBIAN_FRONTEND=noninteractive
    cp /etc/resolv.conf /etc/hosts "$root/etc/"
    inside apt-get -qq update
    $install -t trixie-backports python3-libcamera libcamera-ipa
    $install python3-numpy python3-pil python3-prctl python3-jsonschema libarchive13t64 kmod tiny-initramfs \
        linux-image-amd64
    "${PYTHON:-python3}" -m pip install -q --no-deps --no-compile --only-binary=:all: --python-version 3.13 \
        --platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64 --target "$guest" --upgrade \
        picamera2 simplejpeg piexif videodev2 libarchive-c tqdm OpenEXR av opencv-python-headless
    inside mktirfs -o /boot/rig.img -m no -M no --include-modules=virtio_pci,virtio_blk,crc32c_generic,ext4 \
        "$(ls "$root/lib/modules")"
    mkdir -p "$root/usr/share/libcamera/pipeline/virtual"
    cat > "$root/usr/share/libcamera/pipeline/virtual/virtual.yaml" <<END
"Virtual0":
  supported_formats:
  - {width: 640, height: 480, frame_rates: [30, 30]}
  test_pattern: "bars"
  model: "Virtual"
END
    touch "$guest/ready"
fi

rm -rf "$guest/lpedge"
cp -r "$rigs/../../lpedge" "$rigs/cameras_guest.py" "$guest/"
cat > "$guest/init" <<END
#!/bin/sh
mount -t sysfs none /sys; mount -o remount,rw /
ln -s system /dev/dma_heap/vidbuf_cached
PATH=/usr/sbin:/usr/bin python3 /opt/cameras/cameras_guest.py
echo o > /proc/sysrq-trigger; sleep 10
END
chmod +x "$guest/init"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mke2fs -q -t ext4 -d "$root" "$scratch/disk" 4G
timeout 280 qemu-system-x86_64 -cpu max -m 1024 -nographic -no-reboot -nic none \
    -drive "file=$scratch/disk,format=raw,if=virtio,cache=unsafe" -kernel "$root"/boot/vmlinuz-* \
    -initrd "$root/boot/rig.img" -append "root=/dev/vda rw console=ttyS0 quiet panic=-1 init=/opt/cameras/init" \
    < /dev/null | tee "$scratch/console"
grep -q '^cameras: all passed' "$scratch/console"
