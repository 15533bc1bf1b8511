// Arithmetic on 32 numbers at once, which gives the same bits on every device and processor.
//
// A Wide<T> has 32 places. On a GPU each lane of a warp holds one place, so a whole warp must run any code that uses
// one. The host holds all of them in as many vector registers as that takes. A program whose .cu file includes this is
// built once for each width of register, and the widest build that the processor can run is the one that is loaded.
#pragma once
#include "team.cuh"

constexpr int N_PLACES = 32;

#ifdef __CUDACC__

static_assert(WARP == N_PLACES, "Define LANES as 32 before including any header.");

template <class T> using Wide = T;

// How many Wide<float> a loop can keep in registers, with some to spare. No result may depend on this.
[[maybe_unused]] constexpr int N_WIDE_REGISTERS = 8;

template <class T> DEVICE Wide<T> load_wide(const T* first) { return first[lane_index()]; }
template <class T> DEVICE void store_wide(T* first, Wide<T> values) { first[lane_index()] = values; }
template <class T> DEVICE Wide<T> everywhere(T value) { return value; }
DEVICE Wide<int> place_numbers() { return lane_index(); }
template <class T> DEVICE T value_at(Wide<T> values, int place) { return from_lane(values, place); }

template <class T, class U> DEVICE Wide<U> if_less(Wide<T> a, Wide<T> b, Wide<U> yes, Wide<U> no) { return a < b ? yes : no; }
template <class T, class U> DEVICE Wide<U> if_equal(Wide<T> a, Wide<T> b, Wide<U> yes, Wide<U> no) { return a == b ? yes : no; }
DEVICE Wide<float> if_bit(u32 bits, Wide<float> yes, Wide<float> no) { return bits >> lane_index() & 1 ? yes : no; }

template <class To, class From> DEVICE Wide<To> converted(Wide<From> values) { return (To)values; }

template <class T, class Combine> DEVICE T reduce_places(Wide<T> values, Combine combine) {
    return warp_reduce(values, combine);
}

// Return, in each place, the sum_of that row of a matrix of 32 by 32.
DEVICE Wide<float> sum_each_row(const float* rows) {
    float sums[N_PLACES];
    for (int place = 0; place < N_PLACES; ++place) sums[place] = rows[lane_index() * N_PLACES + place];
    for (int half = N_PLACES / 2; half > 0; half /= 2) {
        for (int place = 0; place < half; ++place) sums[place] += sums[place + half];
    }
    return sums[0];
}

#else

#include <utility>

#if defined(__AVX512F__)
constexpr int REGISTER_BYTES = 64;
[[maybe_unused]] constexpr int N_WIDE_REGISTERS = 8;
#elif defined(__AVX2__)
constexpr int REGISTER_BYTES = 32;
[[maybe_unused]] constexpr int N_WIDE_REGISTERS = 2;
#else
constexpr int REGISTER_BYTES = 16;
[[maybe_unused]] constexpr int N_WIDE_REGISTERS = 1;
#endif

// Python calls this in the plain build to learn which wider build it may load.
// The tests here match the compiler's options in CMakeLists.txt.
extern "C" __attribute__((visibility("default"))) int widest_register_bits() {
#ifdef __x86_64__
    const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                            __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    if (has_avx512) return 512;
    if (__builtin_cpu_supports("avx2")) return 256;
#endif
    return 128;
}

// Explicit vector types, because compilers do not reliably vectorise plain loops.
template <class T, int BYTES> struct Register {
    typedef T Type __attribute__((vector_size(BYTES)));
    typedef T InMemory __attribute__((vector_size(BYTES), aligned(sizeof(T))));
};

template <class T> struct Wide {
    static constexpr int PER_PIECE = REGISTER_BYTES / sizeof(T);
    static constexpr int N_PIECES = N_PLACES / PER_PIECE;
    using Number = T;
    using Piece = typename Register<T, REGISTER_BYTES>::Type;

    Piece pieces[N_PIECES];
};

#define EACH_PIECE(T) _Pragma("GCC unroll 16") for (int piece = 0; piece < Wide<T>::N_PIECES; ++piece)
// The body of a function that returns a Wide<T> with this value in each piece.
#define RETURN_PIECES(T, value)                  \
    Wide<T> result;                              \
    EACH_PIECE(T) result.pieces[piece] = value; \
    return result

template <class T> DEVICE Wide<T> load_wide(const T* first) {
    RETURN_PIECES(T, ((const typename Register<T, REGISTER_BYTES>::InMemory*)first)[piece]);
}

template <class T> DEVICE void store_wide(T* first, const Wide<T>& values) {
    EACH_PIECE(T) ((typename Register<T, REGISTER_BYTES>::InMemory*)first)[piece] = values.pieces[piece];
}

// Broadcast by subtracting a zero vector, which the compiler can drop. It could not drop an addition, which changes -0.
template <class T> DEVICE Wide<T> everywhere(T value) { RETURN_PIECES(T, value - typename Wide<T>::Piece{}); }

DEVICE Wide<int> place_numbers() {
    static constexpr int NUMBERS[N_PLACES] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                              16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    return load_wide(NUMBERS);
}

template <class T> DEVICE T value_at(const Wide<T>& values, int place) {
    T all[N_PLACES];
    store_wide(all, values);
    return all[place];
}

#define WIDE_OPERATOR(op)                                                                           \
    template <class T> DEVICE Wide<T> operator op(const Wide<T>& a, const Wide<T>& b) {             \
        RETURN_PIECES(T, a.pieces[piece] op b.pieces[piece]);                                       \
    }                                                                                               \
    template <class T> DEVICE Wide<T> operator op(const Wide<T>& a, typename Wide<T>::Number b) {   \
        RETURN_PIECES(T, a.pieces[piece] op b);                                                     \
    }                                                                                               \
    template <class T> DEVICE Wide<T> operator op(typename Wide<T>::Number a, const Wide<T>& b) {   \
        RETURN_PIECES(T, a op b.pieces[piece]);                                                     \
    }                                                                                               \
    template <class T, class Other> DEVICE void operator op##=(Wide<T>& a, const Other& b) { a = a op b; }
WIDE_OPERATOR(+)
WIDE_OPERATOR(-)
WIDE_OPERATOR(*)
WIDE_OPERATOR(/)
WIDE_OPERATOR(^)
WIDE_OPERATOR(&)
WIDE_OPERATOR(<<)
WIDE_OPERATOR(>>)

// In each place, `yes` if the comparison holds there, and else `no`. T and U have the same size.
template <class T, class U> DEVICE Wide<U> if_less(const Wide<T>& a, const Wide<T>& b, const Wide<U>& yes, const Wide<U>& no) {
    RETURN_PIECES(U, a.pieces[piece] < b.pieces[piece] ? yes.pieces[piece] : no.pieces[piece]);
}
template <class T, class U> DEVICE Wide<U> if_equal(const Wide<T>& a, const Wide<T>& b, const Wide<U>& yes, const Wide<U>& no) {
    RETURN_PIECES(U, a.pieces[piece] == b.pieces[piece] ? yes.pieces[piece] : no.pieces[piece]);
}
// In each place, `yes` if that place's bit of `bits` is set, and else `no`.
DEVICE Wide<float> if_bit(u32 bits, const Wide<float>& yes, const Wide<float>& no) {
    const Wide<int> own_bits = everywhere(1) << place_numbers();
    return if_equal(own_bits & (int)bits, everywhere(0), no, yes);
}

template <class T> DEVICE Wide<T> lesser(Wide<T> a, Wide<T> b) { RETURN_PIECES(T, lesser(a.pieces[piece], b.pieces[piece])); }
template <class T> DEVICE Wide<T> greater(Wide<T> a, Wide<T> b) { RETURN_PIECES(T, greater(a.pieces[piece], b.pieces[piece])); }

// Convert each place as a cast would. The two types must have the same size.
template <class To, class From> DEVICE Wide<To> converted(const Wide<From>& values) {
    RETURN_PIECES(To, __builtin_convertvector(values.pieces[piece], typename Wide<To>::Piece));
}

DEVICE Wide<int> bits_of(const Wide<float>& values) { RETURN_PIECES(int, (Wide<int>::Piece)values.pieces[piece]); }

template <class T, int BYTES, class Combine> DEVICE T reduce_register(typename Register<T, BYTES>::Type values, Combine combine) {
    if constexpr (BYTES == 2 * sizeof(T)) {
        return combine(values[0], values[1]);
    } else {
        typename Register<T, BYTES / 2>::Type halves[2];
        __builtin_memcpy(halves, &values, BYTES);
        return reduce_register<T, BYTES / 2>(combine(halves[0], halves[1]), combine);
    }
}

template <class T, class Combine> DEVICE typename Wide<T>::Piece fold_pieces(Wide<T> values, Combine combine) {
#pragma GCC unroll 4
    for (int half = Wide<T>::N_PIECES / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
        for (int piece = 0; piece < half; ++piece) {
            values.pieces[piece] = combine(values.pieces[piece], values.pieces[piece + half]);
        }
    }
    return values.pieces[0];
}

// Combine the first half of the places with the second, and so on down to one. A GPU's warp uses the same order.
template <class T, class Combine> DEVICE T reduce_places(const Wide<T>& values, Combine combine) {
    return reduce_register<T, REGISTER_BYTES>(fold_pieces(values, combine), combine);
}

using FloatPiece = Wide<float>::Piece;

// Two registers hold runs of 2 * HALF numbers. Return the first half of each run, or with SKIP = HALF the second.
template <int HALF, int SKIP, int... INDEX>
DEVICE FloatPiece halves_of_runs(FloatPiece a, FloatPiece b, std::integer_sequence<int, INDEX...>) {
    constexpr int N = sizeof...(INDEX);
    return FloatPiece{(INDEX < N / 2 ? a : b)[(INDEX / HALF * 2 * HALF + INDEX % HALF + SKIP) % N]...};
}

// Return a register with an equal run for each of N_ROWS rows. Each run adds up to the sum of its row.
template <int N_ROWS> DEVICE FloatPiece fold_rows(const float* rows) {
    if constexpr (N_ROWS == 1) {
        return fold_pieces(load_wide(rows), [](auto a, auto b) { return a + b; });
    } else {
        constexpr int HALF = Wide<float>::PER_PIECE / N_ROWS;
        constexpr auto INDICES = std::make_integer_sequence<int, Wide<float>::PER_PIECE>();
        const FloatPiece a = fold_rows<N_ROWS / 2>(rows);
        const FloatPiece b = fold_rows<N_ROWS / 2>(rows + N_ROWS / 2 * N_PLACES);
        return halves_of_runs<HALF, 0>(a, b, INDICES) + halves_of_runs<HALF, HALF>(a, b, INDICES);
    }
}

DEVICE Wide<float> sum_each_row(const float* rows) {
    constexpr int N_ROWS = Wide<float>::PER_PIECE;
    RETURN_PIECES(float, fold_rows<N_ROWS>(rows + piece * N_ROWS * N_PLACES));
}

#endif

template <class T> DEVICE T sum_of(Wide<T> values) {
    return reduce_places(values, [](auto a, auto b) { return a + b; });
}

template <class T> DEVICE T max_of(Wide<T> values) {
    return reduce_places(values, [](auto a, auto b) { return greater(a, b); });
}

template <class T> DEVICE T min_of(Wide<T> values) {
    return reduce_places(values, [](auto a, auto b) { return lesser(a, b); });
}

// Return whole numbers that sort as the scores do, but with the five lowest bits replaced by the place's number. The
// greatest of them then tells its own place, which spares a search for it.
DEVICE Wide<int> ranks_of(Wide<float> scores) {
    const Wide<int> bits = bits_of(scores);
    const Wide<int> ordered = bits ^ ((bits >> 31) & INT_LIMIT);
    return (ordered & -N_PLACES) ^ place_numbers();
}

DEVICE int place_of_rank(int rank) { return rank & (N_PLACES - 1); }

// Return the first address at or after `first` that starts a cache line. A Wide loads up to twice as fast from there.
template <class T> DEVICE T* on_cache_line(T* first) { return first + -(u64)first % 64 / sizeof(T); }
