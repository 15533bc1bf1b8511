// Modularity traded against the balance of protected groups: alpha x modularity + (1 - alpha) x the mean over nodes
// of their community's balance, in units of weight.
#pragma once
#include "../common/balance.cuh"
#include "objective.cuh"

// The masses are the strength and then the members of each group.
struct Balance : Objective {
    // Nodes that decide together would all try to mend the same imbalance and overshoot, so their moves are rationed.
    static constexpr bool rations_moves = true;
    static constexpr int n_slices = MAX_SLICES;
    int width;
    const int* group;
    const int* group_size;
    bool is_proportional;
    double n_grouped;
    double overall;  // the whole graph's balance
    double scale;
    double alpha;
    double per_node;  // what one node's balance adds to the objective

    DEVICE int max_sweeps(const Level&) const { return 50; }
    // The nodes of one slice that may enter or leave a community:
    // few enough to shift its balance by about 1 in 500 at most.
    DEVICE u32 n_doors(Cluster community) const {
        Weight size = 0;
        for (int index = 1; index < width; ++index) size += community.mass(index);
        return 1 + size / 1000;
    }

    DEVICE void weigh(int node, Weight strength, Weight* masses) const {
        masses[0] = strength;
        for (int index = 1; index < width; ++index) masses[index] = group[node] == index - 1;
    }

    // Return a community's size times its balance. count(index) is one of its masses.
    template <class Count> DEVICE double value(Count count) const {
        Weight members = 0;
        Weight fewest = count(1);
        for (int index = 1; index < width; ++index) {
            members += count(index);
            fewest = lesser(fewest, count(index));
        }
        const int n_groups = width - 1;
        const double size = members;
        const double balance = balance_of(n_groups, fewest, size);
        if (!is_proportional) return size * balance;
        if (size < n_groups) return 0;
        double spare = size;
        for (int index = 0; index < n_groups; ++index) spare -= (i64)(size * group_size[index] / n_grouped);
        return size * lesser(1.0, 1 - expected_balance(n_groups, overall, size, spare) + balance);
    }

    DEVICE auto judge(Cluster node, Totals) const {
        const double own = value([&](int index) { return node.mass(index); });
        return [this, node, own](auto other, Weight link) {
            const double apart = own + value([&](int index) { return other.mass(index); });
            const double together = value([&](int index) { return other.mass(index) + node.mass(index); });
            return alpha * (link - scale * node.mass() * other.mass()) + per_node * (together - apart);
        };
    }
};

DEVICE Balance balance_objective(const Run& run, bool is_proportional) {
    const Job& job = run.job;
    const double weight = total_weight(run, job_graph(run));
    int n_grouped = 0;
    int fewest = INT_LIMIT;
    for (int index = 0; index < job.n_spins; ++index) {
        n_grouped += job.group_size[index];
        fewest = lesser(fewest, job.group_size[index]);
    }
    return {{}, job.n_spins + 1, job.group, job.group_size, is_proportional, (double)n_grouped,
            balance_of(job.n_spins, fewest, n_grouped), job.resolution / weight, job.alpha,
            (1 - job.alpha) * weight / (2.0 * n_grouped)};
}
