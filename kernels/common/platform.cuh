// The few things that differ between a GPU and the host. Everything else is written once against these.
//
// A lane is one thread of a warp. On the host a block is one thread and a warp is one lane, so barriers vanish and
// atomics are plain arithmetic. Blocks run on several host threads, so two blocks must not write the same memory,
// unless the program is built with TOGETHER. Atomics then hold between blocks, and blocks can wait for each other.
#pragma once

typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;

[[maybe_unused]] constexpr int NONE = -1;
[[maybe_unused]] constexpr int INT_LIMIT = 0x7fffffff;
// Weights are whole numbers, and those of all edges add up to about this.
[[maybe_unused]] constexpr double TOTAL_UNITS = 0x1p60;

#ifdef TOGETHER
[[maybe_unused]] constexpr bool IS_TOGETHER = true;
#else
[[maybe_unused]] constexpr bool IS_TOGETHER = false;
#endif

#ifdef __CUDACC__

#define DEVICE __device__ __forceinline__
// STAGE marks a long function that is called seldom, and from several places. A LARGE_PROGRAM does not inline those,
// since it would take up to a minute to compile with a copy at each call.
#ifdef LARGE_PROGRAM
#define STAGE __device__ __noinline__
#else
#define STAGE __device__ inline
#endif
// A kernel takes one struct, `args`. The launcher checks its arguments against that struct's fields.
#define KERNEL(name, Args) extern "C" __global__ void __launch_bounds__(1024) name(const Args args)
#ifndef SHARED
#define SHARED(Type, name) __shared__ Type name
#endif

// In this code a warp is the lanes that share one item, such as a node. A program whose items are small sets LANES
// below 32, so that several such warps fit in one hardware warp.
#ifndef LANES
#define LANES 32
#endif
constexpr int WARP = LANES;

DEVICE u32 warp_mask() { return ~0u >> (32 - WARP) << (threadIdx.x % 32 / WARP * WARP); }
DEVICE int thread_index() { return threadIdx.x; }
DEVICE int block_size() { return blockDim.x; }
DEVICE int block_index() { return blockIdx.x; }
DEVICE int n_blocks() { return gridDim.x; }
DEVICE void sync_block() { __syncthreads(); }
DEVICE void sync_warp() { __syncwarp(warp_mask()); }

// What was written before this is seen by any block that sees what is written after it.
DEVICE void fence() { __threadfence(); }
DEVICE void wait_a_little(int) { __nanosleep(20); }

// Every long loop calls this with roughly the number of nodes that it has visited since the last call. On the host,
// Ctrl-C can end the kernel here.
DEVICE void allow_stop(i64) {}

// Every lane of the warp must make these calls together.
template <class T> DEVICE T from_lane(T value, int lane) { return __shfl_sync(warp_mask(), value, lane, WARP); }
template <class T> DEVICE T from_partner(T value, int mask) { return __shfl_xor_sync(warp_mask(), value, mask); }

// Each returns the old value.
template <class T> DEVICE T atomic_add(T* place, T value) { return atomicAdd(place, value); }
DEVICE i64 atomic_add(i64* place, i64 value) { return (i64)atomicAdd((u64*)place, (u64)value); }
DEVICE u32 atomic_or(u32* place, u32 bits) { return atomicOr(place, bits); }
DEVICE u32 atomic_and(u32* place, u32 bits) { return atomicAnd(place, bits); }
template <class T> DEVICE T atomic_min(T* place, T value) { return atomicMin(place, value); }
template <class T> DEVICE T atomic_max(T* place, T value) { return atomicMax(place, value); }
template <class T> DEVICE T atomic_exchange(T* place, T value) { return atomicExch(place, value); }
DEVICE i64 atomic_exchange(i64* place, i64 value) { return (i64)atomicExch((u64*)place, (u64)value); }
template <class T> DEVICE T atomic_replace(T* place, T expected, T value) { return atomicCAS(place, expected, value); }
// These are for memory that no other block uses.
template <class T> DEVICE T block_add(T* place, T value) { return atomic_add(place, value); }
template <class T> DEVICE T block_replace(T* place, T expected, T value) { return atomicCAS(place, expected, value); }

// Read what other threads may be changing with atomics.
template <class T> DEVICE T peek(const T* place) { return *(const volatile T*)place; }
// Write what any block may peek at, on the host too.
template <class T> DEVICE void publish(T* place, T value) { atomic_exchange(place, value); }

// Append an item if it is wanted. The list needs one spare slot, because the host writes the item even if it is not.
DEVICE void append_if(bool wanted, int* list, u32* length, int item) {
    if (wanted) list[atomicAdd(length, 1u)] = item;
}

// Draw the next number from a counter that all blocks share, on the host too.
DEVICE int take_ticket(int* counter) { return atomicAdd(counter, 1); }

DEVICE int bits_of(float value) { return __float_as_int(value); }
DEVICE i64 bits_of(double value) { return __double_as_longlong(value); }
DEVICE double double_of(i64 bits) { return __longlong_as_double(bits); }
DEVICE int count_bits(u32 bits) { return __popc(bits); }
DEVICE int lowest_bit(u32 bits) { return __ffs(bits) - 1; }

#ifdef __CUDA_ARCH__
DEVICE void prefetch(const void* place) { asm volatile("prefetch.L1 [%0];" ::"l"(place)); }
#else
DEVICE void prefetch(const void* place) { emulator_prefetch(place); }
#endif
DEVICE void prefetch_once(const void* place) { prefetch(place); }

#else

#include <math.h>

#include "host_threads.cuh"

#define DEVICE inline __attribute__((always_inline))
#define STAGE inline __attribute__((noinline))
#define KERNEL(name, Args)                                                                                         \
    static void name##_block(const Args args);                                                                     \
    extern "C" __attribute__((visibility("default"))) int name(const Args* args, int count, Interpreter* python) { \
        const auto block = [](const void* given) { name##_block(*(const Args*)given); };                           \
        return run_blocks(block, args, count, IS_TOGETHER, *python);                                               \
    }                                                                                                              \
    static void name##_block(const Args args)
#define SHARED(Type, name) Type name

constexpr int WARP = 1;

DEVICE int thread_index() { return 0; }
DEVICE int block_size() { return 1; }
DEVICE int block_index() { return this_block->index; }
DEVICE int n_blocks() { return this_block->count; }
DEVICE void sync_block() {}
DEVICE void sync_warp() {}

DEVICE void allow_stop(i64 n_items) {
    if ((this_block->patience -= n_items) < 0) this_block->leave_if_stopped();
}

template <class T> DEVICE T from_lane(T value, int) { return value; }
template <class T> DEVICE T from_partner(T value, int) { return value; }

DEVICE void fence() { __atomic_thread_fence(__ATOMIC_ACQ_REL); }
DEVICE void wait_a_little(int n_tries) { this_block->wait_a_little(n_tries); }

template <class T> DEVICE T swap_in(T* place, T value) {
    const T old = *place;
    *place = value;
    return old;
}
template <class T> DEVICE T block_add(T* place, T value) { return swap_in(place, *place + value); }
template <class T> DEVICE T block_replace(T* place, T expected, T value) {
    return swap_in(place, *place == expected ? value : *place);
}

template <class T> DEVICE T peek(const T* place) {
    return IS_TOGETHER || sizeof(T) == 8 ? __atomic_load_n(place, __ATOMIC_RELAXED) : *place;
}
template <class T> DEVICE void publish(T* place, T value) { __atomic_store_n(place, value, __ATOMIC_RELAXED); }

template <class T> DEVICE T atomic_exchange(T* place, T value) {
    return IS_TOGETHER ? __atomic_exchange_n(place, value, __ATOMIC_RELAXED) : swap_in(place, value);
}
template <class T> DEVICE T atomic_add(T* place, T value) {
    return IS_TOGETHER ? __atomic_fetch_add(place, value, __ATOMIC_RELAXED) : block_add(place, value);
}
template <class T> DEVICE T atomic_replace(T* place, T expected, T value) {
    if (!IS_TOGETHER) return block_replace(place, expected, value);
    __atomic_compare_exchange_n(place, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return expected;
}
// Replace a value with change(value).
// A write that changes nothing is skipped, so that threads can share the cache line.
template <class T, class Change> DEVICE T atomic_change(T* place, Change change) {
    if (!IS_TOGETHER) return swap_in(place, change(*place));
    T old = peek(place);
    for (T seen; change(old) != old && (seen = atomic_replace(place, old, change(old))) != old;) old = seen;
    return old;
}
DEVICE u32 atomic_or(u32* place, u32 bits) { return atomic_change(place, [=](u32 old) { return old | bits; }); }
DEVICE u32 atomic_and(u32* place, u32 bits) { return atomic_change(place, [=](u32 old) { return old & bits; }); }
template <class T> DEVICE T atomic_min(T* place, T value) {
    return atomic_change(place, [=](T old) { return value < old ? value : old; });
}
template <class T> DEVICE T atomic_max(T* place, T value) {
    return atomic_change(place, [=](T old) { return value > old ? value : old; });
}

// Writing the item whether or not it is wanted is much cheaper than a branch that cannot be predicted.
DEVICE void append_if(bool wanted, int* list, u32* length, int item) {
    if (wanted || !IS_TOGETHER) list[atomic_add(length, (u32)wanted)] = item;
}

DEVICE int take_ticket(int* counter) { return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED); }

template <class To, class From> DEVICE To same_bits(From value) {
    To same;
    __builtin_memcpy(&same, &value, sizeof same);
    return same;
}
DEVICE int bits_of(float value) { return same_bits<int>(value); }
DEVICE i64 bits_of(double value) { return same_bits<i64>(value); }
DEVICE double double_of(i64 bits) { return same_bits<double>(bits); }
DEVICE int count_bits(u32 bits) { return __builtin_popcount(bits); }
DEVICE int lowest_bit(u32 bits) { return __builtin_ctz(bits); }

// GCC deletes a loop that does nothing but prefetch, unless it holds an asm statement.
template <int locality> DEVICE void prefetch_with(const void* place) {
    __builtin_prefetch(place, 0, locality);
    asm volatile("");
}
DEVICE void prefetch(const void* place) { prefetch_with<3>(place); }
// For data that will not be needed again soon, and so should not push other data out of the cache.
DEVICE void prefetch_once(const void* place) { prefetch_with<0>(place); }

#endif

template <class T> DEVICE T lesser(T a, T b) { return b < a ? b : a; }
template <class T> DEVICE T greater(T a, T b) { return b > a ? b : a; }
