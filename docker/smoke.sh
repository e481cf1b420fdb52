#!/usr/bin/env bash
# Builds the image and runs it with nothing writable, round-trips a blob through it, and stops it.
# Usage: [BASE=image] [PORT=8765] docker/smoke.sh docker|buildah
set -euo pipefail
cd "$(dirname "$0")/.."

engine=${1:?give the engine: docker or buildah}
port=${PORT:-8765}
url=http://127.0.0.1:$port
build=(-f docker/Dockerfile -t kmeta ${BASE:+--build-arg "BASE=$BASE"} .)
scratch=$(mktemp -d)

if [[ $engine == buildah ]]; then
    export BUILDAH_ISOLATION=${BUILDAH_ISOLATION:-chroot} STORAGE_DRIVER=${STORAGE_DRIVER:-vfs}
    buildah bud --format docker "${build[@]}"
    container=$(buildah from --pull-never localhost/kmeta)
    trap 'stop 2>/dev/null || true; buildah rm "$container" >/dev/null; rm -rf "$scratch"' EXIT
    # buildah has no --read-only, so the folders that anyone may write to are covered instead.
    mkdir -m 755 "$scratch/empty"
    options=(--pid host --env KMETA_HOST=127.0.0.1 --env "KMETA_PORT=$port")
    for folder in /tmp /var/tmp /run/lock; do options+=(-v "$scratch/empty:$folder:ro"); done
    inside() { buildah run "${options[@]}" "$container" -- "$@"; }
    configured() { buildah inspect --type image --format "{{range $1}}{{println .}}{{end}}" kmeta; }
    mapfile -t command < <(configured .Docker.Config.Entrypoint; configured .Docker.Config.Cmd)
    mapfile -t health_check < <(configured .Docker.Config.Healthcheck.Test | tail -n +2)
    # A signal to buildah would kill the server, so the server says which process it is.
    # `--pid host` makes that number mean the same process out here.
    inside sh -c 'echo $$; exec "$@"' sh "${command[@]}" >"$scratch/pid" &
    runner=$!
    is_healthy() { inside "${health_check[@]}" 2>/dev/null; }
    stop() { [[ -n $runner ]] && kill -TERM "$(head -1 "$scratch/pid")" && wait "$runner" && runner=; }
else
    "$engine" build "${build[@]}"
    container=$("$engine" run --detach --init --read-only --publish "127.0.0.1:$port:8000" kmeta)
    trap '"$engine" rm --force "$container" >/dev/null; rm -rf "$scratch"' EXIT
    inside() { "$engine" exec "$container" "$@"; }
    is_healthy() { [[ $("$engine" inspect -f '{{.State.Health.Status}}' "$container") == healthy ]]; }
    stop() { "$engine" stop "$container" >/dev/null && [[ $("$engine" wait "$container") == 0 ]]; }
fi

check() {
    "${@:2}" || { echo "FAILED: $1" >&2; exit 1; }
    echo "ok: $1"
}
becomes_healthy() {
    for _ in {1..60}; do is_healthy && return; sleep 1; done
    return 1
}
post() { curl --silent --show-error --fail-with-body --data-binary "$2" "$url/v1/$1"; }
round_trips() { post decode "@$1" | post encode @- | cmp - "$1"; }
solves() {
    post tile '{"doc": {"kind": "kernel", "loops": [{"name": "i", "extent": 256, "tile": 32}],
        "arguments": [{"name": "A", "element_size": 4, "reads": [["i/3"]]}]}}' | grep -q '"bytes":48'
}

check "the image's health check passes" becomes_healthy
check "it runs as a user other than root" test "$(inside id -u)" -ne 0
writable=$(inside find / -xdev \( -type d -o -type f \) -writable -not -path '/dev/*' 2>/dev/null || true)
check "nothing is writable${writable:+: $writable}" test -z "$writable"
check "its bytecode is in use" inside sh -c '! python -v -m kmeta --version 2>&1 | grep "is stale.*kmeta"'
check "a blob comes back byte for byte" round_trips tests/golden/v1/buffer.bin
check "the helper and solver processes work" solves
check "SIGTERM ends it with the status 0" stop
