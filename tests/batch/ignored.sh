#!/bin/sh
#SBATCH -p main -A lab --mail-type=NONE --comment="a b" --time=1-00:30:00
show SLURM_JOB_PARTITION
