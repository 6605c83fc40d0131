#!/bin/sh
#SBATCH --ntasks=4
for options in '-n 2' '-n 1' '-n 1 -c 2 -J named' '-n 3 --exact'; do
  # shellcheck disable=SC2086  # They are several words.
  srun $options show SLURM_NTASKS SLURM_TASKS_PER_NODE SLURM_STEP_NUM_TASKS SLURM_STEP_TASKS_PER_NODE SLURM_GTIDS \
    SLURM_STEP_NUM_NODES SLURM_STEP_NODELIST SLURM_CPUS_ON_NODE SLURM_CPUS_PER_TASK SLURM_JOB_CPUS_PER_NODE \
    SLURM_JOB_NAME SLURM_DISTRIBUTION SLURM_UMASK | sort -u
done
