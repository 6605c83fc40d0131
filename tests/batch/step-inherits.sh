#!/bin/sh
#SBATCH --ntasks=2 --open-mode=append --export=INHERITED,PATH
srun -n 1 -o old echo appended
echo to all | srun cat
LATER=added srun -n 1 show INHERITED LATER
LATER=added srun -n 1 --export=ALL show INHERITED LATER
SLURM_LABELIO=1 srun echo labelled | sort
