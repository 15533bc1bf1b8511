// word2vec with negative sampling (Mikolov and others, 2013): passes of gradient descent over the walks.
//
// Four walks are read side by side. Their nodes at one position are a batch, whose predictions share one draw of
// negative examples (after Ji, Satish, Li and Dubey, 2016). Most of the work is then products with a small matrix that
// stays in the cache. Neighbours in one walk must not share: they would all push an example the same way, which adds
// enough noise to blur the communities.
#pragma once
#include "../common/hashing.cuh"
#include "vectors.cuh"

constexpr int BATCH = 4;
constexpr int NEGATIVES_PER_PREDICTION = 5;
// Skip-gram makes several predictions from each input vector. Each prediction uses all of the batch's negative
// examples, weighted so that they add up to five. With fewer examples than this, their noise shows in the communities.
constexpr int SKIP_GRAM_NEGATIVES = 24;
// That many negatives suit a window of this reach.
// A wider window is learnt in several batches, each with its own negatives.
constexpr int WINDOW_PER_BATCH = 10;
constexpr float FIRST_RATE = 0.025f;
constexpr float LAST_RATE = 0.0001f;

// Below, `room` is the number of examples that a batch has room for: BATCH * (2 * WINDOW_PER_BATCH + 32) + 32.
struct Training {
    i64 seed;
    i64 n_walks;
    int length;
    int window;
    int n_epochs;
    int skip_gram;        // Predict a node from each of its context in turn, not from their mean.
    int width;            // of a vector, with its padding
    int n_nodes;
    const int* walks;     // [n_walks, length]
    const u32* keep;      // [n_nodes]: a uniformly drawn negative example is kept with this chance in 2^32
    const int* alias;     // [n_nodes]: the node that replaces it otherwise
    const float* retain;  // [n_nodes]: the chance that a visit to the node is trained on
    float* inputs;        // [n_nodes, width], small and random. The embedding is left here.
    float* outputs;       // [n_nodes, width], zeroed by the caller, like all the scratch arrays below
    int* thinned;         // [BATCH, length]: the visits of each walk that are trained on
    int* reach;           // [length]: how far the window at each position extends
    int* context;         // [BATCH + 1, 2 * window + 1]: the nodes of each walk's context, and last their positions
    int* negatives;       // [2, 32]: this batch's and the next's
    float* means;         // [BATCH, width]
    int* examples;        // [room]: the nodes whose output vectors are multiplied with each input vector
    float* steps;         // [room]: first each example's weight, below 0 for a negative one, and then its step
    float* terms;         // [room, 32]: of each example's logit
};

// What one walk has to learn at one position.
struct Lesson {
    Nodes sources;       // the nodes whose mean input vector predicts
    const float* input;  // that mean
    Nodes examples;
    float* steps;
};

// Places in the walks, in rising order.
struct Positions {
    const int* listed;
    int count;

    DEVICE Positions below(int stop) const {
        int n_below = count;
        while (n_below > 0 && listed[n_below - 1] >= stop) --n_below;
        return {listed, n_below};
    }
};

// The state of one job. Every function is for one warp.
struct Trainer : Training {
    Matrix input_rows = {inputs, width};
    Matrix output_rows = {outputs, width};
    int n_negatives = skip_gram ? SKIP_GRAM_NEGATIVES : NEGATIVES_PER_PREDICTION;
    u32 salt = scramble(salt_of(seed));
    i64 n_batches = 0;
    float rate = FIRST_RATE;

    DEVICE int* negatives_of(i64 batch) const { return negatives + batch % 2 * N_PLACES; }
    DEVICE int* context_of(int walk) const { return context + walk * (2 * window + 1); }
};

// Draw the negative examples of a batch.
DEVICE void draw_negatives(const Trainer& job, i64 batch) {
    const u32 salt = hash_of(job.salt, (u32)batch);
    for (i64 index : lanes(0, job.n_negatives)) {
        const u64 draw = (u64)hash_of(salt, (u32)index) * job.n_nodes;
        const int drawn = draw >> 32;
        const int choices[] = {job.alias[drawn], drawn};
        job.negatives_of(batch)[index] = choices[(u32)draw < job.keep[drawn]];
    }
    sync_warp();
}

// Drop visits to frequent nodes at random, and return how many are left.
DEVICE int thin(const Trainer& job, const int* walk, int* thinned, u32 salt) {
    int length = 0;
    for (int step = 0; step < job.length && lane_index() == 0; ++step) {
        thinned[length] = walk[step];
        length += (hash_of(salt, step) >> 8) * 0x1p-24f < job.retain[walk[step]];
    }
    sync_warp();
    return from_lane(length, 0);
}

// List the positions in the window around this one, or for skip-gram those whose windows hold it.
DEVICE Positions list_context(const Trainer& job, int position) {
    int* positions = job.context_of(BATCH);
    int count = 0;
    const int last = lesser(position + job.window, job.length - 1);
    for (int other = greater(position - job.window, 0); other <= last && lane_index() == 0; ++other) {
        positions[count] = other;
        const int distance = greater(other - position, position - other);
        count += (distance > 0) & (distance <= job.reach[job.skip_gram ? other : position]);
    }
    sync_warp();
    return {positions, from_lane(count, 0)};
}

// Write a lesson's examples and their weights: first the negative ones, and then the nodes that it predicts.
DEVICE void list_examples(const Trainer& job, const Nodes& predicted, int* examples, float* weights) {
    const Wide<int> negatives = load_wide(job.negatives_of(job.n_batches));
    // A node is no negative example for a prediction of itself.
    Wide<float> n_uses = everywhere(0.0f);
    for (int index = 0; index < predicted.count; ++index) {
        n_uses = if_equal(negatives, everywhere(predicted.listed[index]), n_uses, n_uses + 1.0f);
    }
    store_wide(examples, negatives);
    store_wide(weights, n_uses * (-job.rate * NEGATIVES_PER_PREDICTION / job.n_negatives));
    sync_warp();
    for (i64 index : lanes(0, predicted.count)) {
        examples[job.n_negatives + index] = predicted.listed[index];
        weights[job.n_negatives + index] = job.rate;
    }
    sync_warp();
}

// Work out what a walk has to learn at a position, and the terms of its logits.
DEVICE Lesson prepare_lesson(const Trainer& job, int walk, int position, const Positions& around, i64 first_example) {
    const int* nodes = job.thinned + walk * job.length;
    int* listed = job.context_of(walk);
    for (i64 index : lanes(0, around.count)) listed[index] = nodes[around.listed[index]];
    sync_warp();
    const Nodes context = {listed, around.count};
    const Nodes own = {nodes + position, 1};
    const Nodes sources = job.skip_gram ? own : context;
    const Nodes predicted = job.skip_gram ? context : own;
    float* mean = job.means + walk * job.width;
    write_mean(job.input_rows, sources, mean);
    const Nodes examples = {job.examples + first_example, job.n_negatives + predicted.count};
    list_examples(job, predicted, job.examples + first_example, job.steps + first_example);
    write_product_terms(job.output_rows, examples, mean, job.terms + first_example * N_PLACES);
    return {sources, mean, examples, job.steps + first_example};
}

// Turn each example's weight into its step: the weight times the error of the prediction.
DEVICE void write_steps(const Trainer& job, i64 n_examples) {
    const Wide<float> zero = everywhere(0.0f);
    sync_warp();
    for (i64 first = 0; first < n_examples; first += N_PLACES) {
        const Wide<float> chances = logistic(sum_each_row(job.terms + first * N_PLACES));
        const Wide<float> weights = load_wide(job.steps + first);
        store_wide(job.steps + first, weights * if_less(zero, weights, 1.0f - chances, chances));
    }
    sync_warp();
}

// Prefetch this walk's share of the vectors that the next batch will need and this one has not used.
DEVICE void look_ahead(const Trainer& job, int walk, int position) {
    const int* nodes = job.thinned + walk * job.length;
    const int next = nodes[lesser(position + 1, job.length - 1)];
    const int entering = nodes[lesser(position + job.window + 1, job.length - 1)];
    job.input_rows.prefetch_row(job.skip_gram ? next : entering);
    job.output_rows.prefetch_row(job.skip_gram ? entering : next);
    for (int index = walk; index < job.n_negatives; index += BATCH) {
        job.output_rows.prefetch_row(job.negatives_of(job.n_batches + 1)[index]);
    }
}

DEVICE void learn_batch(const Trainer& job, const int* lengths, int position, const Positions& context) {
    draw_negatives(job, job.n_batches + 1);
    Lesson lessons[BATCH];
    int n_lessons = 0;
    i64 n_examples = 0;
    for (int walk = 0; walk < BATCH; ++walk) {
        const Positions around = context.below(lengths[walk]);
        if (position >= lengths[walk] || around.count == 0) continue;
        lessons[n_lessons] = prepare_lesson(job, walk, position, around, n_examples);
        n_examples += lessons[n_lessons++].examples.count;
        look_ahead(job, walk, position);
    }
    write_steps(job, n_examples);
    for (int index = 0; index < n_lessons; ++index) {
        const Lesson& lesson = lessons[index];
        descend(job.input_rows, lesson.sources, lesson.input, job.output_rows, lesson.examples, lesson.steps);
    }
    sync_warp();
}

DEVICE void learn_position(Trainer& job, const int* lengths, int position) {
    const Positions context = list_context(job, position);
    const int n_shares = job.skip_gram ? (lesser(job.window, job.length) + WINDOW_PER_BATCH - 1) / WINDOW_PER_BATCH : 1;
    const int n_at_once = (context.count + n_shares - 1) / n_shares;
    allow_stop(BATCH * job.window);
    for (int first = 0; first < context.count; first += n_at_once) {
        learn_batch(job, lengths, position, {context.listed + first, lesser(n_at_once, context.count - first)});
        ++job.n_batches;
    }
}

DEVICE void train(const Training& training) {
    Trainer job = {training};
    draw_negatives(job, 0);
    const i64 n_turns = job.n_epochs * job.n_walks;
    for (i64 turn = 0; turn < n_turns; turn += BATCH) {
        allow_stop(job.length);
        job.rate = FIRST_RATE + (LAST_RATE - FIRST_RATE) * ((float)turn / n_turns);
        job.salt = hash_of(~job.salt, (u32)turn);
        const u32 salt = scramble(job.salt + 1);
        // A window of random reach gives nearer nodes more weight.
        for (i64 position : lanes(0, job.length)) job.reach[position] = 1 + scale_hash(hash_of(salt, (u32)position), job.window);
        int lengths[BATCH] = {};
        int longest = 0;
        for (int walk = 0; walk < BATCH && turn + walk < n_turns; ++walk) {
            const int* visits = job.walks + (turn + walk) % job.n_walks * job.length;
            lengths[walk] = thin(job, visits, job.thinned + walk * job.length, hash_of(~salt, walk));
            longest = greater(longest, lengths[walk]);
        }
        for (int position = 0; position < longest; ++position) learn_position(job, lengths, position);
    }
}
