#!/usr/bin/env bash
# Writes the folder of a tree that was stopped with work left, which the tests then open with each later Rota.
# Usage: make.sh ROTA tests/stored/trees/format-N
set -euo pipefail
program=$(readlink -f "$1")
target=$(readlink -f "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rota() { (cd / && env -i PATH=/usr/bin:/bin "$program" --dir "$work" "$@"); }

rota start --name stored --cpus 4
rota nest --name team --cpus 3 --preset hybrid
rota --at /team nest --name inner --cpus 1 --preset htc
rota nest --name ended --cpus 1
for at in /team /team/inner /ended; do
  rota --at "$at" submit --wait -- echo "ran in $at"
  rota --at "$at" submit --hold -- echo "held in $at"
done
rota --at /ended stop
rota stop
find "$work" \( -name instance -o -name locks -o -name 'log*' -o -name socket \) -prune -exec rm -r {} +
mkdir "$target"
cp -r "$work"/{journal.db,settings,children} "$target"
