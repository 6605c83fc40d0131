#!/bin/sh
# sbatch: -J typed -t 1:02:00
#SBATCH -J first -t 5 -c 3  # A comment.
##SBATCH -c 4

# Another.
#SBATCH --cpus-per-t=2
show SLURM_JOB_NAME SLURM_CPUS_PER_TASK
#SBATCH -c 5
