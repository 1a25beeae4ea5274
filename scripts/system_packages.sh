#!/bin/sh
# Installs whichever Debian or Ubuntu packages a checkout lacks. `test` adds those for the tests;
# `board` and `arm` install the emulators.
set -eu

packages="python3-venv python3-dev gcc pkg-config libgirepository1.0-dev libcairo2-dev
gir1.2-gst-plugins-base-1.0 gstreamer1.0-plugins-base gstreamer1.0-plugins-good
gstreamer1.0-plugins-bad gstreamer1.0-libav glib-networking linux-libc-dev"
if [ "${1:-}" = test ]; then
    packages="$packages gstreamer1.0-plugins-ugly gir1.2-gst-rtsp-server-1.0 strace openssh-server
gstreamer1.0-tools mosquitto chromium"
elif [ "${1:-}" = board ]; then
    packages="qemu-system-x86 busybox-static kmod fakeroot e2fsprogs systemd libpam-systemd dbus
openssh-server"
elif [ "${1:-}" = arm ]; then
    packages="qemu-user libc6-arm64-cross"
fi

missing=""
for package in $packages; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing$missing"
sudo=""
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
