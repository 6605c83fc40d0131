#!/bin/bash
# Runs a Rota instance across a Slurm allocation, with a worker on each node.
#
#   sbatch --nodes=4 --exclusive --time=2:00:00 instance.sbatch ./submit-my-jobs.sh
#
# The command runs on the first node, with ROTA_DIR set. The allocation ends when the command has
# ended and the queue is empty, and fails if the command or any job failed. Without a command, it
# lasts until `rota stop` or its time limit.
#
# The folder must be on a file system that the nodes share. It is slurm-JOBID in the default place,
# unless ROTA_DIR names another; give the same one again to resume what an allocation left unfinished.
# ROTA_START holds more options for `rota start`, such as "--preset htc".
#SBATCH --job-name=rota
set -euo pipefail

export ROTA_DIR=${ROTA_DIR:-${XDG_STATE_HOME:-$HOME/.local/state}/rota/slurm-$SLURM_JOB_ID}
read -ra options <<<"${ROTA_START:-}"
rota start --no-worker --listen 0.0.0.0:0 "${options[@]}"
trap 'rota stop 2>/dev/null || true; wait' EXIT

# Each worker takes all that the allocation has on its node, and pins tasks itself.
srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 \
  --cpu-bind=none --kill-on-bad-exit=0 --wait=0 rota worker &
step=$!
until (($(rota workers --json | grep -c '"state":"up"') >= SLURM_JOB_NUM_NODES)); do
  if ! kill -0 "$step" 2>/dev/null; then
    echo "instance.sbatch: the workers ended before all had joined" >&2
    exit 1
  fi
  sleep 0.2
done

if (($# == 0)); then
  wait "$step"
  exit
fi

drain() {
  local status=0
  "$@" || status=$?
  until [[ $(rota status --json) == *'"pending":0,"held":0,"running":0,'* ]]; do
    rota wait || rota status >/dev/null || return
  done
  if ((status == 0)) && [[ $(rota status --json) != *'"failed":0,"timeout":0,'* ]]; then
    echo "instance.sbatch: some jobs failed or timed out" >&2
    status=1
  fi
  return "$status"
}
drain "$@" &
work=$!
while kill -0 "$work" 2>/dev/null; do
  if ! kill -0 "$step" 2>/dev/null; then
    # They do so shortly before the time limit, and what they ran is requeued.
    echo "instance.sbatch: the workers have left; $ROTA_DIR holds what is unfinished" >&2
    kill "$work" 2>/dev/null || true
    exit 1
  fi
  sleep 0.2
done
wait "$work"
