#!/bin/sh
#SBATCH -D sub -o here.out
basename "$PWD"
[ "$SLURM_SUBMIT_DIR/sub" = "$PWD" ]
