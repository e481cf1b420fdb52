#!/usr/bin/env bash
# Makes localhost/kmeta-base from Debian's packages, for a machine that reaches no image registry.
# Needs root, buildah and debootstrap. An argument names a root file system that is already made.
set -euo pipefail
export STORAGE_DRIVER=${STORAGE_DRIVER:-vfs}

rootfs=${1:-}
if [[ -z $rootfs ]]; then
    rootfs=$(mktemp -d)
    trap 'rm -rf "$rootfs"' EXIT
    chmod 755 "$rootfs"
    debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates bookworm "$rootfs"
fi

certificates=/etc/ssl/certs/ca-certificates.crt
container=$(buildah from scratch)
buildah add --quiet "$container" "$rootfs" /
# The build installs packages, so it must trust what this machine trusts.
buildah add --quiet "$container" "$certificates" "$certificates"
buildah config --env PATH=/usr/local/bin:/usr/bin:/bin \
    --env "PIP_CERT=$certificates" --env "SSL_CERT_FILE=$certificates" "$container"
buildah commit --quiet --rm --format docker "$container" localhost/kmeta-base
