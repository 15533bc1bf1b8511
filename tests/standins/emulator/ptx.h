// What each instruction of PTX does, after NVIDIA's "Parallel Thread Execution ISA". ptx.py writes the calls.
//
// To add an instruction, add a function to `namespace instructions`. Its name is the opcode and modifiers joined by
// underscores, and its template arguments are the opcode's types: `mul.wide.s32 d, a, b` is `d = mul_wide<s32>(a, b)`.
// ptx.py lists the modifiers that a name leaves out. Signed arithmetic wraps here, as it does on a GPU.
#pragma once
#include "scheduler.h"

typedef bool pred;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef long long s64;
typedef unsigned char u8, b8;
typedef unsigned short u16, b16;
typedef unsigned u32, b32;
typedef unsigned long long u64, b64;
typedef float f32;
typedef double f64;

template <class T> constexpr u32 WIDTH = 8 * sizeof(T);
template <class T> constexpr bool IS_FLOAT = __is_same(T, f32) || __is_same(T, f64);
template <class T> constexpr bool IS_SIGNED = T(-1) < T(0);

// Every register is held as 64 bits, with a signed integer extended to that width.
template <class T> u64 bits_of(T value) {
    if constexpr (__is_same(T, f32)) return __builtin_bit_cast(u32, value);
    else if constexpr (__is_same(T, f64)) return __builtin_bit_cast(u64, value);
    else return value;
}

template <class T> T value_of(u64 bits) {
    if constexpr (__is_same(T, f32)) return __builtin_bit_cast(f32, (u32)bits);
    else if constexpr (__is_same(T, f64)) return __builtin_bit_cast(f64, bits);
    else return (T)bits;
}

// With the modifier `ftz`, a subnormal f32 becomes a zero of the same sign, as an operand and as a result.
template <bool ftz, class T> T flushed(T value) {
    if constexpr (ftz && __is_same(T, f32)) {
        if (__builtin_fabsf(value) < 0x1p-126f) return __builtin_copysignf(0, value);
    }
    return value;
}

// Execute<instruction, ftz>::on takes the bits of each operand, and returns the bits of any result.
template <auto instruction, bool ftz> struct Execute;
template <class Result, class... Operands, Result (*instruction)(Operands...), bool ftz>
struct Execute<instruction, ftz> {
    template <class> using Bits = u64;

    static auto on(Bits<Operands>... bits) {
        if constexpr (__is_same(Result, void)) instruction(flushed<ftz>(value_of<Operands>(bits))...);
        else return bits_of(flushed<ftz>(instruction(flushed<ftz>(value_of<Operands>(bits))...)));
    }
};

// Addresses are the host's, except that those of shared memory count from the start of the block's.
// The translation defines SHARED_BYTES.
inline u64 shared_start() { return (u64)emulator_shared(0, SHARED_BYTES); }

inline u64 in_shared(u32 offset, u32 n_bytes) {
    if ((u64)offset + n_bytes > SHARED_BYTES) emulator_fail(OUTSIDE_SHARED_MEMORY);
    return shared_start() + offset;
}

inline u64 aligned(u64 address, u32 n_bytes) {
    if (address % n_bytes != 0) emulator_fail(MISALIGNED);
    return address;
}

// Replace a value with change(value), and return the old one. Another thread may run just before.
template <class T, class Change> T atomically(u64 address, Change change) {
    emulator_maybe_yield();
    const T old = *(T*)address;
    *(T*)address = change(old);
    return old;
}

// A shuffle's `limits` hold the last lane of a segment, and above it the bits that tell segments apart.
// The result has the value, and above it whether the source was within those limits.
inline u64 shuffle(u32 value, u32 source, u32 limits, u32 mask) {
    const u32 lane = emulator_thread() % 32;
    const u32 segment_bits = limits >> 8 & 31;
    const u32 last_lane = (lane & segment_bits) | (limits & 31 & ~segment_bits);
    const bool is_within = source <= last_lane;
    return (u64)is_within << 32 | (u32)emulator_shuffle(mask, value, is_within ? source : lane);
}

template <class To, class From> To saturated(From value) {
    if constexpr (IS_FLOAT<To>) {
        return value;
    } else {
        const To least = IS_SIGNED<To> ? (To)(1ull << (WIDTH<To> - 1)) : 0;
        const To most = ~least;
        if (value != value) return WIDTH<From> == 32 && WIDTH<To> < 64 ? 0 : (To)(1ull << (WIDTH<To> - 1));
        if (value <= (From)least) return least;
        if (value >= (From)most) return most;
        return (To)value;
    }
}

namespace instructions {

// Moving and converting

template <class T> T mov(T a) { return a; }
template <class T> T selp(T a, T b, pred takes_first) { return takes_first ? a : b; }
template <class T> T ld(u64 address) { return *(T*)address; }
template <class T> void st(u64 address, T value) { *(T*)address = value; }
template <class T> T cvta(T address) { return address; }
template <class T> T cvta_to(T address) { return address; }
template <class T> T cvta_shared(T offset) { return shared_start() + offset; }
template <class T> T cvta_to_shared(T address) { return address - shared_start(); }

template <class To, class From> To cvt(From a) { return (To)a; }
template <class To, class From> To cvt_rzi(From a) { return saturated<To>(From(__builtin_trunc(a))); }
template <class To, class From> To cvt_rni(From a) { return saturated<To>(From(__builtin_rint(a))); }
template <class To, class From> To cvt_rmi(From a) { return saturated<To>(From(__builtin_floor(a))); }
template <class To, class From> To cvt_rpi(From a) { return saturated<To>(From(__builtin_ceil(a))); }

// Arithmetic

template <class T> T add(T a, T b) { return a + b; }
template <class T> T sub(T a, T b) { return a - b; }
template <class T> T neg(T a) { return -a; }
template <class T> T mul(T a, T b) { return a * b; }
template <class T> T mul_lo(T a, T b) { return a * b; }
template <class T> T mul_hi(T a, T b) { return (unsigned __int128)a * (unsigned __int128)b >> WIDTH<T>; }
template <class T> u64 mul_wide(T a, T b) { return (u64)a * (u64)b; }
template <class T> T mad_lo(T a, T b, T c) { return a * b + c; }
template <class T> u64 mad_wide(T a, T b, u64 c) { return (u64)a * (u64)b + c; }
template <class T> T rcp(T a) { return 1 / a; }
template <class T> T sqrt(T a) { return __builtin_sqrt(a); }

template <class T> T fma(T a, T b, T c) {
    if constexpr (__is_same(T, f32)) return __builtin_fmaf(a, b, c);
    else return __builtin_fma(a, b, c);
}

// A GPU does not trap on dividing an integer by zero, nor on the least one by -1.
template <class T> T div(T a, T b) {
    if (!IS_FLOAT<T> && b == 0) return T(-1);
    if (!IS_FLOAT<T> && IS_SIGNED<T> && b == T(-1)) return -a;
    return a / b;
}
template <class T> T rem(T a, T b) { return a - div(a, b) * b; }

// This is the first guess of a series that refines it. For an f64 it reads and writes only the upper 32 bits.
template <class T> T rcp_approx(T a) {
    const u64 kept = WIDTH<T> == 64 ? ~0ull << 32 : ~0ull;
    return value_of<T>(bits_of(1 / value_of<T>(bits_of(a) & kept)) & kept);
}

template <class T> T abs(T a) {
    if constexpr (IS_FLOAT<T>) return __builtin_fabs(a);
    else return a < 0 ? -a : a;
}
template <class T> T copysign(T sign, T magnitude) { return __builtin_copysign(magnitude, sign); }

// If one operand is NaN, these return the other.
template <class T> T min(T a, T b) { return b < a || a != a ? b : a; }
template <class T> T max(T a, T b) { return b > a || a != a ? b : a; }
template <class T> T min_relu(T a, T b) { return max(min(a, b), T(0)); }
template <class T> T max_relu(T a, T b) { return max(max(a, b), T(0)); }

// Comparisons. Those that end in `u` are also true if an operand is NaN.

template <class T> pred setp_eq(T a, T b) { return a == b; }
template <class T> pred setp_ne(T a, T b) { return a < b || a > b; }
template <class T> pred setp_lt(T a, T b) { return a < b; }
template <class T> pred setp_le(T a, T b) { return a <= b; }
template <class T> pred setp_gt(T a, T b) { return a > b; }
template <class T> pred setp_ge(T a, T b) { return a >= b; }
template <class T> pred setp_equ(T a, T b) { return !setp_ne(a, b); }
template <class T> pred setp_neu(T a, T b) { return !(a == b); }
template <class T> pred setp_ltu(T a, T b) { return !(a >= b); }
template <class T> pred setp_leu(T a, T b) { return !(a > b); }
template <class T> pred setp_gtu(T a, T b) { return !(a <= b); }
template <class T> pred setp_geu(T a, T b) { return !(a < b); }
template <class T> pred setp_nan(T a, T b) { return a != a || b != b; }
template <class T> pred setp_num(T a, T b) { return a == a && b == b; }

// Bits. A name that C++ reserves ends in an underscore.

template <class T> T and_(T a, T b) { return a & b; }
template <class T> T or_(T a, T b) { return a | b; }
template <class T> T xor_(T a, T b) { return a ^ b; }

template <class T> T not_(T a) {
    if constexpr (__is_same(T, pred)) return !a;
    else return ~a;
}

// A shift by the width or more moves every bit out, where x86 would take the count modulo the width.
template <class T> T shl(T a, u32 count) { return count < WIDTH<T> ? (u64)a << count : 0; }
template <class T> T shr(T a, u32 count) { return count < WIDTH<T> ? a >> count : a < 0 ? T(-1) : T(0); }
template <class T> T shf_l_wrap(T low, T high, u32 count) { return ((u64)high << 32 | low) << count % 32 >> 32; }
template <class T> T shf_r_wrap(T low, T high, u32 count) { return ((u64)high << 32 | low) >> count % 32; }

template <class T> u32 popc(T a) { return __builtin_popcountll(a); }
template <class T> u32 clz(T a) { return a == 0 ? WIDTH<T> : __builtin_clzll(a) - (64 - WIDTH<T>); }

template <class T> u32 bfind_shiftamt(T a) {
    static_assert(!IS_SIGNED<T>);
    return a == 0 ? ~0u : clz(a);
}

template <class T> T brev(T a) {
    T reversed = 0;
    for (u32 place = 0; place < WIDTH<T>; ++place) reversed = reversed << 1 | (a >> place & 1);
    return reversed;
}

// Insert the low `length` bits of `field` into `base`, from the bit `start` upwards.
template <class T> T bfi(T field, T base, u8 start, u8 length) {
    const T mask = shl<T>(shl<T>(1, length) - 1, start);
    return (base & ~mask) | (shl(field, start) & mask);
}

// Extract `length` bits from the bit `start` upwards. A signed type extends the last of them.
template <class T> T bfe(T a, u8 start, u8 length) {
    if (length == 0) return 0;
    const u32 n_above = WIDTH<T> - min<u32>(length, WIDTH<T>);
    return shr(shl(shr(a, start), n_above), n_above);
}

// Each 4 bits of `choices` pick one of the 8 bytes. If the top one is set, the byte's sign fills its place instead.
template <class T> T prmt(T low, T high, T choices) {
    T result = 0;
    for (int place = 0; place < 4; ++place) {
        const u32 choice = choices >> 4 * place & 15;
        const s8 byte = ((u64)high << 32 | low) >> 8 * (choice & 7);
        result |= (T)(u8)(choice & 8 ? byte >> 7 : byte) << 8 * place;
    }
    return result;
}

// Threads

template <class T> T atom_add(u64 address, T b) { return atomically<T>(address, [=](T a) { return a + b; }); }
template <class T> T atom_and(u64 address, T b) { return atomically<T>(address, [=](T a) { return a & b; }); }
template <class T> T atom_or(u64 address, T b) { return atomically<T>(address, [=](T a) { return a | b; }); }
template <class T> T atom_min(u64 address, T b) { return atomically<T>(address, [=](T a) { return min(a, b); }); }
template <class T> T atom_max(u64 address, T b) { return atomically<T>(address, [=](T a) { return max(a, b); }); }
template <class T> T atom_exch(u64 address, T b) { return atomically<T>(address, [=](T) { return b; }); }

template <class T> T atom_cas(u64 address, T expected, T b) {
    return atomically<T>(address, [=](T a) { return a == expected ? b : a; });
}

template <class T> u64 shfl_sync_bfly(T value, u32 flips, u32 limits, u32 mask) {
    return shuffle(value, (emulator_thread() ^ flips) % 32, limits, mask);
}

template <class T> u64 shfl_sync_idx(T value, u32 index, u32 limits, u32 mask) {
    const u32 segment_bits = limits >> 8 & 31;
    return shuffle(value, (emulator_thread() & segment_bits) | (index % 32 & ~segment_bits), limits, mask);
}

inline void bar_sync(u32) { emulator_sync_block(); }
inline void bar_warp_sync(u32 mask) { emulator_sync_warp(mask); }
inline void membar_gl() { emulator_fence(); }
inline void prefetch_L1(u64) {}
inline void trap() { emulator_fail(TRAPPED); }
template <class T> void nanosleep(T) { emulator_maybe_yield(); }

}  // namespace instructions
