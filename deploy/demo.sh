#!/usr/bin/env bash
# Shows EASY backfill on an instance of its own. It checksums real files as a sweep beside a few wide
# jobs, and shows how the small tasks were fitted in. Usage: demo.sh PATH-TO-ROTA
set -euo pipefail

program=$(readlink -f "$1")
scratch=$(mktemp -d)
export ROTA_DIR=$scratch/instance

clean_up() {
  "$program" stop 2>/dev/null || true
  rm -rf "$scratch"
}
trap clean_up EXIT

say() { printf '\n# %s\n' "$*"; }
# Runs Rota, and shows the command on stderr, so that the command's output can still be captured.
rota() {
  local word line=rota
  for word in "$@"; do
    if [[ $word == *[\ \$]* ]]; then line+=" '$word'"; else line+=" $word"; fi
  done
  printf '$ %s\n' "$line" >&2
  "$program" "$@"
}

cd "$scratch"
find /usr/include -type f -readable | sort | sed -n 1,400p >files.txt
count=$(wc -l <files.txt)

say "Start an instance whose worker offers 4 CPUs."
rota start --preset easy --name demo --cpus 4

say "Three wide jobs compress the same headers. The first takes 3 CPUs, so the others must wait."
# shellcheck disable=SC2016 # The task's own shell expands these.
compress='for _ in $(seq $ROTA_CPUS); do timeout 3 sh -c "while :; do tar cf - /usr/include | gzip; done" >/dev/null 2>&1 & done; wait'
printf '%s\n' "$compress" >compress.sh
rota submit --name wide-1 --cpus 3 --time 1m -- sh compress.sh
rota submit --name wide-2 --cpus 4 --time 1m -- sh compress.sh
rota submit --name wide-3 --cpus 4 --time 1m -- sh compress.sh

say "Then a sweep over $count files. It is last in the queue, but its tasks are short enough to use"
printf '# the idle CPU without delaying wide-2. A job with a long limit is not.\n'
rota submit --name long --time 1h -- sha256sum files.txt
sweep=$(rota submit --name checksum --time 5s --each-line files.txt -- sha256sum {})
echo "$sweep"

say "The queue now:"
rota jobs
rota wait

say "Who started when. The checksums went ahead of three jobs that were submitted before them:"
rota jobs 1 2 3 4 "${sweep}_1" "${sweep}_2" "${sweep}_3" "${sweep}_$count"
backfilled=$("$program" jobs "$sweep" --json | grep -c '"backfilled":true' || true)
echo "$backfilled of the $count checksums were backfilled."

say "Their output, in input order, beside that of sha256sum run directly:"
rota logs "$sweep" >through-rota.txt
xargs -d '\n' sha256sum <files.txt | cmp - through-rota.txt
head -n 2 through-rota.txt
echo "All $count lines are the same."

rota stop
