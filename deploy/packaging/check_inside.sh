#!/usr/bin/env bash
# This is what the ordinary user does in the chroot of check.sh. The argument is the glibc's version.
set -euo pipefail
shopt -s inherit_errexit
export PIP_NO_INDEX=1 PIP_FIND_LINKS=/dist PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_WARN_SCRIPT_LOCATION=0

# Runs a command, and fails unless that succeeds and prints the text.
expect() {
  local text=$1 printed
  shift
  printed=$("$@" 2>&1) && [[ $printed == *"$text"* ]] && return
  printf '%s\n' "$printed" "check: \`$*\` has failed, or has not printed: $text" >&2
  exit 1
}

# Prints the blocks of one language from the text on standard input.
examples_in() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}"; }

run_readme() {
  local readme=$1/share/doc/rota/README.md
  sed -n '/^## Use/,/^## Speed/p' "$readme" | examples_in sh >examples.sh
  expect $'Submitted batch job 2\nhello' bash -eo pipefail examples.sh
  expect '<html' cat run.html
  examples_in python <"$readme" >example.py
  expect 'import rota' cat example.py
  expect '' python3 example.py
}

# These are the parts that the README's examples do not reach.
run_other_parts() {
  local prefix=$1 example=$1/share/doc/rota/plugins/example
  expect 'metrics are at' rota start --split --metrics :9464
  expect rota_tasks python3 -c 'import urllib.request as r; print(r.urlopen("http://127.0.0.1:9464/metrics").read())'
  expect 'a terminal' rota run --pty -- sh -c 'test -t 0 && echo a terminal'
  # This machine has no terminfo, so `top` needs the descriptions that are built in.
  expect 'WORKER' sh -c '(sleep 1; echo q) | TERM=xterm rota run --pty -- rota top'
  # A keeper finds the steps that it must signal by the name of their processes.
  expect '' "$(rota slurm-path)/sbatch" --wait --output step.txt --wrap "srun --label sh -c 'cat /proc/\$PPID/comm'"
  expect '0: srun' cat step.txt
  expect '' test -x "$(rota snakemake profile)/rota-submit"
  # The client library must work in a Python that offers another C++ library to all of its modules.
  expect 1024 python3 -c 'import ctypes, sys; ctypes.CDLL(sys.base_prefix + "/lib/libstdc++.so.6", ctypes.RTLD_GLOBAL)
import rota
with rota.Executor() as pool: print(pool.submit(pow, 2, 10).result())'
  expect '' rota stop

  local source name replay=(rota sim "$prefix/share/doc/rota/docs/examples/workload.jsonl" --procs 64 --preset)
  for source in "$example/sjf.cpp" /dist/throwing_plugin.cpp; do
    name=$(basename "$source" .cpp)
    g++ -std=c++20 -shared -fPIC -fvisibility=hidden -I "$prefix/include" "$source" -o "$name.so"
    printf '[presets.%s]\nplugin = "./%s.so"\n' "$name" "$name" >>presets.toml
  done
  export ROTA_PRESETS=$PWD/presets.toml
  expect 'Mean wait' "${replay[@]}" easy,sjf
  expect 'caught and thrown again: it reads' bash -c '! "$@"' - "${replay[@]}" throwing_plugin
}

# Runs everything from the installation at that prefix, with an instance and a folder of its own.
use() (
  local prefix=$1
  cd "$(mktemp -d)"
  export PATH=$prefix/bin:$PATH XDG_STATE_HOME=$PWD/state
  run_readme "$prefix"
  run_other_parts "$prefix"
  echo "check: Rota works from $prefix"
)

cd
((EUID != 0))
expect "glibc $1" python3 -c 'import os; print(os.confstr("CS_GNU_LIBC_VERSION"))'

python3 -m venv venv
find venv ! -type d | sort >before
venv/bin/pip install --quiet /dist/rota-*.whl
use ~/venv
venv/bin/pip uninstall --quiet --yes rota cloudpickle
left=$(find venv ! -type d | sort | comm -13 before -)
[[ -z $left ]] || { echo "check: pip uninstall has left $left" >&2 && exit 1; }

python3 -m pip install --quiet --user /dist/rota-*.whl
use ~/.local
rm -r ~/.local

tar -xf /dist/rota-*.tar.gz
mv rota-* moved
PYTHONPATH=~/moved/lib/rota/python use ~/moved
