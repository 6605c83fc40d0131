#!/usr/bin/env bash
# Prints workload.jsonl: a made-up day on 64 CPUs, with many small jobs and a few wide ones, whose
# limits overstate their run times. It has its own random numbers, so the result never changes.
set -euo pipefail

seed=2026
# Sets `drawn` to a number from $1 to $2.
draw() {
  seed=$((seed * 48271 % 2147483647))
  drawn=$(($1 + seed % ($2 - $1 + 1)))
}

widths=(1 1 1 1 1 1 2 2 2 4 4 4 8 8 16 16 32 48)
limits=(10 10 30 30 60 60 120 240)
submit=0
for _ in {1..300}; do
  draw 0 $((${#widths[@]} - 1)) && cpus=${widths[drawn]}
  draw 0 $((${#limits[@]} - 1)) && limit=${limits[drawn]}
  draw 1 $((limit * 60)) && runtime=$drawn
  echo "{\"submit\": \"${submit}s\", \"cpus\": $cpus, \"time\": \"${limit}m\", \"runtime\": \"${runtime}s\"}"
  draw 0 600 && submit=$((submit + drawn))
done
