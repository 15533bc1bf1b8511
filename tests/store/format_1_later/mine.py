def stripes(graph, *, seed, width=3):
    return [(node + seed) // width for node in range(graph.n_nodes)]
