// The few things that differ between a GPU and the host. Everything else is written once against these.
//
// On the host a block is one thread and a warp is one lane, so barriers vanish and atomics are plain
// arithmetic. Blocks run on several threads there, so a host launch of more than one block must not
// let two of them write the same memory.
#pragma once

typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;

[[maybe_unused]] constexpr int NONE = -1;
[[maybe_unused]] constexpr int INT_LIMIT = 0x7fffffff;

#ifdef __CUDACC__

#define DEVICE __device__ __forceinline__
// A kernel takes one struct, `args`. The launcher checks its arguments against that struct's fields.
#define KERNEL(name, Args) extern "C" __global__ void __launch_bounds__(1024) name(const Args args)
#ifndef SHARED
#define SHARED(Type, name) __shared__ Type name
#endif

constexpr int WARP = 32;

DEVICE int thread_index() { return threadIdx.x; }
DEVICE int block_size() { return blockDim.x; }
DEVICE int block_index() { return blockIdx.x; }
DEVICE int n_blocks() { return gridDim.x; }
DEVICE void sync_block() { __syncthreads(); }
DEVICE void sync_warp() { __syncwarp(); }

// Every long loop calls this with about how many nodes it has visited since. On the host, Ctrl-C can end the kernel here.
DEVICE void allow_stop(i64) {}

// Every lane of the warp must make these calls together.
template <class T> DEVICE T from_lane(T value, int lane) { return __shfl_sync(0xffffffffu, value, lane); }
template <class T> DEVICE T from_partner(T value, int mask) { return __shfl_xor_sync(0xffffffffu, value, mask); }

// Each returns the old value.
template <class T> DEVICE T atomic_add(T* place, T value) { return atomicAdd(place, value); }
DEVICE i64 atomic_add(i64* place, i64 value) { return (i64)atomicAdd((u64*)place, (u64)value); }
DEVICE u32 atomic_or(u32* place, u32 bits) { return atomicOr(place, bits); }
DEVICE u32 atomic_and(u32* place, u32 bits) { return atomicAnd(place, bits); }
template <class T> DEVICE T atomic_min(T* place, T value) { return atomicMin(place, value); }
template <class T> DEVICE T atomic_max(T* place, T value) { return atomicMax(place, value); }
template <class T> DEVICE T atomic_exchange(T* place, T value) { return atomicExch(place, value); }
template <class T> DEVICE T atomic_replace(T* place, T expected, T value) { return atomicCAS(place, expected, value); }

// Read what other threads may be changing with atomics.
template <class T> DEVICE T peek(const T* place) { return *(const volatile T*)place; }
// Write what any block may peek at, on the host too.
DEVICE void publish(i64* place, i64 value) { atomicExch((u64*)place, (u64)value); }

// Add to a list that has room for one item more than it will ever hold.
DEVICE void append_if(bool wanted, int* list, u32* length, int item) {
    if (wanted) list[atomicAdd(length, 1u)] = item;
}

// Draw the next number from a counter that all blocks share, on the host too.
DEVICE int take_ticket(int* counter) { return atomicAdd(counter, 1); }

DEVICE int bits_of(float value) { return __float_as_int(value); }

// A GPU hides the wait for memory by running other warps.
DEVICE void prefetch(const void*) {}
DEVICE void prefetch_once(const void*) {}

#else

#include <math.h>

#include "host_threads.cuh"

#define DEVICE inline __attribute__((always_inline))
#define KERNEL(name, Args)                                                                                          \
    static void name##_block(const Args args);                                                                      \
    extern "C" __attribute__((visibility("default"))) void name(const Args* args, int count, Interpreter* python) { \
        run_blocks(name##_block, *args, count, *python);                                                            \
    }                                                                                                               \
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

template <class T> DEVICE T atomic_exchange(T* place, T value) {
    const T old = *place;
    *place = value;
    return old;
}
template <class T> DEVICE T atomic_add(T* place, T value) { return atomic_exchange(place, *place + value); }
DEVICE u32 atomic_or(u32* place, u32 bits) { return atomic_exchange(place, *place | bits); }
DEVICE u32 atomic_and(u32* place, u32 bits) { return atomic_exchange(place, *place & bits); }
template <class T> DEVICE T atomic_min(T* place, T value) {
    return atomic_exchange(place, value < *place ? value : *place);
}
template <class T> DEVICE T atomic_max(T* place, T value) {
    return atomic_exchange(place, value > *place ? value : *place);
}
template <class T> DEVICE T atomic_replace(T* place, T expected, T value) {
    return atomic_exchange(place, *place == expected ? value : *place);
}

template <class T> DEVICE T peek(const T* place) { return *place; }
DEVICE i64 peek(const i64* place) { return __atomic_load_n(place, __ATOMIC_RELAXED); }
DEVICE void publish(i64* place, i64 value) { __atomic_store_n(place, value, __ATOMIC_RELAXED); }

// Writing regardless is much cheaper than a branch that cannot be predicted.
DEVICE void append_if(bool wanted, int* list, u32* length, int item) { list[atomic_add(length, (u32)wanted)] = item; }

DEVICE int take_ticket(int* counter) { return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED); }

DEVICE int bits_of(float value) {
    int bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
}

// GCC deletes a loop that does nothing but prefetch, unless it holds an asm statement.
template <int locality> DEVICE void prefetch_with(const void* place) {
    __builtin_prefetch(place, 0, locality);
    asm volatile("");
}
DEVICE void prefetch(const void* place) { prefetch_with<3>(place); }
// For what will not be needed again soon, and should not push the rest out of the cache.
DEVICE void prefetch_once(const void* place) { prefetch_with<0>(place); }

#endif

// The host build holds a version of such a function for each vector width, and the loader picks one.
#if !defined(__CUDACC__) && defined(__x86_64__) && defined(__GLIBC__)
#define WIDEST_VECTORS static __attribute__((target_clones("avx2", "default")))
#else
#define WIDEST_VECTORS DEVICE
#endif

template <class T> DEVICE T lesser(T a, T b) { return b < a ? b : a; }
template <class T> DEVICE T greater(T a, T b) { return b > a ? b : a; }
