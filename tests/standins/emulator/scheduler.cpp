// Runs a kernel with a fiber for each GPU thread, choosing the next one at random from a seed.
//
// This file is built without sanitizers. ThreadSanitizer is told of each fiber and of the order that barriers
// impose, and of nothing else, so it reports any two accesses that a GPU could reorder, between blocks too.
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <mutex>

#include "scheduler.h"

extern "C" {
__attribute__((weak)) void* __tsan_get_current_fiber();
__attribute__((weak)) void* __tsan_create_fiber(unsigned flags);
__attribute__((weak)) void __tsan_destroy_fiber(void* fiber);
__attribute__((weak)) void __tsan_switch_to_fiber(void* fiber, unsigned flags);
__attribute__((weak)) void __tsan_acquire(void* place);
__attribute__((weak)) void __tsan_release(void* place);
__attribute__((weak)) int __tsan_atomic32_load(const void* place, int order);
__attribute__((weak)) long __tsan_atomic64_load(const void* place, int order);
// Translated PTX keeps every register on the stack, and says how much more room that takes.
__attribute__((weak)) unsigned long emulator_more_stack_bytes();
}

namespace {

constexpr int WARP = 32, MAX_THREADS = 2048, MAX_BLOCKS = MAX_THREADS / WARP, MAX_SHARED_VARIABLES = 64;
constexpr unsigned long USUAL_STACK_BYTES = 256 << 10, SHARED_BYTES = 48 << 10;
constexpr unsigned NO_SYNC = 1;
enum Reason { BLOCK_BARRIER, WARP_BARRIER, SHUFFLE };

struct Fiber {
    void* resume_at[5];
    ucontext_t start;
    bool started;
    void* tracked_as;
};

// Rounds alternate between two sets of slots, since a fast thread may arrive again before a slow one has left.
struct Meeting {
    int n_waiting, round;
    Reason reason;
    unsigned long long values[2][WARP];
};

struct Block {
    Meeting meeting;
    char order[2];
    char *shared_memory, *shared_variables[MAX_SHARED_VARIABLES];
    unsigned long shared_used;
};

// Threads are numbered through all the blocks that are running: one, or in a cooperative launch all of them.
Fiber fibers[MAX_THREADS], scheduler;
Block blocks[MAX_BLOCKS];
Meeting warp_meetings[MAX_THREADS];  // by the first lane that takes part
char warp_order[MAX_THREADS][2], launch_order, fence_order;
int ready[MAX_THREADS], n_ready, n_finished, thread, first_block, block_size, grid_size;
Outcome outcome;
unsigned long long random_state;
void (*kernel)(void*);
void* arguments;
std::mutex one_launch_at_a_time;

unsigned random_below(unsigned count) {
    random_state = random_state * 6364136223846793005ull + 1442695040888963407ull;
    return (random_state >> 32) * count >> 32;
}

__attribute__((noinline)) void enter(Fiber& to) {
    if (__tsan_switch_to_fiber) __tsan_switch_to_fiber(to.tracked_as, NO_SYNC);
    if (to.started) __builtin_longjmp(to.resume_at, 1);
    to.started = true;
    setcontext(&to.start);
}

// swapcontext would make a system call at every switch.
__attribute__((noinline)) void switch_from(Fiber& from, Fiber& to) {
    if (__builtin_setjmp(from.resume_at) == 0) enter(to);
}

void pause() { switch_from(fibers[thread], scheduler); }

void stop(Outcome why) {
    outcome = why;
    pause();
}

// Wait until `count` threads from `first` on have all arrived. `order` is null if memory is not ordered by this.
void meet(Meeting& meeting, Reason reason, int first, int count, char* order) {
    char* clock = order && __tsan_release ? order + meeting.round % 2 : nullptr;
    if (meeting.n_waiting > 0 && meeting.reason != reason) stop(DIVERGED);
    meeting.reason = reason;
    if (clock) __tsan_release(clock);
    if (++meeting.n_waiting == count) {
        for (int index = first; index < first + count; ++index) ready[n_ready++] = index;
        meeting.n_waiting = 0;
        ++meeting.round;
    }
    pause();
    if (clock) __tsan_acquire(clock);
}

void run_thread() {
    kernel(arguments);
    if (__tsan_release) __tsan_release(&launch_order);
    ++n_finished;
    pause();
}

void run_blocks(int count) {
    // Fresh pages, so that sanitizers carry nothing over from the last block's stacks and shared memory.
    const int n_threads = count * block_size;
    const unsigned long stack_bytes = USUAL_STACK_BYTES + (emulator_more_stack_bytes ? emulator_more_stack_bytes() : 0);
    const unsigned long bytes = count * SHARED_BYTES + n_threads * stack_bytes;
    const int kind = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char* const memory = (char*)mmap(nullptr, bytes, PROT_READ | PROT_WRITE, kind, -1, 0);
    memset(memory, 0xA5, count * SHARED_BYTES);
    for (int index = 0; index < count; ++index) blocks[index] = {{}, {}, memory + index * SHARED_BYTES, {}, 0};
    n_finished = n_ready = 0;
    for (int index = 0; index < n_threads; ++index) {
        warp_meetings[index].n_waiting = 0;
        Fiber& fiber = fibers[index];
        getcontext(&fiber.start);
        fiber.start.uc_stack.ss_sp = memory + count * SHARED_BYTES + index * stack_bytes;
        fiber.start.uc_stack.ss_size = stack_bytes;
        makecontext(&fiber.start, run_thread, 0);
        fiber.started = false;
        if (__tsan_create_fiber) fiber.tracked_as = __tsan_create_fiber(0);
        ready[n_ready++] = index;
    }
    while (n_ready > 0 && outcome == FINISHED) {
        const int choice = random_below(n_ready);
        thread = ready[choice];
        ready[choice] = ready[--n_ready];
        switch_from(scheduler, fibers[thread]);
    }
    if (outcome == FINISHED && n_finished < n_threads) outcome = DEADLOCK;
    for (int index = 0; index < n_threads && __tsan_destroy_fiber; ++index) __tsan_destroy_fiber(fibers[index].tracked_as);
    munmap(memory, bytes);
}

}  // namespace

extern "C" {

int emulator_thread() { return thread % block_size; }
int emulator_block() { return first_block + thread / block_size; }
int emulator_block_size() { return block_size; }
int emulator_grid_size() { return grid_size; }

void* emulator_shared(int id, unsigned long size) {
    Block& block = blocks[thread / block_size];
    if (!block.shared_variables[id]) {
        block.shared_variables[id] = block.shared_memory + block.shared_used;
        block.shared_used += (size + 15) / 16 * 16;
        if (block.shared_used > SHARED_BYTES) stop(TOO_MUCH_SHARED_MEMORY);
    }
    return block.shared_variables[id];
}

void emulator_maybe_yield() {
    if (random_below(2)) return;
    ready[n_ready++] = thread;
    pause();
}

void emulator_sync_block() {
    Block& block = blocks[thread / block_size];
    meet(block.meeting, BLOCK_BARRIER, thread / block_size * block_size, block_size, block.order);
}

// The lanes of a mask are consecutive.
void emulator_sync_warp(unsigned mask) {
    const int first = thread / WARP * WARP + __builtin_ctz(mask);
    if (!(mask >> thread % WARP & 1)) stop(DIVERGED);
    meet(warp_meetings[first], WARP_BARRIER, first, __builtin_popcount(mask), warp_order[first]);
}

unsigned long long emulator_shuffle(unsigned mask, unsigned long long value, int lane) {
    const int first = thread / WARP * WARP + __builtin_ctz(mask);
    if (!(mask >> thread % WARP & mask >> lane & 1)) stop(DIVERGED);
    Meeting& meeting = warp_meetings[first];
    unsigned long long* values = meeting.values[meeting.round % 2];
    values[thread % WARP] = value;
    meet(meeting, SHUFFLE, first, __builtin_popcount(mask), nullptr);
    return values[lane];
}

void emulator_prefetch(const void*) {}

void emulator_fail(Outcome why) { stop(why); }

void emulator_fence() {
    if (__tsan_release) __tsan_release(&fence_order), __tsan_acquire(&fence_order);
}

// A volatile read may overlap atomic writes, but not plain ones.
void __tsan_volatile_read4(void* place) { __tsan_atomic32_load(place, __ATOMIC_RELAXED); }
void __tsan_volatile_read8(void* place) { __tsan_atomic64_load(place, __ATOMIC_RELAXED); }

int emulator_launch(void (*function)(void*), void* packed, int n_blocks, int n_threads, bool together,
                    unsigned long long seed) {
    if (together && n_blocks * n_threads > MAX_THREADS) return TOO_MANY_THREADS;
    const std::lock_guard<std::mutex> lock(one_launch_at_a_time);
    kernel = function, arguments = packed, grid_size = n_blocks, block_size = n_threads, random_state = seed;
    outcome = FINISHED;
    scheduler.started = true;
    if (__tsan_get_current_fiber) scheduler.tracked_as = __tsan_get_current_fiber();
    const int first = random_below(n_blocks), step = random_below(2) ? 1 : n_blocks - 1;
    for (long turn = 0; turn < (together ? 1 : n_blocks) && outcome == FINISHED; ++turn) {
        first_block = together ? 0 : (first + turn * step) % n_blocks;
        run_blocks(together ? n_blocks : 1);
    }
    if (__tsan_acquire) __tsan_acquire(&launch_order);
    return outcome;
}
}
