#!/bin/sh
#SBATCH --ntasks=1 -e /dev/null
# A step that ran beside another would find its folder.
for n in 1 2 3; do srun --exclusive -n1 sh -c "mkdir busy && sleep 1 && rmdir busy && echo $n" & done | sort
wait
