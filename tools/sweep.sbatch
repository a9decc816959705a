#!/bin/sh
# One shard of a sweep or a study for each task of a Slurm job array:
#
#   job=$(sbatch --parsable --array=1-8 tools/sweep.sbatch sweep fat-tree --seeds 40 --out results)
#   sbatch --dependency=afterok:$job --wrap 'rnic-cc sweep --merge --out results'
#
# After a failure, submit the whole array again: finished runs are not repeated.
#
#SBATCH --job-name=rnic-cc
#SBATCH --cpus-per-task=1
set -eu

exec "${RNIC_CC:-rnic-cc}" "$@" \
    --shard "${SLURM_ARRAY_TASK_ID:?submit this with sbatch --array=1-N}/$SLURM_ARRAY_TASK_COUNT" \
    --jobs "${SLURM_CPUS_PER_TASK:-1}"
