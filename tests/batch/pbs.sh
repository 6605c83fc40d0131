#!/bin/sh
#SBATCH -J overridden
#PBS -N torque -l nodes=1:ppn=2,walltime=00:10:00
#PBS -j oe -o pbs.out
show SLURM_JOB_NAME SLURM_NTASKS
