#!/bin/sh
# Check the units without running them: every key is known, and the exposure is at most 3.0. Needs systemd-analyze.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for unit in "$(dirname "$0")"/../../systemd/*.service; do
    copy=$scratch/$(basename "$unit")
    sed -E 's,/opt/lpedge/current/bin/lpedge|/usr/bin/python3,/bin/true,' "$unit" > "$copy"  # they must exist
    systemd-analyze verify --recursive-errors=no "$copy"
    systemd-analyze security --offline=true --threshold=30 "$copy" > "$scratch/report" || { cat "$scratch/report"; exit 1; }
    tail -1 "$scratch/report"
done
