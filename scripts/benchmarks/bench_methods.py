#!/usr/bin/env python
"""Time every method and engine on a generated graph or a file's, and show a wrapped library's share of the time.

Each runs once, in its own process, on one thread, after a warm-up on the karate club. Exits 1 if a limit is missed.
"""

import argparse
import pkgutil
import sys
import time
from dataclasses import replace
from functools import partial, wraps

from measuring import in_new_process, machine, peak_megabytes, use_one_thread

# The calls that someone who used the bare library would make. All other time counts as the wrapper's.
_IGRAPH_GRAPH = "igraph:Graph.__init__"
_IGRAPH_METHODS = [
    "multilevel",
    "leiden",
    "fastgreedy",
    "walktrap",
    "fluid_communities",
    "spinglass",
]
LIBRARY_CALLS = {
    "igraph": [
        _IGRAPH_GRAPH,
        "igraph:VertexDendrogram.as_clustering",
        *(f"igraph:Graph.community_{name}" for name in _IGRAPH_METHODS),
    ],
    "leidenalg": [_IGRAPH_GRAPH, "leidenalg:find_partition"],
    "infomap": ["infomap:Network.add_links", "infomap:run"],
    "pycombo": ["networkx:Graph.add_edges_from", "pycombo:execute"],
    "scikit-network": ["sknetwork.hierarchy:Paris.fit_predict"],
    "graph-tool": ["graph_tool.all:minimize_blockmodel_dl", "graph_tool.all:minimize_nested_blockmodel_dl"],
}
OWN_CODE_ON_IGRAPH = {"head-tail", "mcode"}
ALLOWED_SECONDS = dict.fromkeys(["head-tail", "ricci"], 40)
# At 10,000 nodes the first has about 30 communities, and the second, which is the group study's, about 270.
GRAPHS = {"abcd": {"xi": 0.4}, "lfr": {"mu": 0.4}}
# On a file's graph, every method has this long, and is asked for this many communities if it must be told.
FILE_SECONDS, FILE_K = 120, 10
# Each of these takes minutes on 10,000 nodes, so by default they get a smaller graph.
SLOW = {"combo/pycombo", "spinglass/igraph", "sbm/graph-tool", "sbm-nested/graph-tool"}


def time_calls(targets: list[str]) -> list[float]:
    """Replace each function by one that notes its CPU time in the list returned."""
    seconds: list[float] = []

    def timed(function):
        @wraps(function)
        def call(*arguments, **options):
            n_before, started = len(seconds), time.process_time()
            result = function(*arguments, **options)
            # A call made inside this one is part of it.
            seconds[n_before:] = [time.process_time() - started]
            return result

        return call

    for target in targets:
        module, _, path = target.partition(":")
        holder, _, name = path.rpartition(".")
        owner = pkgutil.resolve_name(f"{module}:{holder}")
        setattr(owner, name, timed(getattr(owner, name)))
    return seconds


def measure(
    name: str, engine: str, model: str, n_nodes: int, edges: str | None
) -> tuple[int, float, float | None, float]:
    """Return the nodes, the CPU seconds in all and inside a wrapped library, and the process's peak megabytes."""
    import gpufair
    from gpufair.methods import METHODS

    data = gpufair.load(edges) if edges else gpufair.generate(model, n=n_nodes, **GRAPHS[model])
    options = {"k": FILE_K} if edges and METHODS.find(name).takes_k else {}
    graphs = gpufair.load("karate"), data
    if name.startswith("fair-"):
        graphs = [replace(one, graph=replace(one.graph, groups=one.graph.degrees % 2)) for one in graphs]
    detect = partial(gpufair.detect, method=name, engine=engine, device="cpu", **options)
    detect(graphs[0])
    is_wrapper = engine in LIBRARY_CALLS and name not in OWN_CODE_ON_IGRAPH
    inside = time_calls(LIBRARY_CALLS[engine] if is_wrapper else [])
    started = time.process_time()
    detect(graphs[1])
    return data.graph.n_nodes, time.process_time() - started, sum(inside) if is_wrapper else None, peak_megabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", help="methods to time; all by default")
    parser.add_argument("--graph", choices=GRAPHS, default="abcd", help="lfr has many more communities")
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--slow-nodes", type=int, default=2_000, help=f"nodes for {', '.join(sorted(SLOW))}")
    parser.add_argument("--edges", metavar="FILE", help="time each method's first engine on this graph instead")
    parser.add_argument("--first-engine", action="store_true", help="leave out each method's other engines")
    options = parser.parse_args()
    use_one_thread()
    from gpufair.methods import METHODS, usable_engines

    print(f"{options.edges or f'{options.graph.upper()} at a mixing of 0.4'}, on {machine()}\n")
    print(
        "| Method | Engine | Nodes | CPU seconds | In the library | Added | Peak MB | Within limits |\n"
        + "|---" * 8
        + "|"
    )
    all_within = True
    for method in map(METHODS.find, options.methods or METHODS.all()):
        for engine in usable_engines(method, False)[: 1 if options.edges or options.first_engine else None]:
            n_nodes = options.slow_nodes if f"{method.name}/{engine}" in SLOW else options.nodes
            n_nodes, seconds, library, megabytes = in_new_process(
                measure, method.name, engine, options.graph, n_nodes, options.edges
            )
            allowed = FILE_SECONDS if options.edges else ALLOWED_SECONDS.get(method.name, 10)
            if library is None:
                within, shares = seconds < allowed and megabytes < 1000, " | "
            else:
                added = seconds - library
                within, shares = (
                    added <= max(0.2 * library, 0.02),
                    f"{library:.3f} | {added * 1000:.0f} ms, {added / library:.0%}",
                )
            all_within &= within
            cells = [f"`{method.name}`", engine, f"{n_nodes:,}", f"{seconds:.3f}", shares, f"{megabytes:.0f}"]
            print(f"| {' | '.join(cells)} | {'yes' if within else '**no**'} |", flush=True)
    sys.exit(not all_within)


if __name__ == "__main__":
    main()
