// The dot product of every two nodes' profiles, for Walktrap. It is an entry of S^2t, times the two nodes' scales.
//
// A block takes 32 nodes at a time, and multiplies their strip of columns by S again and again. The products of similar
// profiles agree in many digits, and only their differences matter, so the result needs double precision. But later
// steps smooth out the rounding of earlier ones, so the first half of the steps and two more use single precision,
// which is twice as fast.
#include "common/wide.cuh"
#include "walktrap/steps.cuh"

// This is added to every entry at each step,
// so that terms too small for a float are lost alike on a GPU and on the host.
constexpr float FLOOR = 1e-25f;

struct ProductArgs {
    Steps steps;
    const float* rough_value;  // the steps' values, none less than LEAST_FLOAT
    int n_strips;
    float* rough_strips;  // [n_blocks, 2, n_nodes, 32], working memory, as is fine_strips
    double* fine_strips;
    double* squares;    // [n_strips * 32], written: each profile's product with itself
    float* shortfalls;  // [n_nodes, n_strips * 32], written: how far each product falls short of its column's square
};

// A strip of columns of a power of S, and room for the next power.
template <class Real> struct Strip {
    const Steps& steps;
    const Real* value;
    Real* now;
    Real* next;

    DEVICE void take_step() {
        for (i64 node : block_team().share_by_warp(steps.n_nodes)) {
            Wide<Real> sum = everywhere<Real>(FLOOR);
            for (u32 entry = steps.first_entry[node]; entry < steps.first_entry[node + 1]; ++entry) {
                sum += load_wide(now + (i64)steps.column[entry] * N_PLACES) * value[entry];
            }
            store_wide(next + node * N_PLACES, sum);
        }
        Real* const written = next;
        next = now;
        now = written;
        allow_stop(steps.n_nodes);
        sync_block();
    }

    // Take the first two steps, which reach few nodes, from each of the strip's nodes in turn.
    DEVICE void start(i64 first_node) const {
        fill<Real>(block_team(), now, (i64)steps.n_nodes * N_PLACES, FLOOR);
        sync_block();
        for (i64 place : block_team().share(lesser<i64>(N_PLACES, steps.n_nodes - first_node))) {
            const i64 node = first_node + place;
            for (u32 entry = steps.first_entry[node]; entry < steps.first_entry[node + 1]; ++entry) {
                const int middle = steps.column[entry];
                const Real height = value[entry];
                for (u32 onward = steps.first_entry[middle]; onward < steps.first_entry[middle + 1]; ++onward) {
                    now[(i64)steps.column[onward] * N_PLACES + place] += height * value[onward];
                }
            }
        }
        allow_stop(steps.n_nodes);
        sync_block();
    }
};

struct Columns {
    double scale[N_PLACES];
    double square[N_PLACES];
};

DEVICE void write_strip(const ProductArgs& args, i64 first_node, const double* strip) {
    const Steps& steps = args.steps;
    SHARED(Columns, columns);
    for (i64 place : block_team().share(N_PLACES)) {
        // The last strip's spare columns are never read.
        const i64 node = lesser<i64>(first_node + place, steps.n_nodes - 1);
        columns.scale[place] = steps.scale[node];
        columns.square[place] = strip[node * N_PLACES + place] * steps.scale[node] * steps.scale[node];
        args.squares[first_node + place] = columns.square[place];
    }
    sync_block();
    for (i64 node : block_team().share_by_warp(steps.n_nodes)) {
        float* const row = args.shortfalls + node * args.n_strips * N_PLACES + first_node;
        const double scale = steps.scale[node];
        for (int place = lane_index(); place < N_PLACES; place += WARP) {
            const double shortfall = columns.square[place] - strip[node * N_PLACES + place] * scale * columns.scale[place];
            row[place] = (float)(shortfall * (fabs(shortfall) >= LEAST_FLOAT));
        }
    }
    sync_block();
}

KERNEL(profile_products, ProductArgs) {
    const Steps& steps = args.steps;
    const i64 size = (i64)steps.n_nodes * N_PLACES;
    const i64 own = 2 * size * block_index();
    Strip<float> rough = {steps, args.rough_value, args.rough_strips + own, args.rough_strips + own + size};
    Strip<double> fine = {steps, steps.value, args.fine_strips + own, args.fine_strips + own + size};
    const int n_rough = greater(lesser(steps.n_steps + 2, 2 * steps.n_steps - 2), 2);
    for (i64 strip = block_index(); strip < args.n_strips; strip += n_blocks()) {
        if (n_rough > 2) {
            rough.start(strip * N_PLACES);
            for (int step = 2; step < n_rough; ++step) rough.take_step();
            for (i64 index : block_team().share(size)) fine.now[index] = rough.now[index];
            sync_block();
        } else {
            fine.start(strip * N_PLACES);
        }
        for (int step = n_rough; step < 2 * steps.n_steps; ++step) fine.take_step();
        write_strip(args, strip * N_PLACES, fine.now);
    }
}
