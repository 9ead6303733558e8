"""What compiling one overload leaves, and what the cache stores."""

from dataclasses import dataclass

ENTRY = "rabbet_kernel"


class Prerequisite:
    """What must be called before code that holds C++ is loaded. It travels among Numba's reload hooks."""

    def __call__(self) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class Artifact:
    object_code: bytes  # defines ENTRY, a Kernel::Entry
    imports: tuple[str, ...]
    uses_own_heap: bool
    may_run_long: bool
    gives_null: bool
    # By Error::origin: a pickled class and its arguments, or None for the message.
    exceptions: tuple[bytes, ...]
    explanation: str
    row_bitcode: bytes  # the function for one row, in Numba's calling convention, for other code to inline
    row_name: str
    is_portable: bool  # holds nothing that is true of this process only
    borrowed: tuple[object, ...] = ()  # what the code holds addresses of
    prerequisites: tuple[Prerequisite, ...] = ()
    state_size: int = 0
    owns_memory: bool = False
    is_random: bool = False  # two calls or scans with equal arguments differ
