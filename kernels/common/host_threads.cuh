// Running a kernel's blocks on host threads, and stopping them when Python gets a signal such as Ctrl-C.
// The work is in host_threads.cpp, because the standard library's threads are slow to compile in every program.
#pragma once
#include <setjmp.h>

struct Interpreter;
struct Launch;

struct HostBlock {
    // The items that a block visits between checks for a signal: enough to hide the cost of reading the clock.
    static constexpr long long PATIENCE = 4096;

    int index;
    int count;
    Launch& launch;
    bool is_caller;
    long long patience = PATIENCE;
    jmp_buf way_out = {};

    __attribute__((cold)) void leave_if_stopped();

    // Pause a block that is waiting for another.
    // It spins at first, and then gives up its core, which the other may need.
    void wait_a_little(int n_tries) {
        if (n_tries >= 2000) give_up_core(n_tries);
    }
    void give_up_core(int n_tries);
};

inline thread_local HostBlock* this_block;

using HostKernel = void (*)(const void* args);

// Return 0, or 1 if blocks that must run together could not all be started.
int run_blocks(HostKernel kernel, const void* args, int count, bool together, const Interpreter& python);
