"""The memory that `combo.cu` needs beside the workspace of every detection kernel."""

from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.launch.packing import Packed
from gpufair.backend.launch.source import Program


def combo_space(device: KernelDevice, program: Program, n_teams: int, n_nodes: int, n_arcs: int) -> tuple[int, Packed]:
    """Allocate a `ComboSpace` for up to `n_teams` jobs on graphs of this size.

    Return the number of jobs that it has room for, and the struct.
    """
    n_places = program.constant("N_PLACES")
    dense_size = program.constant("MAX_DENSE_SIZE")
    return device.workspace(
        program,
        "ComboSpace",
        n_teams,
        transfer_room=n_arcs + n_nodes,
        searches_each=program.constant("HOST_SEARCHES_AT_ONCE") if device.name == "cpu" else 1,
        search_room=n_nodes + 2 * n_places,
        # A row of bits for each member of the origin community, and one more that marks the members that have left it.
        bit_room=(min(n_nodes, dense_size) + 1) * dense_size // n_places,
    )
