// Connected components.
#pragma once
#include "level.cuh"

// Leave in run.subcommunity the lowest node of each node's component.
STAGE void find_components(const Run& run, const Level& level) {
    // A parent is always lower than its child, and only roots get linked,
    // so threads can link and shorten paths in any order.
    const auto root_of = [&](int node) {
        for (int parent; (parent = peek(run.subcommunity + node)) != node; node = parent) {
            atomic_min(run.subcommunity + node, peek(run.subcommunity + parent));
        }
        return node;
    };
    number_in_order(run, run.subcommunity, level.n_nodes);
    for (i64 node : run.team.share_by_warp(level.n_nodes)) {
        int own = root_of((int)node);
        for (i64 arc : level.arcs((int)node)) {
            for (int other = level.target[arc]; peek(run.subcommunity + other) != own;) {
                other = root_of(other);
                own = root_of(own);
                const int high = greater(own, other);
                if (own == other || atomic_replace(run.subcommunity + high, high, lesser(own, other)) == high) break;
            }
        }
    }
    run.sync();
    for (i64 node : run.team.share(level.n_nodes)) atomic_min(run.subcommunity + node, root_of((int)node));
    run.sync();
}
