// Methods in which each node takes the commonest label among its neighbours: the one that weighs most.
// Variants: WEIGHTED TOGETHER
#include "detection/tally.cuh"

// For one warp.
DEVICE Option commonest_label(const Tally& tally, u32 salt) {
    return tally.best([&](int label, Weight weight) { return Option::of(label, (float)weight, salt); });
}

// For one warp. Return the least colour that no neighbour has.
DEVICE int free_colour(const Run& run, const Level& level, const int* colours, int node) {
    const Tally taken = survey(run, level, node, [&](int other) { return colours[other]; });
    int least = lane_index();
    while (taken.weight_of(least) != 0) least += WARP;
    taken.drain([](int, Weight) {});
    return -warp_max(-least);
}

// Colour greedily, highest degree first, and return the colour classes.
// A node is coloured as soon as all its neighbours that come before it have been.
DEVICE Slices colour_nodes(Run& run, const Level& level) {
    const u32 salt = run.new_salt();
    const auto rank = [&](int node) { return (u64)level.degree(node) << 32 | hash_of(salt, node); };
    int *colours = run.subcommunity, *n_awaited = run.choice, *ready = run.queue, *next = run.order;
    for (i64 node : run.team.share_by_warp(level.n_nodes)) {
        int count = 0;
        for (i64 arc : level.arcs((int)node)) count += rank(level.target[arc]) > rank((int)node);
        count = warp_sum(count);
        if (lane_index() != 0) continue;
        colours[node] = level.n_nodes;
        n_awaited[node] = count;
        append_if(count == 0, ready, &run.shared.counter, (int)node);
    }
    u32 n_colours = 0;
    while (const u32 n_ready = run.take_counter()) {
        allow_stop(n_ready);
        for (i64 index : run.team.share_by_warp(n_ready)) {
            const int node = ready[index];
            const int colour = free_colour(run, level, colours, node);
            if (lane_index() == 0) colours[node] = colour;
            n_colours = greater(n_colours, colour + 1u);
            for (i64 arc : level.arcs(node)) {
                const int other = level.target[arc];
                append_if(atomic_add(n_awaited + other, -1) == 1, next, &run.shared.counter, other);
            }
        }
        int* const done = ready;
        ready = next;
        next = done;
    }
    atomic_max(&run.shared.counter, n_colours);
    return sort_into_slices(run, level.n_nodes, run.take_counter(), [&](int node) { return colours[node]; });
}

// Cordasco and Gargano's semi-synchronous label propagation. Colour classes take turns, a node keeps its label
// if that is among the commonest, and other ties follow one random order of the labels. Every change adds to the
// weight of the edges whose ends agree, so the process must end.
DEVICE void propagate_labels(Run& run) {
    const Level level = job_graph(run);
    const Slices classes = colour_nodes(run, level);
    const u32 salt = run.new_salt();
    int* labels = run.job.labels;
    u32* is_stale = run.flags;
    fill(run.team, is_stale, level.n_nodes, 1u);
    number_in_order(run, run.job.labels, level.n_nodes);
    do {
        for (int colour = 0; colour < classes.count; ++colour) {
            for (i64 index : classes.by_warp(run.team, colour)) {
                look_ahead(
                    level, classes.nodes, index, level.n_nodes, [&](int node) { prefetch(is_stale + node); },
                    [&](int other) { prefetch(labels + other); }, [](int) {});
                const int node = classes.nodes[index];
                if (!is_stale[node]) continue;
                const Tally tally = survey(run, level, node, [&](int other) { return labels[other]; });
                const Weight own_weight = tally.weight_of(labels[node]);
                const Option best = commonest_label(tally, salt);
                if (lane_index() == 0) is_stale[node] = 0;
                if (!best.beats((float)own_weight)) continue;
                if (lane_index() == 0) {
                    labels[node] = best.label(salt);
                    atomic_or(&run.shared.counter, 1u);
                }
                for (i64 arc : level.arcs(node)) publish(is_stale + level.target[arc], 1u);
            }
            run.sync();
        }
    } while (run.take_counter());
    renumber(run, run.job.labels, level.n_nodes, level.n_nodes);
}

// Biemann's Chinese whispers: a fixed number of rounds in random order, with every tie broken at random.
DEVICE void whisper_labels(Run& run) {
    const Level level = job_graph(run);
    number_in_order(run, run.job.labels, level.n_nodes);
    for (int round = 0; round < run.job.n_rounds; ++round) {
        const Slices slices = deal(run, nullptr, level.n_nodes, new_shuffle(run, level.n_nodes));
        const u32 salt = run.new_salt();
        for (int slice = 0; slice < slices.count; ++slice) {
            for (i64 index : slices.by_warp(run.team, slice)) {
                const int node = slices.nodes[index];
                const u32 own_salt = hash_of(salt, node);
                const Option best = commonest_label(survey(run, level, node, [&](int other) { return run.job.labels[other]; }), own_salt);
                if (lane_index() == 0) run.choice[index] = best.beats(0) ? best.label(own_salt) : node;
            }
            run.sync();
            for (i64 index : slices.by_thread(run.team, slice)) run.job.labels[slices.nodes[index]] = run.choice[index];
            run.sync();
        }
    }
    renumber(run, run.job.labels, level.n_nodes, level.n_nodes);
}

// Xie, Szymanski and Liu's SLPA. In each round a node hears a random label from each neighbour's list, and adds the
// commonest to its own. The job's labels are those lists: [n_nodes, n_rounds + 1].
DEVICE void speak_and_listen(Run& run) {
    const Level level = job_graph(run);
    const auto list_of = [&](i64 node) { return run.job.labels + node * (run.job.n_rounds + 1); };
    for (i64 node : run.team.share(level.n_nodes)) list_of(node)[0] = (int)node;
    for (int round = 1; round <= run.job.n_rounds; ++round) {
        const Shuffle slice_of = new_shuffle(run, level.n_nodes);
        const Slices slices = deal(run, nullptr, level.n_nodes, slice_of);
        const u32 salt = run.new_salt();
        for (int slice = 0; slice < slices.count; ++slice) {
            for (i64 index : slices.by_warp(run.team, slice)) {
                const int node = slices.nodes[index];
                const u32 own_salt = hash_of(salt, node);
                const auto heard_from = [&](int other) {
                    // A neighbour in an earlier slice already has this round's label.
                    return list_of(other)[scale_hash(hash_of(own_salt, other), round + (slice_of(other) < slice))];
                };
                const Option best = commonest_label(survey(run, level, node, heard_from), own_salt);
                if (lane_index() == 0) list_of(node)[round] = best.beats(0) ? best.label(own_salt) : node;
            }
            run.sync();
        }
    }
}

KERNEL(label_propagation, DetectArgs) {
    run_jobs(args, [](Run& run) { propagate_labels(run); });
}

KERNEL(chinese_whispers, DetectArgs) {
    run_jobs(args, [](Run& run) { whisper_labels(run); });
}

KERNEL(slpa, DetectArgs) {
    run_jobs(args, [](Run& run) { speak_and_listen(run); });
}
