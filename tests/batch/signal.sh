#!/bin/sh
#SBATCH --signal=B:USR1@55 -t 1
trap 'echo warned; kill $!; exit 0' USR1
sleep 600 &
wait
exit 1
