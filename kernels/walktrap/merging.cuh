// Merging the two linked communities whose profiles are nearest, again and again (Pons and Latapy).
//
// A merger costs what it adds to the squared distances of the nodes' profiles from their communities'. After each
// merger, the costs of merging the new community are estimated from the old costs. A cost is computed exactly only when
// it seems to be the least. The estimates decide which merger comes next,
// so they are the same as in the authors' program.
//
// Nodes are the first communities, and each merger makes the next. `Profiles` gives:
//     product(one, other)       the dot product of two communities' profiles, of which `one` is the newer
//     join(one, other, merged)  makes the profile of the community that two form, and returns its product with itself
#pragma once
#include "../common/team.cuh"
#include "containers.cuh"

// Two communities with edges between them.
struct Pair {
    double cost;
    double weight;  // of the edges
    int older;
    int newer;  // NONE once the pair is gone
    int is_exact;
};

// When two communities merge, this records the pair that the first of them had with some third community.
struct Sighting {
    int merged;  // the community that they made
    int place;   // in that community's list
    double cost;
    int is_exact;
};

struct MergeSpace {
    const MergeSpace* all;
    i64 row;
    SIZE(community_room);
    SIZE(edge_room);
    SIZE(list_room);
    ARRAY(Pair, pairs, edge_room);
    ARRAY(Ranked, listed, list_room);  // each community's pairs: with the next two, a Lists<Ranked>
    ARRAY(i64, first_listed, community_room);
    ARRAY(int, n_listed, community_room);
    ARRAY(int, heap_size, community_room);  // A list begins with a heap of the pairs in which its community is the newer.
    ARRAY(Ranked, queue, community_room);   // the communities, by the last known top of their heaps
    ARRAY(Sighting, sightings, community_room);
    ARRAY(int, size, community_room);  // 0 once the community has merged
    ARRAY(double, square, community_room);  // of the profile
    ARRAY(double, volume, community_room);
};

struct MergeJob {
    MergeSpace space;
    int n_nodes;
    int n_edges;
    const int* ends;       // [n_edges, 2], the lower node first
    const double* weight;  // [n_edges]
    int* n_mergers;        // [1], written, as are the next three
    int* merged;           // [n_nodes, 2]: the two communities of each merger
    double* cost;          // [n_nodes]
    double* gain;          // [n_nodes]: in modularity, times twice the square of the total weight
};

template <class Profiles> struct Merging {
    const MergeJob& job;
    const MergeSpace& space;
    Profiles& profiles;
    Lists<Ranked> lists;
    Heap queue;
    double total_volume = 0;

    DEVICE Heap heap_of(int community) const { return {lists[community], space.heap_size[community]}; }

    DEVICE void work_out(Pair& pair) {
        const double squared_distance = space.square[pair.newer] + space.square[pair.older] - 2 * profiles.product(pair.newer, pair.older);
        const double one = space.size[pair.newer];
        const double other = space.size[pair.older];
        pair.cost = squared_distance * one * other / (one + other);
        pair.is_exact = true;
    }

    // Put a community's list in order, and queue it.
    DEVICE void enter(int community) {
        space.heap_size[community] = space.n_listed[community];
        space.sightings[community].merged = NONE;
        const Heap heap = heap_of(community);
        heap.put_in_order();
        if (heap.size > 0) queue.push({heap.top().key, community});
    }

    // Make a pair of each edge, and list it at both ends.
    DEVICE void list_edges() {
        int* const n_pairs = space.heap_size;
        for (int node = 0; node < job.n_nodes; ++node) {
            n_pairs[node] = 0;
            space.volume[node] = 0;
        }
        for (i64 end = 0; end < 2 * (i64)job.n_edges; ++end) {
            ++n_pairs[job.ends[end]];
            space.volume[job.ends[end]] += job.weight[end / 2];
            total_volume += job.weight[end / 2];
        }
        for (int node = 0; node < job.n_nodes; ++node) lists.close(n_pairs[node]);
        for (int edge = 0; edge < job.n_edges; ++edge) {
            const int* const ends = job.ends + 2 * (i64)edge;
            space.pairs[edge] = {0, job.weight[edge], ends[0], ends[1], false};
            for (int end = 0; end < 2; ++end) lists[ends[end]][--n_pairs[ends[end]]].item = edge;
        }
    }

    DEVICE void start() {
        list_edges();
        for (int node = 0; node < job.n_nodes; ++node) {
            for (int place = 0; place < lists.length[node]; ++place) {
                Ranked& entry = lists[node][place];
                Pair& pair = space.pairs[entry.item];
                if (pair.newer == node) work_out(pair);
                entry.key = pair.cost;
            }
            enter(node);
        }
    }

    // Pass the pairs of two communities to the one that they make.
    DEVICE void pass_pairs_on(const Pair& merger, int merged) {
        const int sides[2] = {merger.older, merger.newer};
        const double sizes[2] = {(double)space.size[sides[0]], (double)space.size[sides[1]]};
        Ranked* const list = lists.open(lesser<i64>((i64)lists.length[sides[0]] + lists.length[sides[1]], job.n_nodes));
        int length = 0;
        for (int side = 0; side < 2; ++side) {
            const Ranked* const old = lists[sides[side]];
            for (int place = 0; place < lists.length[sides[side]]; ++place) {
                Pair& pair = space.pairs[old[place].item];
                if (pair.newer == NONE) continue;
                const int third = pair.older + pair.newer - sides[side];
                const double third_size = space.size[third];
                const double all = sizes[0] + sizes[1] + third_size;
                Sighting& seen = space.sightings[third];
                if (seen.merged == merged) {
                    // With both old costs, Lance and Williams's formula gives the new one.
                    Pair& kept = space.pairs[list[seen.place].item];
                    kept.cost = ((sizes[0] + third_size) * seen.cost + (sizes[1] + third_size) * pair.cost - third_size * merger.cost) / all;
                    kept.is_exact = seen.is_exact & pair.is_exact;
                    kept.weight += pair.weight;
                    list[seen.place].key = kept.cost;
                    pair.newer = NONE;
                } else {
                    seen = {merged, length, pair.cost, pair.is_exact};
                    const double estimate = ((sizes[side] + third_size) * pair.cost + sizes[1 - side] * merger.cost) / all;
                    pair = Pair{estimate, pair.weight, third, merged, false};
                    list[length++] = Ranked{estimate, old[place].item};
                }
            }
            lists.drop(sides[side]);
        }
        lists.close(length);
        allow_stop(length);
    }

    DEVICE void merge(Pair& pair) {
        const Pair merger = pair;
        pair.newer = NONE;
        const int merged = lists.count;
        const i64 index = merged - job.n_nodes;
        job.merged[2 * index] = merger.older;
        job.merged[2 * index + 1] = merger.newer;
        job.cost[index] = merger.cost;
        job.gain[index] = total_volume * merger.weight - space.volume[merger.older] * space.volume[merger.newer];

        pass_pairs_on(merger, merged);
        space.size[merged] = space.size[merger.older] + space.size[merger.newer];
        space.volume[merged] = space.volume[merger.older] + space.volume[merger.newer];
        space.square[merged] = profiles.join(merger.newer, merger.older, merged);
        space.size[merger.older] = 0;
        space.size[merger.newer] = 0;
        space.heap_size[merger.older] = 0;
        space.heap_size[merger.newer] = 0;
        enter(merged);
    }

    // Take one step with the community that seems to have the cheapest merger.
    DEVICE void advance() {
        const int community = queue.top().item;
        const Heap heap = heap_of(community);
        while (heap.size > 0 && space.pairs[heap.top().item].newer != community) heap.pop();
        if (heap.size == 0) return queue.pop();
        if (heap.top().key != queue.top().key) return queue.change_top(heap.top().key);
        Pair& pair = space.pairs[heap.top().item];
        if (pair.is_exact) return merge(pair);
        work_out(pair);
        heap.change_top(pair.cost);
        queue.change_top(heap.top().key);
    }
};

// The space must hold each node's size, which is 1, and its square.
template <class Profiles> DEVICE void merge_all(const MergeJob& job, Profiles& profiles) {
    const MergeSpace& space = job.space;
    int n_queued = 0;
    Merging<Profiles> merging = {job, space, profiles, {space.listed, space.list_room, space.first_listed, space.n_listed}, {space.queue, n_queued}};
    merging.start();
    while (n_queued > 0) merging.advance();
    *job.n_mergers = merging.lists.count - job.n_nodes;
}
