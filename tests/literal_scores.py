"""Every score, written as slowly and literally as its definition, with sets and dense matrices."""

import math
from fractions import Fraction
from itertools import combinations

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import gammaln


def communities_of(labels):
    names = [("alone", node) if label == -1 else label for node, label in enumerate(labels.tolist())]
    return [frozenset(node for node, name in enumerate(names) if name == wanted) for wanted in dict.fromkeys(names)]


def tie_rank(tie_seed, cell):
    def scramble(x):
        for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
            x = ((x % 2**32) ^ ((x % 2**32) >> shift)) * factor % 2**32
        return x

    return scramble(min(cell) ^ scramble(tie_seed + scramble((tie_seed >> 32) + 0x9E3779B9)))


def node_bias(truth, labels):
    """The cosine distance between each node's rows of the two n × n co-occurrence matrices."""
    true_rows = np.equal.outer(truth, truth).astype(float)
    predicted_rows = ((np.equal.outer(labels, labels) & (labels != -1)) | np.eye(len(labels), dtype=bool)).astype(float)
    norms = np.linalg.norm(true_rows, axis=1) * np.linalg.norm(predicted_rows, axis=1)
    return 1 - (true_rows * predicted_rows).sum(axis=1) / norms


def weight_matrix(graph):
    matrix = np.zeros((graph.n_nodes, graph.n_nodes))
    matrix[tuple(graph.arcs.T)] = 1 if graph.weights is None else graph.arc_weights
    return matrix if graph.directed else matrix + matrix.T


def community_table(data, labels, tie_seed):
    edges = [set(edge) for edge in data.graph.edges.tolist()]
    weights = weight_matrix(data.graph)
    weights += weights.T
    true = sorted(communities_of(data.truth), key=lambda a: data.truth[min(a)])
    pairs = [(a, b) for a in true for b in communities_of(labels) if a & b]
    match = {}
    for a, b in sorted(
        pairs, key=lambda p: (-Fraction(len(p[0] & p[1]), len(p[0] | p[1])), tie_rank(tie_seed, p[0] & p[1]))
    ):
        if a not in match and b not in match.values():
            match[a] = b
    rows = []
    for a in true:
        b = match.get(a, frozenset())
        inside, kept = (weights[np.ix_(list(nodes), list(nodes))].sum() / 2 for nodes in (a, a & b))
        cut = sum(weights[tuple(edge)] for edge in edges if len(edge & a) == 1)
        rows.append(
            {
                "size": len(a),
                "density": sum(edge <= a for edge in edges) / math.comb(len(a), 2) if len(a) > 1 else 0,
                "conductance": cut / (2 * inside + cut) if inside + cut else 0,
                "fccn": len(a & b) / len(a),
                "f1": 2 * len(a & b) / (len(a) + len(b)),
                "fcce": kept / inside if inside else float(bool(b)),
            }
        )
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}


def phi(feature, score):
    if np.ptp(feature) <= 1e-12 * feature.max():
        return math.nan
    return 2 / math.pi * math.atan(np.polyfit((feature - feature.min()) / np.ptp(feature), score, 1)[0])


def modularity(graph, labels):
    if graph.n_edges == 0:
        return math.nan
    adjacency = weight_matrix(graph)
    excess = adjacency - np.outer(adjacency.sum(axis=1), adjacency.sum(axis=0)) / adjacency.sum()
    return sum(excess[np.ix_(list(b), list(b))].sum() for b in communities_of(labels)) / adjacency.sum()


def ami(true, predicted, n):
    if set(true) == set(predicted):
        return 1
    entropy = -sum(len(c) / n * math.log(len(c) / n) for c in true + predicted) / 2
    chance = sum(
        math.comb(a, t) * math.comb(n - a, b - t) / math.comb(n, b) * t / n * math.log(n * t / (a * b))
        for a in map(len, true)
        for b in map(len, predicted)
        for t in range(1, min(a, b) + 1)
    )
    return (nmi(true, predicted, n) * entropy - chance) / (entropy - chance)


def nmi(true, predicted, n):
    entropies = -sum(len(c) / n * math.log(len(c) / n) for c in true + predicted)
    shared = sum(
        len(a & b) / n * math.log(n * len(a & b) / (len(a) * len(b))) for a in true for b in predicted if a & b
    )
    return 2 * shared / entropies if entropies else 1


def ari(true, predicted, n):
    if set(true) == set(predicted):
        return 1
    true_pairs, predicted_pairs = (
        {pair for c in side for pair in combinations(sorted(c), 2)} for side in (true, predicted)
    )
    expected = len(true_pairs) * len(predicted_pairs) / math.comb(n, 2)
    return (len(true_pairs & predicted_pairs) - expected) / ((len(true_pairs) + len(predicted_pairs)) / 2 - expected)


def mean_best_f1(communities, others):
    return np.mean([max(2 * len(a & b) / (len(a) + len(b)) for b in others) for a in communities])


def onmi(true, predicted, n):
    def h(count):
        return count * math.log(n / count) if count else 0

    def entropy(a):
        return h(len(a)) + h(n - len(a))

    def unknown(a, b):
        alike, unlike = h(len(a & b)) + h(n - len(a | b)), h(len(a - b)) + h(len(b - a))
        return alike + unlike - entropy(b) if a & b and alike >= unlike - 1e-12 else entropy(a)

    def known(communities, others):
        return sum(entropy(a) - min(unknown(a, b) for b in others) for a in communities)

    most = max(sum(map(entropy, side)) for side in (true, predicted))
    return (known(true, predicted) + known(predicted, true)) / 2 / most if most else 1


def reduced_information(true, predicted, n):
    def log_multiset(sizes, z):
        return sum(np.log((z + np.arange(k)) / (1 + np.arange(k))).sum() for k in sizes)

    def least(totals, parts):
        def cost(exponent):
            return log_multiset(totals, len(true) * 10**exponent) - log_multiset(parts, 10**exponent)

        grid = np.linspace(-4, 4, 41)
        best = min(grid, key=cost)
        bounds = max(best - 0.2, -4), min(best + 0.2, 4)
        return min(cost(best), minimize_scalar(cost, bounds=bounds, options={"xatol": 1e-9}).fun)

    a, b = np.array([len(c) for c in true]), np.array([len(c) for c in predicted])
    t = np.array([len(x & y) for x in true for y in predicted if x & y])
    tables = gammaln(n + 1) + gammaln(t + 1).sum() - gammaln(a + 1).sum() - gammaln(b + 1).sum()
    return tables + least([n], a) - least(b, t)


def summary(data, labels, tie_seed):
    true, predicted, n = communities_of(data.truth), communities_of(labels), len(labels)
    bias, table = node_bias(data.truth, labels), community_table(data, labels, tie_seed)
    paired = [
        min((a for a in true if a & b), key=lambda a: (-len(a & b), len(a), tie_rank(tie_seed, a & b)))
        for b in predicted
    ]
    pf1 = np.mean([2 * len(a & b) / (len(a) + len(b)) for a, b in zip(paired, predicted, strict=True)])
    return {
        "ib_g": bias.std(),
        "ib_mean": bias.mean(),
        "ib_rms": math.sqrt((bias**2).mean()),
        "ib_split": sum(len(a - b) / len(a) for a in true for b in predicted for _ in a & b) / n,
        "ib_merge": sum(len(b - a) / len(b) for a in true for b in predicted for _ in a & b) / n,
        "ib_rms_balanced": math.sqrt(np.mean([np.mean(bias[list(a)] ** 2) for a in true])),
        **{
            f"phi_{feature}_{score}": phi(table[feature], table[score])
            for feature in ("size", "density", "conductance")
            for score in ("fccn", "f1", "fcce")
        },
        "modularity": modularity(data.graph, labels),
        "nmi": nmi(true, predicted, n),
        "ari": ari(true, predicted, n),
        "ami": ami(true, predicted, n),
        "ecs": sum(len(a & b) ** 2 / max(len(a), len(b)) for a in true for b in predicted) / n,
        "rmi": reduced_information(true, predicted, n) / reduced_information(true, true, n)
        if len(true) > 1
        else math.nan,
        "pf1": pf1,
        "nf1": pf1 * (len(set(paired)) / len(true)) / (len(predicted) / len(set(paired))),
        "onmi": onmi(true, predicted, n),
        "omega": ari(true, predicted, n),
        "average_f1": (mean_best_f1(true, predicted) + mean_best_f1(predicted, true)) / 2,
        "n_communities": len(predicted),
        "n_lost": sum(bias[list(a)].mean() >= 0.5 - 1e-12 for a in true),
        "n_unassigned": int((labels == -1).sum()),
    }
