// Rosvall and Bergstrom's map equation: the length of a two-level description of a random walk.
//
// With f(x) = x ln x, that is a constant, plus f(cut), plus for each module f(exit + flow) - f(exit) - f(entry).
// All are doubled here, so exit + flow is the module's boundary plus its first mass.
#pragma once
#include "../common/logarithm.cuh"
#include "objective.cuh"

struct OneWay : Objective {
    DEVICE void weigh(int, Weight strength, Weight* masses) const { masses[0] = strength; }
};

// With is_within_module, an extra last mass holds the weight that leaves the module, whose arcs have been removed.
template <class Masses, bool is_within_module = false> struct MapEquation : Masses {
    static constexpr bool needs_boundaries = true;
    static constexpr bool keeps_pairs = true;
    static constexpr bool is_directed = Masses::width == 2;
    static constexpr int width = Masses::width + is_within_module;
    bool is_first_round;
    const double* table;  // f(x) for the small whole numbers that are common without weights
    i64 table_size;

    // These limits are the Infomap program's. They decide which of several good partitions is found.
    DEVICE int max_sweeps(const Level& level) const { return level.depth == 0 && !is_within_module ? 10 : 20; }
    DEVICE bool is_binding(const Level& level) const { return is_first_round && level.depth == 0; }

    template <class Module> static DEVICE i64 boundary_of(Module module) {
        return (i64)module.boundary + (is_within_module ? module.mass(width - 1) : 0);
    }
    // A module's exit is its boundary plus this, and its entry is its boundary less this.
    template <class Module> static DEVICE i64 surplus(Module module) { return is_directed ? module.mass(1) : 0; }

    static DEVICE double length_of(Cluster module, double unit) {
        const i64 boundary = boundary_of(module);
        const double exit = x_ln_x((boundary + surplus(module)) * unit);
        const double entry = is_directed ? x_ln_x((boundary - surplus(module)) * unit) : exit;
        return x_ln_x((boundary + module.mass()) * unit) - exit - entry;
    }

    DEVICE double rise(i64 x, i64 step) const {
        const bool is_listed = sizeof(Weight) == 4 && greater(x, x + step) < table_size;
        return is_listed ? table[x + step] - table[x] : growth(x, step);
    }

    DEVICE auto judge(Cluster node, Totals alone) const {
        const i64 outer = boundary_of(node);
        const i64 mass = node.mass();
        const i64 own_surplus = surplus(node);
        const double own = is_directed ? length_of(node, 1) : rise(0, outer + mass) - 2 * rise(0, outer);
        const double cut = alone.cut;
        const double ln_cut = ln(greater(cut, 1.0));
        return [this, own, cut, ln_cut, outer, mass, own_surplus](auto other, Weight link) {
            const i64 boundary = boundary_of(other);
            const i64 step = outer - 2 * (i64)link;
            const double exit = rise(boundary + surplus(other), step + own_surplus);
            const double entry = is_directed ? rise(boundary - surplus(other), step - own_surplus) : exit;
            return own + exit + entry - rise(boundary + other.mass(), step + mass) - growth(cut, ln_cut, -2.0 * link);
        };
    }
};
