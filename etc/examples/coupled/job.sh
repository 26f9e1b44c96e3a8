#!/bin/bash
#SBATCH --nodes=3 --exclusive --mem=3000
#
# A serial hub and two MPI programs whose rank 0s talk to it through shared memory. All three must run at once.
#
#   c++ -o hub hub.cpp && mpicxx -o solver solver.cpp && sbatch job.sh
#
# The order of the lines does not matter. With MPICH, use --mpi=pmi2.
set -e

srun -J hub -N1 -n1 ./hub &
srun --mpi=pmix -n3 --rank0=step:hub ./solver 0 &
srun --mpi=pmix -n3 --rank0=step:hub ./solver 1 &
wait
