#!/bin/sh
#SBATCH -o old --open-mode=append
echo new
