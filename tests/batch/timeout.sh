#!/bin/sh
#SBATCH -t 1 -e /dev/null
echo started
exec sleep 600
