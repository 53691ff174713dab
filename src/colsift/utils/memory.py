"""Refuse an allocation that exceeds the available memory, before it is made."""

from pathlib import Path
from string.templatelib import Template

from colsift.errors import InputError

#: Requests up to this size skip the check, because importing psutil takes time.
_MAX_UNCHECKED_BYTES = 64 * 2**20


def get_available_memory() -> int:
    """Return the bytes of free memory, within the address-space and cgroup limits on Linux."""
    import psutil

    available = int(psutil.virtual_memory().available)
    if psutil.LINUX:
        process = psutil.Process()
        usage = process.memory_info()
        address_space_limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space_limit != psutil.RLIM_INFINITY:
            available = min(available, address_space_limit - usage.vms)
        cgroup_file = Path("/sys/fs/cgroup/memory.max")
        if cgroup_file.exists() and (cgroup_limit := cgroup_file.read_text().strip()).isdigit():
            available = min(available, int(cgroup_limit) - usage.rss)
    return max(available, 0)


def require_memory(n_bytes: float, purpose: str | Template, remedy: str | Template) -> None:
    """Raise `InputError` unless ``n_bytes`` are available.

    ``purpose`` is the subject of the message, and ``remedy`` is a sentence.
    """
    if n_bytes > _MAX_UNCHECKED_BYTES and n_bytes > (available := get_available_memory()):
        raise InputError(
            t"{purpose} needs about {n_bytes / 1e9:,.1f} GB of memory, "
            t"and {available / 1e9:,.1f} GB is free. {remedy}"
        )
