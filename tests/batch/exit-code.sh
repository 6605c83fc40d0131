#!/bin/sh
#SBATCH -t 0
echo before
exit 7
