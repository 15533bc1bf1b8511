"""The folder of Parquet files that holds a sweep's results, labels and graphs.

A *part* is one of those files. Its *facts* are what gpufair keeps in its footer, such as its format and its columns.
"""

from gpufair.store.folder import Store
from gpufair.store.graphs import content_digest, has_graph, read_graph
from gpufair.store.labels import find_labels, load_labels
from gpufair.store.merging import merge_stores
from gpufair.store.records import read_records
from gpufair.store.rescoring import rescore
from gpufair.store.results import current_rows, load_results, read_rows
from gpufair.store.schema import FAILURES, STATUSES, as_json, job_name, matching_of, with_matching

__all__ = [
    "FAILURES",
    "STATUSES",
    "Store",
    "as_json",
    "content_digest",
    "current_rows",
    "find_labels",
    "has_graph",
    "job_name",
    "load_labels",
    "load_results",
    "matching_of",
    "merge_stores",
    "read_graph",
    "read_records",
    "read_rows",
    "rescore",
    "with_matching",
]
