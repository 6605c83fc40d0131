#!/bin/sh
# first: true
# sbatch: -d afterok:FIRST
cat first
