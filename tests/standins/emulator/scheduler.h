// What a kernel may ask of the scheduler that runs its threads.
#pragma once

// How a launch ended. `_FAULTS` in __init__.py puts each into words.
enum Outcome {
    FINISHED,
    DEADLOCK,
    DIVERGED,
    TOO_MUCH_SHARED_MEMORY,
    TOO_MANY_THREADS,
    MISALIGNED,
    OUTSIDE_SHARED_MEMORY,
    TRAPPED,
};

extern "C" {
int emulator_thread();
int emulator_block();
int emulator_block_size();
int emulator_grid_size();
void* emulator_shared(int id, unsigned long size);
void emulator_maybe_yield();
void emulator_sync_block();
void emulator_sync_warp(unsigned mask);
unsigned long long emulator_shuffle(unsigned mask, unsigned long long value, int lane);
void emulator_fence();
void emulator_prefetch(const void* place);
// End the launch. This does not return.
void emulator_fail(Outcome why);
}
