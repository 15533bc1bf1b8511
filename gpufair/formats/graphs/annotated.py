"""Listing the graph of neighbours in an AnnData object, which is recognised by its attributes, without anndata."""

from dataclasses import replace
from typing import Any

from gpufair.core import InputError, unknown_name
from gpufair.formats.advice import Doubt, Remedy
from gpufair.formats.graphs.listing import Listing
from gpufair.formats.graphs.matrices import list_matrix


def is_annotated(source: Any) -> bool:
    return all(hasattr(source, attribute) for attribute in ("obs", "obsp", "uns"))


def list_annotated(name: str, source: Any, chosen: str | None) -> Listing:
    """List one matrix of `obsp`. The rows of `obs` name the nodes, and its columns are their attributes."""
    key = _matrix_key(list(source.obsp), chosen)
    matrix = source.obsp[key]
    matrix = matrix.get() if type(matrix).__module__.startswith("cupy") else matrix
    listing = list_matrix(name, f"AnnData's obsp[{key!r}]", matrix, source.obs.index)
    attributes = {
        str(title): column.astype(object).where(column.notna(), None).tolist() for title, column in source.obs.items()
    }
    return replace(listing, attributes=attributes, heeded=("sheet",))


def _matrix_key(keys: list[str], chosen: str | None) -> str:
    """Prefer scanpy's connectivities, as its own clustering does. Distances as weights would favour the farthest."""
    if chosen is not None:
        if chosen not in keys:
            raise unknown_name("matrix of obsp", chosen, keys)
        return chosen
    if "connectivities" in keys:
        return "connectivities"
    # scanpy's `key_added` and squidpy put a word in front.
    fitting = [key for key in keys if key.endswith("_connectivities")]
    if len(fitting) == 1:
        return fitting[0]
    if not keys:
        raise InputError("The AnnData object has no graph in obsp. Build one first, as scanpy.pp.neighbors does.")
    cause = "The AnnData object's obsp has no one matrix of connectivities."
    raise Doubt(cause, *(Remedy({"sheet": key}, "its entries are strengths of ties") for key in fitting or keys))
