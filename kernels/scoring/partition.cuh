// The data of one partition while it is scored.
//
// A is a true community, B a predicted one, and a cell is a non-empty intersection of the two.
// A cell or a B is numbered by whichever of its nodes claimed it first. That depends on the order of the threads, so
// results use only its counts and its lowest node.
#pragma once
#include "../common/exact_sum.cuh"
#include "../common/hashing.cuh"
#include "truth.cuh"

constexpr int UNASSIGNED = -1;

// Consecutive edges of one true community, or members of one group: a warp's unit of work.
struct Stretch {
    int owner;
    int first;
    int stop;
};

// The weight that leaves some nodes, and that enters them.
struct Volume {
    i64 out;
    i64 in;
};

struct SizeCount {
    int size;
    int count;
};

// Weights are whole numbers. The edges inside each true community have a unit of their own,
// so that a light community keeps its precision.
struct Truth {
    int n_nodes;
    int n_edges;
    int n_true;
    int n_stretches;
    int first_crossing;      // edges from here on join two true communities
    const int* community;    // [n_nodes]
    const int* degree;       // [n_nodes]
    const int* size;         // [n_true]
    const i64* inside;       // [n_true]: the weight of its edges
    const double* worth;     // [n_true]: the community's unit, measured in units of the crossing edges
    const int* first_node;   // [n_true]: the running sum of the sizes
    const int* by_size;      // [n_true]: the communities, smallest first
    const Edge* edges;       // [n_edges], grouped by community
    const Stretch* stretches;     // [n_stretches], of edges
    const i64* weight;       // [n_edges], or null if all are 1
    const Volume* volume;    // [n_nodes], or null if all weights are 1
    Volume total_volume;
    int n_true_sizes;
    const SizeCount* true_sizes;  // [n_true_sizes]: the distinct sizes of the A's
    const double* x_log_x;   // [N_LOGS]
    const double* entropy_of;  // [n_nodes + 1]: k ln(n/k) for each count k of nodes
    i64* chance_by_size;     // [n_nodes + 1]: see chance.cuh
};

// A count of nodes in the low half and the sum of their degrees in the high half, so one atomic adds both.
DEVICE u64 tally_of_node(int degree) { return (u64)degree << 32 | 1; }
DEVICE int size_of(u64 tally) { return (int)(u32)tally; }

struct Cell {
    u64 tally;
    int lowest_node;
    int predicted;
};

struct Predicted {
    u64 tally;
    int largest_cell;
    int suitor;  // the candidate that it is matched with so far
    i64 best_f1;  // this and the next are the best of its cells: see communities.cuh
    i64 best_information;
};

// A cell as the matching sees it.
struct Candidate {
    double jaccard;
    u32 tie;
    int cell;
    int community;
    int predicted;
};

struct TrueCommunity {
    int n_candidates;
    int is_paired;
    int matched_label;
    int overlap;
    int partner_size;
    i64 kept;      // the weight inside its matched cell
    i64 enclosed;  // the weight inside any of its cells
};

// The sums of communities.cuh.
struct Agreement {
    ExactSum squared_bias;
    ExactSum split;
    ExactSum merged;
    ExactSum true_f1;
    ExactSum predicted_f1;
    ExactSum information;
};

struct Totals {
    int n_cells;
    int n_communities;
    int n_cell_sizes;
    int n_community_sizes;
    int n_unassigned;
    int n_paired;
    int n_lost;
    i64 inside;
    i64 least_bias;  // this and the next are in units of BIAS_UNIT
    i64 greatest_bias;
    ExactSum expected_inside;
    ExactSum chance_x_log_x;
    ExactSum similarity;
    ExactSum bias;
    ExactSum squared_deviation;
    ExactSum paired_f1;
    ExactSum weighted_scores[9];
    Agreement agreement;
};

// A row for every partition that is scored at the same time.
struct Scratch {
    const Scratch* all;
    i64 row;
    SIZE(n_nodes);
    SIZE(n_true);
    SIZE(max_sizes);                  // the most distinct sizes that can add up to n_nodes
    SIZE(volume_room);                // n_nodes with weights, else 0
    ARRAY(int, tables, n_nodes * 4);  // hash tables of the cells and of the B's
    ARRAY(Cell, cells, n_nodes);
    ARRAY(Predicted, predicted, n_nodes);
    ARRAY(int, cell_list, n_nodes);
    ARRAY(int, predicted_list, n_nodes);
    ARRAY(double, bias, n_nodes);           // by cell
    ARRAY(Candidate, candidates, n_nodes);  // those of A start at first_node[A]
    ARRAY(int, size_counts, n_nodes * 2);   // how many cells, then how many B's, have each size
    ARRAY(int, sizes, max_sizes * 2);       // the distinct ones among those
    ARRAY(Volume, volumes, volume_room * 2);  // by cell, then by B
    ARRAY(TrueCommunity, communities, n_true);
    ARRAY(Totals, totals, 1);
};

// A multiset of sizes. There are few distinct ones, which makes sums over it cheap.
struct Sizes {
    int* counts;  // by size - 1
    int* distinct;
    int* n_distinct;

    DEVICE void insert(int size) const {
        if (atomic_add(counts + size - 1, 1) == 0) distinct[atomic_add(n_distinct, 1)] = size;
    }

    // Sum term(size) over the multiset. Every lane of one warp must call this.
    template <class Term> DEVICE double sum(Term term) const {
        ExactSum of_lane = {};
        for (i64 index : lanes(0, *n_distinct)) of_lane.add(counts[distinct[index] - 1] * term(distinct[index]));
        return warp_total(of_lane);
    }

    DEVICE i64 count_pairs() const {
        i64 of_lane = 0;
        for (i64 index : lanes(0, *n_distinct)) {
            const i64 size = distinct[index];
            of_lane += size * (size - 1) / 2 * counts[size - 1];
        }
        return warp_sum(of_lane);
    }
};

struct Partition : Scratch {
    const Truth& truth;
    const int* labels;
    u32 tie_salt;

    DEVICE int* second_table() const { return tables + 2 * (i64)truth.n_nodes; }
    DEVICE Sizes cell_sizes() const { return {size_counts, sizes, &totals->n_cell_sizes}; }
    DEVICE Sizes community_sizes() const {
        return {size_counts + truth.n_nodes, sizes + max_sizes, &totals->n_community_sizes};
    }
    DEVICE int cell_size(int cell) const { return size_of(cells[cell].tally); }
    DEVICE int true_size(int cell) const { return truth.size[truth.community[cell]]; }
    DEVICE int predicted_size(int cell) const { return size_of(predicted[cells[cell].predicted].tally); }
    DEVICE Volume* predicted_volumes() const { return volumes + volume_room; }
    DEVICE Volume volume_of(int community) const {
        const i64 degrees = predicted[community].tally >> 32;
        return truth.volume ? predicted_volumes()[community] : Volume{degrees, degrees};
    }
    // A cell's rank in a tie, where the lowest wins.
    DEVICE u32 tie_of(int cell) const { return scramble((u32)cells[cell].lowest_node ^ tie_salt); }
};
