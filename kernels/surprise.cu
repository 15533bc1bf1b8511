// Asymptotic Surprise (Traag, Aldecoa and Delvenne): the weight of all edges times the divergence of its share inside
// communities from the share of pairs of nodes that are inside.
// Variants: WEIGHTED
#include "detection/climbing.cuh"
#include "detection/divergence.cuh"

struct Surprise : Objective {
    static constexpr bool needs_boundaries = true;
    static constexpr bool needs_pairs = true;
    double weight;  // of all arcs
    double pairs;

    DEVICE void weigh(int, Weight, Weight* masses) const { masses[0] = 1; }

    DEVICE double value(Totals totals) const {
        return weight / 2 * divergence((weight - totals.cut) / weight, totals.pairs / pairs);
    }

    DEVICE auto judge(Cluster node, Totals alone) const {
        return [this, alone, size = (i64)node.mass(), before = value(alone)](auto other, Weight link) {
            return value({alone.cut - 2 * (i64)link, alone.pairs + size * other.mass()}) - before;
        };
    }
};

KERNEL(surprise, DetectArgs) {
    run_jobs(args, [](Run& run) {
        run_leiden(run, Surprise{{}, total_weight(run, job_graph(run)), greater(pairs_among(run.job.n_nodes), 1.0)});
    });
}
