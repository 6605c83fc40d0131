#!/bin/sh
#SBATCH --export=ALL,GIVEN=a=b
show GIVEN INHERITED SLURM_EXPORT_ENV
umask
