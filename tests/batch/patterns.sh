#!/bin/sh
#SBATCH -J "my name"
#SBATCH -o "%x+%u+%N+%n+100%%+<%j>.txt"
#SBATCH --error=<%A>.err
echo out
echo err >&2
