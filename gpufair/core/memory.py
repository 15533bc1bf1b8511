"""Free memory, and refusing work that cannot fit in it before it starts."""

import sys
from contextlib import suppress
from pathlib import Path

from gpufair.core.errors import InputError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# Work this small is not checked, since asking the system for its free memory would take longer than the work.
SMALL_BYTES = 2**24


def free_bytes() -> int:
    """Return the host memory that this process may still take, within the limits of a container or a batch job."""
    import psutil

    used = psutil.Process().memory_info()
    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        import resource

        for kind, taken in ((resource.RLIMIT_RSS, used.rss), (resource.RLIMIT_AS, used.vms)):
            if (limit := resource.getrlimit(kind)[0]) > 0:
                room.append(limit - taken)
        for path in _CONTAINER_LIMITS:
            # With no limit, the file is missing or says "max".
            with suppress(OSError, ValueError):
                room.append(int(Path(path).read_text()) - used.rss)
    return max(int(min(room)), 0)


def require_memory(
    subject: str, n_bytes: float, remedy: str = "Use a smaller graph, another method or a larger machine."
) -> None:
    if n_bytes > SMALL_BYTES and n_bytes > (free := free_bytes()):
        raise InputError(
            f"{subject} needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {remedy}"
        )
