#!/bin/sh
#SBATCH --ntasks=2 -J steps
srun -N1-1 -l --export=ALL,B=b printenv SLURM_STEP_ID B | sort
srun -o '%x-%s-%2t.out' -D . printenv SLURM_PROCID
srun -n 9 true 2>/dev/null || echo 'too many'
printf '#!/bin/sh\necho here\n' >local && chmod +x local && srun -n1 local
