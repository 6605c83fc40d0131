#!/bin/sh
#SBATCH --export=ALL,GIVEN=a=b,LIST="'x,y'"
show LIST GIVEN INHERITED SLURM_EXPORT_ENV
umask
