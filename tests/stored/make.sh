#!/usr/bin/env bash
# Writes a folder in the present format of the journal, which the tests then open with each later Rota.
# Usage: make.sh ROTA tests/stored/format-N
# Run it once for each new format, and never again for one that has been released.
set -euo pipefail
program=$(readlink -f "$1")
target=$(readlink -f "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rota() { (cd / && env -i PATH=/usr/bin:/bin "$program" --dir "$work" "$@"); }

rota start --name stored --cpus 2 --preset hybrid --set queue-depth=77
printf 'name,n\nünï,1\nb,2\n' | rota submit --wait --each-row - -- echo '{name}' '{n}'
rota submit --wait --retries 1 -- sh -c 'exit 3' || true
rota submit --after-ok 2 -- true
rota submit --hold --mem 256M --time 1h --env WORD=kept -- printenv WORD
rota submit --after-ok 4 --priority 3 -- true
rota submit --wait --category kept --size learn -- true
rota submit --hold --stage-in /etc/passwd:in --category kept --size learn --require 'name!=other' --tag a=b --apart a=b -- ls
(cd / && env -i PATH=/usr/bin:/bin ROTA_DIR="$work" "$(rota slurm-path)/sbatch" --hold -c 2 -o /dev/null \
  --wrap "exit \$SLURM_CPUS_PER_TASK")
rota nest --name child --wait -- "$program" submit -- echo below
rota stop
rm -rf "$work"/children/*/{instance,locks,log,socket}
mkdir "$target"
cp -r "$work"/{journal.db,settings,start-options,output,children} "$target"
