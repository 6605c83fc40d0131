#!/bin/sh
#SBATCH --ntasks=3
srun printenv SLURM_PROCID | sort
srun -n 1 printenv SLURM_NTASKS
