"""Pinning the death of a process on one job."""

from collections.abc import Sequence
from dataclasses import replace

from gpufair.sweep.worker.batches import ATTEMPTS, Death, Failure, JobRange

# Suspects are divided into about this many batches.
N_PIECES = 8


def after_death(death: Death, suspects: Sequence[JobRange]) -> list[JobRange]:
    """Return the jobs that were running, as they are to be queued again.

    Several suspects run again in smaller batches, until one dies alone. That one is marked as failed once it has had
    all its attempts.
    """
    n_suspects = sum(map(len, suspects))
    if n_suspects != 1:
        return [replace(jobs, most_jobs=max(1, n_suspects // N_PIECES)) for jobs in suspects]
    job = replace(suspects[0], most_jobs=1, deaths=(*suspects[0].deaths, death.cause))
    if job.deaths.count(death.cause) >= ATTEMPTS[death.cause] or (death.cause == "crashed" and death.was_new):
        status = "timeout" if death.cause == "timeout" else "failed"
        return [replace(job, failure=job.failure or Failure(status, death.reason))]
    return [job]


def must_run_alone(jobs: JobRange) -> bool:
    """Tell whether a job needs the cluster to itself. When a worker is lost, Dask suspects every task that it had."""
    return "lost" in jobs.deaths and jobs.failure is None
