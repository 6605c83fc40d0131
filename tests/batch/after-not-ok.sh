#!/bin/sh
# first: false
# sbatch: --dependency=afternotok:FIRST
cat first
