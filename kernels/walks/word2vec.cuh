// word2vec with negative sampling (Mikolov and others, 2013): passes of gradient descent over the walks.
#pragma once
#include "../common/hashing.cuh"
#include "chunk.cuh"

constexpr int N_NEGATIVES = 5;
// The logistic function is tabled from -LOGIT_LIMIT to LOGIT_LIMIT. The two end entries serve all beyond.
constexpr int N_LOGITS = 1024;
constexpr int LOGIT_LIMIT = 6;
constexpr float FIRST_RATE = 0.025f, LAST_RATE = 0.0001f;

struct Training {
    i64 seed;
    i64 n_walks;
    int length;
    int window;
    int n_epochs;
    int skip_gram;          // Predict a node from each of its context in turn, not from their mean.
    int n_chunks;           // Vectors are padded with zeros to whole chunks, and start on a chunk's boundary.
    int n_nodes;
    const int* walks;       // [n_walks, length]
    const u32* keep;        // [n_nodes]: a negative example is any node, kept with this chance in 2^32,
    const int* alias;       // [n_nodes]: and else exchanged for this one
    const float* retain;    // [n_nodes]: the chance that a visit to the node is trained on
    int* thinned;           // [length]: scratch for the visits of a walk that are
    const float* logistic;  // [N_LOGITS]
    float* inputs;          // [n_nodes] vectors, small and random. The embedding is left here.
    float* outputs;         // [n_nodes] vectors, zeroed by the caller
    float* scratch;         // [2] vectors
};

// The true node first, then the negative examples.
struct Examples {
    int node[1 + N_NEGATIVES];
};

DEVICE Vector row_of(const Training& job, float* matrix, int node) {
    return {(Chunk*)(matrix + (i64)node * job.n_chunks * CHUNK)};
}

DEVICE void prefetch_row(const Training& job, float* matrix, int node) {
    const Vector row = row_of(job, matrix, node);
    for (int part = 0; part < job.n_chunks; part += 2) prefetch(&row[part]);
}

DEVICE float logistic_of(const Training& job, float logit) {
    const float place = (logit + LOGIT_LIMIT) * (N_LOGITS / (2.0f * LOGIT_LIMIT));
    return job.logistic[place > 0 ? (int)lesser(place, N_LOGITS - 1.0f) : 0];
}

// Move the examples' output vectors, and add to `moved` the move that `input` should make. The two may be one.
DEVICE void descend(const Training& job, Vector input, const Examples& examples, float rate, Vector moved) {
    Vector rows[1 + N_NEGATIVES];
    for (int index = 0; index <= N_NEGATIVES; ++index) rows[index] = row_of(job, job.outputs, examples.node[index]);
    // Groups share out the examples for the products, whose chunks must add up in order, and then the chunks.
    constexpr int N_OWN = N_NEGATIVES / N_GROUPS + 1;
    Chunk products[N_OWN] = {};
    sync_warp();
    for (int part = 0; part < job.n_chunks; ++part) {
        for (int own = 0; own < N_OWN; ++own) {
            products[own] += input[part] * rows[lesser(own * N_GROUPS + group_index(), N_NEGATIVES)][part];
        }
    }
    sync_warp();
    float logits[N_OWN], steps[1 + N_NEGATIVES];
    for (int own = 0; own < N_OWN; ++own) logits[own] = sum_of(products[own]);
    for (int index = 0; index <= N_NEGATIVES; ++index) {
        const float logit = from_lane(logits[index / N_GROUPS], index % N_GROUPS * LANES_PER_CHUNK);
        const float error = (index == 0) - logistic_of(job, logit);
        steps[index] = index > 0 && examples.node[index] == examples.node[0] ? 0 : rate * error;
    }
    for (i64 part : own_parts(job.n_chunks)) {
        const Chunk from = input[part];
        Chunk move = {};
        for (int index = 0; index <= N_NEGATIVES; ++index) {
            move += rows[index][part] * steps[index];
            rows[index][part] += from * steps[index];
        }
        moved[part] += move;
    }
}

// Hands out negative examples, drawing each set a turn early so that its vectors are in the cache when wanted.
struct Sampler {
    u32 salt;
    u32 n_drawn;
    Examples coming;

    DEVICE Examples examples_for(const Training& job, int node) {
        Examples examples = coming;
        examples.node[0] = node;
        for (int index = 1; index <= N_NEGATIVES; ++index) {
            const u64 draw = (u64)hash_of(salt, n_drawn++) * job.n_nodes;
            const int drawn = draw >> 32, choices[] = {job.alias[drawn], drawn};
            coming.node[index] = choices[(u32)draw < job.keep[drawn]];
            prefetch_row(job, job.outputs, coming.node[index]);
        }
        return examples;
    }
};

// A node of a walk, and the stretch of the walk around it, whose other nodes are its context.
struct Window {
    const int* first;
    const int* centre;
    const int* last;
};

DEVICE void learn_from_each(const Training& job, Window window, float rate, Sampler& sampler) {
    for (const int* node = window.first; node <= window.last; ++node) {
        const Vector input = row_of(job, job.inputs, *node);
        if (node != window.centre) descend(job, input, sampler.examples_for(job, *window.centre), rate, input);
    }
}

DEVICE void learn_from_mean(const Training& job, Window window, float rate, Sampler& sampler) {
    const Vector mean = row_of(job, job.scratch, 0), move = row_of(job, job.scratch, 1);
    for (i64 part : own_parts(job.n_chunks)) mean[part] = move[part] = Chunk{};
    for (const int* node = window.first; node <= window.last; ++node) {
        if (node == window.centre) continue;
        const Vector input = row_of(job, job.inputs, *node);
        for (i64 part : own_parts(job.n_chunks)) mean[part] += input[part];
    }
    for (i64 part : own_parts(job.n_chunks)) mean[part] *= 1.0f / (window.last - window.first);
    descend(job, mean, sampler.examples_for(job, *window.centre), rate, move);
    for (const int* node = window.first; node <= window.last; ++node) {
        if (node == window.centre) continue;
        const Vector input = row_of(job, job.inputs, *node);
        for (i64 part : own_parts(job.n_chunks)) input[part] += move[part];
    }
}

// Drop visits to frequent nodes at random, and return how many are left.
DEVICE int thin(const Training& job, const int* walk, u32 salt) {
    int length = 0;
    sync_warp();
    for (int step = 0; step < job.length && lane_index() == 0; ++step) {
        job.thinned[length] = walk[step];
        length += (hash_of(salt, step) >> 8) * 0x1p-24f < job.retain[walk[step]];
    }
    sync_warp();
    return from_lane(length, 0);
}

WIDEST_VECTORS void train(const Training job) {
    Sampler sampler = {scramble(salt_of(job.seed)), 0, {}};
    sampler.examples_for(job, 0);
    const i64 n_turns = job.n_epochs * job.n_walks;
    for (i64 turn = 0; turn < n_turns; ++turn) {
        const float rate = FIRST_RATE + (LAST_RATE - FIRST_RATE) * ((float)turn / n_turns);
        sampler.salt = hash_of(sampler.salt, (u32)turn);
        allow_stop((i64)job.length * job.window);
        const int* nodes = job.thinned;
        const int length = thin(job, job.walks + turn % job.n_walks * job.length, scramble(sampler.salt));
        for (int centre = 0; centre < length && length > 1; ++centre) {
            prefetch_row(job, job.outputs, nodes[lesser(centre + 1, length - 1)]);
            prefetch_row(job, job.inputs, nodes[lesser(centre + job.window + 1, length - 1)]);
            // A window of random reach gives nearer nodes more weight.
            const int reach = 1 + scale_hash(hash_of(~sampler.salt, centre), job.window);
            const int first = greater(centre - reach, 0), last = lesser(centre + reach, length - 1);
            const Window window = {nodes + first, nodes + centre, nodes + last};
            if (job.skip_gram) learn_from_each(job, window, rate, sampler);
            else learn_from_mean(job, window, rate, sampler);
        }
    }
}
