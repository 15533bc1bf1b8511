// As much of CUDA as the kernels use, so that a C++ compiler builds their GPU branch for the emulator.
#pragma once
#include <math.h>

#include "scheduler.h"

#define __CUDACC__
#ifndef __global__
#define __global__
#endif
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define SHARED(Type, name) Type& name = *(Type*)emulator_shared(__COUNTER__, sizeof(Type))

struct Index {
    int x;
};
#define threadIdx (Index{emulator_thread()})
#define blockIdx (Index{emulator_block()})
#define blockDim (Index{emulator_block_size()})
#define gridDim (Index{emulator_grid_size()})

inline int __float_as_int(float value) { return __builtin_bit_cast(int, value); }
inline long long __double_as_longlong(double value) { return __builtin_bit_cast(long long, value); }
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }

inline void __syncthreads() { emulator_sync_block(); }
inline void __syncwarp(unsigned mask = ~0u) { emulator_sync_warp(mask); }
inline void __threadfence() { emulator_fence(); }
inline void __nanosleep(unsigned) { emulator_maybe_yield(); }

template <class T> T __shfl_sync(unsigned mask, T value, int lane, int width = 32) {
    static_assert(sizeof(T) == 4 || sizeof(T) == 8, "CUDA shuffles words");
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof(T));
    bits = emulator_shuffle(mask, bits, emulator_thread() % 32 / width * width + lane % width);
    __builtin_memcpy(&value, &bits, sizeof(T));
    return value;
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int flip) {
    return __shfl_sync(mask, value, (emulator_thread() % 32) ^ flip);
}

// CUDA's atomics are relaxed: they order nothing around them. Another thread may run just before each.
template <class T> T atomicAdd(T* place, T value) {
    emulator_maybe_yield();
    return __atomic_fetch_add(place, value, __ATOMIC_RELAXED);
}
inline unsigned atomicOr(unsigned* place, unsigned bits) {
    emulator_maybe_yield();
    return __atomic_fetch_or(place, bits, __ATOMIC_RELAXED);
}
inline unsigned atomicAnd(unsigned* place, unsigned bits) {
    emulator_maybe_yield();
    return __atomic_fetch_and(place, bits, __ATOMIC_RELAXED);
}
template <class T> T atomicExch(T* place, T value) {
    emulator_maybe_yield();
    return __atomic_exchange_n(place, value, __ATOMIC_RELAXED);
}
template <class T> T atomicCAS(T* place, T expected, T value) {
    emulator_maybe_yield();
    __atomic_compare_exchange_n(place, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return expected;
}
template <class T> T atomicMin(T* place, T value) {
    emulator_maybe_yield();
    const T old = __atomic_load_n(place, __ATOMIC_RELAXED);
    __atomic_store_n(place, value < old ? value : old, __ATOMIC_RELAXED);
    return old;
}
template <class T> T atomicMax(T* place, T value) {
    emulator_maybe_yield();
    const T old = __atomic_load_n(place, __ATOMIC_RELAXED);
    __atomic_store_n(place, value > old ? value : old, __ATOMIC_RELAXED);
    return old;
}
