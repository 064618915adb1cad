#!/bin/bash
# One sweep on a Slurm allocation. From a folder that all nodes share, with snowsweep's environment active:
#
#   sbatch cluster/slurm.sbatch glas-strategies --data DIR --out DIR
#
# If the time limit ends it, submit it again: it goes on from its checkpoints.
#SBATCH --job-name=snowsweep
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=24
#SBATCH --mem=120G
#SBATCH --time=24:00:00
set -euo pipefail

# Without this file in its home, Ray asks cloud metadata addresses where it runs.
ray_home=$(mktemp -d "$PWD/.ray-home-XXXXXX")
trap 'rm -rf "$ray_home"' EXIT
echo 'max_workers: 0' >"$ray_home/ray_bootstrap_config.yaml"
export RAY_AUTH_TOKEN_PATH=$ray_home/token RAY_USAGE_STATS_ENABLED=0
export AWS_SHARED_CREDENTIALS_FILE=${AWS_SHARED_CREDENTIALS_FILE:-$HOME/.aws/credentials}
python -c 'import secrets; print(secrets.token_hex(32))' >"$RAY_AUTH_TOKEN_PATH"

head=$(hostname)
port=$((20000 + SLURM_JOB_ID % 10000))
# Ray would count the whole host, and Slurm allows only the allocation.
start=(env "HOME=$ray_home" ray start --block "--num-cpus=$SLURM_CPUS_PER_TASK" "--num-gpus=${SLURM_GPUS_ON_NODE:-0}"
  "--memory=$((SLURM_MEM_PER_NODE * 1048576 * 6 / 10))" "--object-store-memory=$((SLURM_MEM_PER_NODE * 1048576 / 5))")
# Some versions of srun, from Slurm 22.05 on, do not inherit --cpus-per-task.
step=(srun --overlap "--cpus-per-task=$SLURM_CPUS_PER_TASK")

"${step[@]}" --nodes=1 --ntasks=1 --nodelist="$head" "${start[@]}" --head "--port=$port" --include-dashboard=false &
for _ in $(seq 60); do (: <"/dev/tcp/$head/$port") 2>/dev/null && break; sleep 2; done
if ((SLURM_JOB_NUM_NODES > 1)); then
  others=$((SLURM_JOB_NUM_NODES - 1))
  "${step[@]}" "--nodes=$others" "--ntasks=$others" --exclude="$head" "${start[@]}" "--address=$head:$port" &
fi
sleep 20  # nodes that join later are used too

snowsweep run "$@" --address "$head:$port"
