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
#
# If Slurm requeues the allocation, it resumes the queue, and does not submit the jobs again.
#SBATCH --job-name=rota
#SBATCH --open-mode=append
set -euo pipefail

say() { echo "instance.sbatch: $*" >&2; }
# Prints one field of Slurm's record of this job, or nothing.
job_field() {
  { env -u SLURM_CLUSTERS scontrol --details show job "$SLURM_JOB_ID" 2>/dev/null || true; } |
    sed -n "s/^ *$1=//p"
}

# With --export=NONE the PATH may lack Rota. The installation that this file came from is then used.
if ! command -v rota >/dev/null; then
  here=$(job_field Command) # Some versions of Slurm add the arguments to the script's path.
  here=${here%%/instance.sbatch*}
  for folder in "$here/../../../../../bin" "$here/../../build/bin"; do
    if [[ -x $folder/rota ]]; then PATH=$(readlink -f "$folder"):$PATH; fi
  done
  if ! command -v rota >/dev/null; then
    say "rota is not on the job's PATH: add --export=PATH"
    exit 1
  fi
fi
export PATH
state=~/.local/state # The tilde works even if --export has dropped HOME.
export ROTA_DIR=${ROTA_DIR:-${XDG_STATE_HOME:-$state}/rota/slurm-$SLURM_JOB_ID}
read -ra options <<<"${ROTA_START:-}"
if [[ ${ROTA_START:-} != *--listen* ]]; then options+=(--listen 0.0.0.0:0); fi
# If the allocation was requeued, Slurm has ended the earlier run, which may have been on another node.
if ((${SLURM_RESTART_COUNT:-0} > 0)) && [[ ${ROTA_START:-} != *--take-over* ]]; then options+=(--take-over); fi
rota start --no-worker "${options[@]}"
trap 'rota stop 2>/dev/null || true; wait' EXIT

# Each worker takes all that the allocation has on its node, and pins tasks itself. So the step must
# not inherit what the job states for each task, and must ask for the GPUs of all its tasks.
run_workers() {
  local gpus=()
  if ((${SLURM_GPUS_ON_NODE:-0} > 0)); then
    local count
    count=$(job_field JOB_GRES | tr , '\n' | awk -F: '$1 == "gpu" { sum += $NF } END { print sum }')
    gpus=(--gpus="${count:-$((SLURM_GPUS_ON_NODE * SLURM_JOB_NUM_NODES))}")
  fi
  unset {SLURM,SRUN}_CPUS_PER_TASK SLURM_{TRES,GPUS}_PER_TASK SLURM_CPUS_PER_GPU SLURM_{TRES,GPU}_BIND \
    SLURM_NTASKS_PER_{GPU,TRES,CORE,SOCKET} SLURM_GPUS{,_PER_NODE} SLURM_EXACT SLURM_EXCLUSIVE SLURM_CLUSTERS
  exec srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --whole \
    "${gpus[@]}" --export=ALL --cpu-bind=none --kill-on-bad-exit=0 --wait=0 "$(command -v rota)" worker
}
run_workers &
step=$!
until (($(rota workers --json | grep -c '"state":"up"') >= SLURM_JOB_NUM_NODES)); do
  if ! kill -0 "$step" 2>/dev/null; then
    say "the workers ended before all had joined"
    exit 1
  fi
  sleep 0.2
done

if (($# == 0)); then
  wait "$step"
  exit
fi

# Runs the command, unless an earlier run of this allocation has. The record holds the number of jobs
# from before the command, and then the command's exit status. A status above 128 means a signal, such
# as Slurm's, and is not recorded.
run_once() {
  local record=$ROTA_DIR/slurm-$SLURM_JOB_ID.command jobs jobs_before='' status=''
  jobs=$(rota jobs --all --json | wc -l) || return
  if ((${SLURM_RESTART_COUNT:-0} > 0)) && [[ -s $record ]]; then read -r jobs_before status <"$record"; fi
  [[ -z $status ]] || return "$status"
  if [[ -n $jobs_before ]] && ((jobs != jobs_before)); then
    say "the command was cut short after it had submitted jobs: they are resumed, but it is not run again"
    return 1
  fi
  echo "$jobs" >"$record" && sync "$record" || return
  status=0
  "$@" || status=$?
  ((status > 128)) || echo "$jobs $status" >"$record"
  return "$status"
}

# Runs the command, and waits until the queue is empty. Fails if the command or any job has failed.
run_and_wait() {
  local status=0
  run_once "$@" || status=$?
  until [[ $(rota status --json) == *'"pending":0,"held":0,"running":0,'* ]]; do
    rota wait || rota status >/dev/null || return
  done
  if ((status == 0)) && [[ $(rota status --json) != *'"failed":0,"timeout":0,'* ]]; then
    say "some jobs failed or timed out"
    status=1
  fi
  return "$status"
}
run_and_wait "$@" &
work=$!
while kill -0 "$work" 2>/dev/null; do
  if ! kill -0 "$step" 2>/dev/null; then
    # The workers leave shortly before the time limit, and the tasks that they ran are requeued.
    say "the workers have left; $ROTA_DIR holds what is unfinished"
    kill "$work" 2>/dev/null || true
    exit 1
  fi
  sleep 0.2
done
wait "$work"
