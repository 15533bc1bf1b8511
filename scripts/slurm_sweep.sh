#!/bin/bash
# Run a sweep on several GPU nodes, over TLS:
#
#     sbatch --nodes=4 --gpus-per-node=4 scripts/slurm_sweep.sh sweep.toml runs/a [more options of gpufair sweep]
#
# Submit it from an environment that has gpufair[rapids], which every node must see at the same path.
# If the time limit ends the job, submit it again: the sweep goes on where it stopped.
#
#SBATCH --job-name=gpufair
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=12:00:00
#SBATCH --signal=B:TERM@60

set -euo pipefail

if (($# < 2)); then
    echo "Usage: sbatch $0 SPEC.toml|PRESET OUT [options of gpufair sweep]" >&2
    exit 2
fi
spec=$1 out=$2
shift 2

# The nodes read the scheduler's address and this job's key from here, so it must be on a file system that they share.
private=$(mktemp -d "${GPUFAIR_SHARED_DIR:-$HOME}/.gpufair-job.XXXXXX")
started=()
clean_up() {
    ((${#started[@]} == 0)) || kill "${started[@]}" 2>/dev/null || true
    wait
    rm -rf "$private"
}
trap clean_up EXIT

openssl req -x509 -newkey rsa:3072 -nodes -days 30 -subj /CN=gpufair \
    -keyout "$private/key.pem" -out "$private/cert.pem" 2>/dev/null
cluster=(--scheduler-file "$private/scheduler.json")
cluster+=(--tls-ca-file "$private/cert.pem" --tls-cert "$private/cert.pem" --tls-key "$private/key.pem")
# Dask's HTTP ports have no TLS, so they stay on loopback.
no_http=(--no-dashboard --dashboard-address 127.0.0.1:0)
export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True DASK_LOGGING__DISTRIBUTED=warning
# Dask's profiler would see only threads that wait, and can freeze a worker on early releases of Python 3.11.
export DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED=False

dask scheduler "${cluster[@]}" "${no_http[@]}" --host "${GPUFAIR_SCHEDULER_HOST:-$(hostname)}" --port 0 &
started+=($!)
until [[ -s $private/scheduler.json ]]; do
    kill -0 "${started[0]}"
    sleep 1
done

# For each of a node's GPUs, start a worker for that GPU and one for a share of the cores. Two cores are left to each
# GPU's worker, which encodes its labels.
start_workers() {
    local n_gpus=${SLURM_GPUS_ON_NODE:-1}
    local n_threads=$((SLURM_CPUS_ON_NODE / n_gpus - 2))
    local options=("$@" --local-directory "${TMPDIR:-/tmp}")
    dask worker "${options[@]}" --resources GPU=0 --nworkers "$n_gpus" --nthreads $((n_threads > 1 ? n_threads : 1)) &
    dask cuda worker "${options[@]}" &
    wait
}
export -f start_workers

# A node that fails does not end the others.
srun --ntasks-per-node=1 --cpu-bind=none --no-kill --kill-on-bad-exit=0 \
    bash -c 'start_workers "$@"' start_workers "${cluster[@]}" "${no_http[@]}" &
started+=($!)

# The sweep begins with the first GPU, and takes on the others as they join.
gpufair sweep "$spec" --out "$out" --device cuda "${cluster[@]}" "$@" &
sweep=$!
trap 'kill -TERM "$sweep"' TERM
status=0
wait "$sweep" || status=$?
# A trapped signal ends the first wait early, while the sweep is still storing its last jobs.
if kill -0 "$sweep" 2>/dev/null; then
    status=0
    wait "$sweep" || status=$?
fi
exit "$status"
