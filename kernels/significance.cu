// Significance (Traag, Krings and Van Dooren): over communities, their pairs of nodes times the divergence of their
// density from the graph's.
#include "detection/climbing.cuh"
#include "detection/divergence.cuh"

// The masses are the size and the degrees.
struct Significance : Objective {
    static constexpr int width = 2;
    static constexpr bool needs_boundaries = true;
    double density;

    DEVICE void weigh(int, Weight strength, Weight* masses) const { masses[0] = 1, masses[1] = strength; }

    DEVICE double value(Weight size, Weight inside_arcs) const {
        const double pairs = pairs_among(size);
        return size > 1 ? pairs * divergence(inside_arcs / (2 * pairs), density) : 0;
    }

    DEVICE auto judge(Cluster node, Totals) const {
        const Weight size = node.mass();
        const Weight inside = node.mass(1) - node.boundary;
        return [this, size, inside, own = value(size, inside)](auto other, Weight link) {
            const Weight others = other.mass(1) - other.boundary;
            return value(size + other.mass(), inside + others + 2 * link) - value(other.mass(), others) - own;
        };
    }
};

KERNEL(significance, DetectArgs) {
    run_jobs(args, [](Run& run) {
        run_leiden(run, Significance{{}, total_weight(run, job_graph(run)) / greater(2 * pairs_among(run.job.n_nodes), 1.0)});
    });
}
