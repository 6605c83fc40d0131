#!/bin/sh
#SBATCH -o old -e /dev/null
echo new
echo lost >&2
