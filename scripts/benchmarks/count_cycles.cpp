// A model of what a kernel's memory accesses and barriers cost on an H100. count_cycles.py links it to the emulator.
//
// The kernels are built with ThreadSanitizer's instrumentation, which calls this file in place of the sanitizer.
// At each barrier, what the 32 lanes of a warp have done since the last is replayed in step, as requests.
#include <algorithm>
#include <climits>
#include <cstdlib>
#include <list>
#include <map>
#include <unordered_map>
#include <vector>

extern "C" {
int emulator_thread();
int emulator_block();
int emulator_block_size();
void* emulator_shared(int id, unsigned long size);
void emulator_sync_block();
void emulator_sync_warp(unsigned mask);
unsigned long long emulator_shuffle(unsigned mask, unsigned long long value, int lane);
}

namespace {

constexpr long WARP = 32, MAX_THREADS = 1024, SECTOR = 32, STACK_REACH = 128 << 10;
// Assumed cycles. A write is not waited for.
constexpr long L1 = 35, L2 = 270, MEMORY = 600, SHARED_MEMORY = 30, SHUFFLE = 25, BARRIER = 40, WRITE = 4;
// Of each multiprocessor, which the resident threads share.
constexpr long L1_BYTES = 256 << 10, L2_BYTES = (50 << 20) / 132;

enum Kind { READ, STORE, ATOMIC, SHARED, EXCHANGE };

struct Access {
    long instruction;
    Kind kind;
    long address, n_bytes;
};

// The least recently used sector makes way.
struct Cache {
    unsigned long capacity;
    std::list<long> order;
    std::unordered_map<long, std::list<long>::iterator> places;

    bool touch(long sector) {
        const auto [place, is_new] = places.try_emplace(sector);
        if (!is_new) order.erase(place->second);
        place->second = order.insert(order.begin(), sector);
        if (order.size() > capacity) places.erase(order.back()), order.pop_back();
        return !is_new;
    }
};

// The fields of count_cycles.Counts.
struct Counts {
    long requests, lanes, l2_sectors, memory_sectors, barriers, cycles, warp_cycles;
} counts;

Cache l1, l2;
std::vector<Access> accesses[MAX_THREADS];
std::map<long, long> shared_ranges;  // from each one's end to its start
std::unordered_map<long, long> loop_ends;  // by their first instruction
long clocks[MAX_THREADS / WARP];
int n_at_barrier, block = -1;

long cycles_of(Kind kind, std::vector<long>& sectors) {
    if (kind == SHARED || kind == EXCHANGE) return kind == SHARED ? SHARED_MEMORY : SHUFFLE;
    std::sort(sectors.begin(), sectors.end());
    sectors.erase(std::unique(sectors.begin(), sectors.end()), sectors.end());
    long slowest = L1;
    for (long sector : sectors) {
        // Writes go through to L2, and atomics are done there.
        if (kind != ATOMIC && l1.touch(sector) && kind == READ) continue;
        const bool is_in_l2 = l2.touch(sector);
        ++counts.l2_sectors;
        counts.memory_sectors += !is_in_l2;
        slowest = std::max(slowest, is_in_l2 ? L2 : MEMORY);
    }
    return kind == STORE ? WRITE : slowest;
}

// The lanes that are furthest behind in the code go next, together. One that goes round a loop again waits at its end.
void settle_warp(int warp) {
    const std::vector<Access>* lanes = accesses + warp * WARP;
    const auto goes_back = [&](int lane, size_t at) { return at > 0 && lanes[lane][at].instruction <= lanes[lane][at - 1].instruction; };
    for (int lane = 0; lane < WARP; ++lane) {
        for (size_t at = 0; at < lanes[lane].size(); ++at) {
            if (!goes_back(lane, at)) continue;
            long& end = loop_ends[lanes[lane][at].instruction];
            end = std::max(end, lanes[lane][at - 1].instruction + 1);
        }
    }
    size_t next[WARP] = {};
    const auto place_of = [&](int lane) -> std::pair<long, long> {
        if (next[lane] == lanes[lane].size()) return {LONG_MAX, 0};
        const long instruction = lanes[lane][next[lane]].instruction;
        return {goes_back(lane, next[lane]) ? loop_ends[instruction] : instruction, -instruction};
    };
    std::pair<long, long> places[WARP];
    for (int lane = 0; lane < WARP; ++lane) places[lane] = place_of(lane);
    std::vector<long> sectors;
    for (std::pair<long, long> place; (place = *std::min_element(places, places + WARP)).first < LONG_MAX; sectors.clear()) {
        Kind kind = SHARED;
        for (int lane = 0; lane < WARP; ++lane) {
            if (places[lane] != place) continue;
            const Access& access = lanes[lane][next[lane]++];
            places[lane] = place_of(lane);
            if (access.kind != SHARED) kind = access.kind;
            if (access.kind >= SHARED) continue;
            for (long sector = access.address / SECTOR; sector * SECTOR < access.address + access.n_bytes; ++sector) {
                sectors.push_back(sector);
            }
            ++counts.lanes;
        }
        clocks[warp] += cycles_of(kind, sectors);
        counts.requests += kind < SHARED;
    }
    for (int lane = 0; lane < WARP; ++lane) accesses[warp * WARP + lane].clear();
}

// Every warp waits for the slowest.
void settle_block() {
    for (int warp = 0; warp < MAX_THREADS / WARP; ++warp) settle_warp(warp), counts.warp_cycles += clocks[warp];
    counts.cycles += *std::max_element(std::begin(clocks), std::end(clocks));
    std::fill(std::begin(clocks), std::end(clocks), 0);
}

void record(const void* instruction, Kind kind, const volatile void* place, long n_bytes) {
    const long address = (long)place;
    // What a thread has on its stack would be in registers.
    if (std::labs(address - (long)__builtin_frame_address(0)) < STACK_REACH) return;
    if (block != emulator_block() && !shared_ranges.empty()) {
        settle_block();
        block = emulator_block();
        // Shared memory is taken out of L1.
        long l1_bytes = L1_BYTES * emulator_block_size() / MAX_THREADS;
        for (auto [end, start] : shared_ranges) l1_bytes -= end - start;
        l1 = {(unsigned long)l1_bytes / SECTOR};
        l2 = {(unsigned long)L2_BYTES * emulator_block_size() / MAX_THREADS / SECTOR};
    }
    const auto range = shared_ranges.upper_bound(address);
    if (kind != EXCHANGE && range != shared_ranges.end() && range->second <= address) kind = SHARED;
    accesses[emulator_thread()].push_back({(long)instruction, kind, address, n_bytes});
}

}  // namespace

#define CALLER __builtin_return_address(0)
#define PLAIN(n)                                                           \
    void __tsan_read##n(void* place) { record(CALLER, READ, place, n); }   \
    void __tsan_write##n(void* place) { record(CALLER, STORE, place, n); }
#define CHANGE(bits, Type, name, result)                                     \
    Type __tsan_atomic##bits##_##name(Type* place, Type value, int) {        \
        record(CALLER, ATOMIC, place, bits / 8);                             \
        const Type old = *place;                                             \
        return *place = result, old;                                         \
    }
// The emulator's minimum and maximum are a load and a store, of which the load is counted.
#define ATOMICS(bits, Type)                                                                             \
    CHANGE(bits, Type, fetch_add, old + value)                                                          \
    CHANGE(bits, Type, fetch_or, old | value)                                                           \
    CHANGE(bits, Type, fetch_and, old & value)                                                          \
    CHANGE(bits, Type, exchange, value)                                                                 \
    Type __tsan_atomic##bits##_load(Type* place, int) { return record(CALLER, ATOMIC, place, bits / 8), *place; } \
    void __tsan_atomic##bits##_store(Type* place, Type value, int) { *place = value; }                  \
    bool __tsan_atomic##bits##_compare_exchange_strong(Type* place, Type* expected, Type value, int, int) { \
        record(CALLER, ATOMIC, place, bits / 8);                                                        \
        return *place == *expected ? (*place = value, true) : (*expected = *place, false);              \
    }

extern "C" {

PLAIN(1) PLAIN(2) PLAIN(4) PLAIN(8) PLAIN(16)
ATOMICS(32, unsigned) ATOMICS(64, unsigned long)
void __tsan_read_range(void* place, long n_bytes) { record(CALLER, READ, place, n_bytes); }
void __tsan_write_range(void* place, long n_bytes) { record(CALLER, STORE, place, n_bytes); }
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}

void* counted_shared(int id, unsigned long size) {
    void* const place = emulator_shared(id, size);
    shared_ranges[(long)place + size] = (long)place;
    return place;
}

// It is charged as a read, though a real one is not waited for.
void counted_prefetch(const void* place) { record(CALLER, READ, place, 1); }

void counted_sync_block() {
    if (++n_at_barrier % emulator_block_size() == 0) settle_block(), ++counts.barriers, counts.cycles += BARRIER;
    emulator_sync_block();
}

void counted_sync_warp(unsigned mask) { record(CALLER, EXCHANGE, nullptr, 0), emulator_sync_warp(mask); }

unsigned long long counted_shuffle(unsigned mask, unsigned long long value, int lane) {
    return record(CALLER, EXCHANGE, nullptr, 0), emulator_shuffle(mask, value, lane);
}

// Call this after each launch.
void take_counts(Counts* taken) {
    settle_block();
    *taken = counts, counts = {}, block = -1, n_at_barrier = 0;
    shared_ranges.clear();
}
}
