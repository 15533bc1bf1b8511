// The arithmetic of word2vec on nodes' vectors. Every function here is for one warp.
#pragma once
#include "../common/wide.cuh"

// Vectors are padded with zeros to a multiple of this many numbers.
constexpr int VECTOR_STEP = 128;
constexpr int FLOATS_PER_CACHE_LINE = 16;

// A stretch of a vector that is short enough to stay in registers.
template <int N_WIDE> struct Stretch {
    static constexpr int N_WIDES = N_WIDE;
    static constexpr int LENGTH = N_WIDE * N_PLACES;

    Wide<float> wides[N_WIDE];

    static DEVICE Stretch at(const float* first) {
        Stretch stretch;
        for (int wide = 0; wide < N_WIDE; ++wide) stretch.wides[wide] = load_wide(first + wide * N_PLACES);
        return stretch;
    }

    DEVICE void store(float* first) const {
        for (int wide = 0; wide < N_WIDE; ++wide) store_wide(first + wide * N_PLACES, wides[wide]);
    }

    DEVICE void add(const Stretch& other) {
        for (int wide = 0; wide < N_WIDE; ++wide) wides[wide] += other.wides[wide];
    }
};

// The length of a stretch affects no result except an inner product, so those always use a WholeStep.
using ShortStretch = Stretch<(N_WIDE_REGISTERS + 1) / 2>;
using WholeStep = Stretch<VECTOR_STEP / N_PLACES>;

// A vector for each node.
struct Matrix {
    float* first;
    int width;

    DEVICE float* row(int node) const { return first + (i64)node * width; }

    DEVICE void prefetch_row(int node) const {
        for (i64 line : lanes(0, VECTOR_STEP / FLOATS_PER_CACHE_LINE)) prefetch(row(node) + line * FLOATS_PER_CACHE_LINE);
    }
};

// Some nodes, which may repeat.
struct Nodes {
    const int* listed;
    int count;
};

DEVICE void write_mean(const Matrix& matrix, const Nodes& nodes, float* mean) {
    for (int first = 0; first < matrix.width; first += ShortStretch::LENGTH) {
        ShortStretch sum = ShortStretch::at(matrix.row(nodes.listed[0]) + first);
        for (int index = 1; index < nodes.count; ++index) sum.add(ShortStretch::at(matrix.row(nodes.listed[index]) + first));
        for (Wide<float>& wide : sum.wides) wide *= 1.0f / nodes.count;
        sum.store(mean + first);
    }
}

// For each node, write 32 terms that add up to the inner product of its row with `vector`.
DEVICE void write_product_terms(const Matrix& matrix, const Nodes& nodes, const float* vector, float* terms) {
    for (int first = 0; first < matrix.width; first += VECTOR_STEP) {
        const WholeStep left = WholeStep::at(vector + first);
        for (i64 index = 0; index < nodes.count; ++index) {
            const float* right = matrix.row(nodes.listed[index]) + first;
            Wide<float> sum = left.wides[0] * load_wide(right);
            for (int wide = 1; wide < WholeStep::N_WIDES; ++wide) {
                sum += left.wides[wide] * load_wide(right + wide * N_PLACES);
            }
            if (first > 0) sum += load_wide(terms + index * N_PLACES);
            store_wide(terms + index * N_PLACES, sum);
        }
    }
}

// One step of gradient descent. Each example's output vector moves along `input` by its step, and the input vectors
// of the sources move along each output vector by the same.
DEVICE void descend(const Matrix& inputs, const Nodes& sources, const float* input, const Matrix& outputs,
                    const Nodes& examples, const float* steps) {
    for (int first = 0; first < inputs.width; first += ShortStretch::LENGTH) {
        const ShortStretch from = ShortStretch::at(input + first);
        ShortStretch move = {};
        for (int index = 0; index < examples.count; ++index) {
            float* row = outputs.row(examples.listed[index]) + first;
            const float step = steps[index];
            for (int wide = 0; wide < ShortStretch::N_WIDES; ++wide) {
                const Wide<float> output = load_wide(row + wide * N_PLACES);
                store_wide(row + wide * N_PLACES, output + from.wides[wide] * step);
                move.wides[wide] += output * step;
            }
        }
        for (int index = 0; index < sources.count; ++index) {
            float* row = inputs.row(sources.listed[index]) + first;
            ShortStretch source = ShortStretch::at(row);
            source.add(move);
            source.store(row);
        }
    }
}

// As in the word2vec program, a prediction whose logit is beyond this is taken as certain.
constexpr float LOGIT_LIMIT = 6;

// 1 / (1 + exp(-x)) is (1 + tanh(x / 2)) / 2.
// This Pade approximant of it is right to 1e-5, and rounds alike everywhere.
DEVICE Wide<float> logistic(Wide<float> x) {
    const Wide<float> square = x * x;
    const Wide<float> odd = x * (166320.0f + square * (5040.0f + square * 21.0f));
    const Wide<float> even = 665280.0f + square * (75600.0f + square * (840.0f + square));
    const Wide<float> certain = if_less(x, everywhere(0.0f), everywhere(0.0f), everywhere(1.0f));
    return if_less(square, everywhere(LOGIT_LIMIT * LOGIT_LIMIT), 0.5f + odd / even, certain);
}
