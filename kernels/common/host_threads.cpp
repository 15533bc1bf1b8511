// The host's threads, which are compiled once and linked into every program.
#include "host_threads.cuh"

#include <atomic>
#include <chrono>
#include <future>
#include <thread>
#include <vector>

// Functions of Python's C API. They come as pointers, so that one build serves every version of Python.
struct Interpreter {
    void* (*release)();
    void (*acquire)(void* state);
    int (*run_signal_handlers)();  // nonzero if a handler raised. Null off the main thread, where no handler runs.
};

struct Launch {
    using Clock = std::chrono::steady_clock;
    // Taking the interpreter's lock can mean waiting 5 ms for another Python thread.
    static constexpr std::chrono::milliseconds INTERVAL{100};

    const Interpreter& python;
    void* state;
    Clock::time_point last_check = Clock::now();
    std::atomic<bool> is_stopped{false};

    // For the thread that called from Python. ctypes raises the handler's exception once the kernel returns.
    void check_signals() {
        if (!python.run_signal_handlers || is_stopped || Clock::now() - last_check < INTERVAL) return;
        python.acquire(state);
        is_stopped = python.run_signal_handlers() != 0;
        state = python.release();
        last_check = Clock::now();
    }
};

// longjmp is safe because kernels own nothing that needs destroying.
void HostBlock::leave_if_stopped() {
    patience = PATIENCE;
    if (is_caller) launch.check_signals();
    if (launch.is_stopped) longjmp(way_out, 1);
}

void HostBlock::give_up_core(int n_tries) {
    leave_if_stopped();
    if (n_tries < 4000) return std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::microseconds(50));
}

static __attribute__((noinline)) void run_block(HostKernel kernel, const void* args, HostBlock block) {
    // A signal handler can launch a kernel in the middle of another.
    HostBlock* const outer = this_block;
    this_block = &block;
    if (setjmp(block.way_out) == 0) kernel(args);
    this_block = outer;
}

int run_blocks(HostKernel kernel, const void* args, int count, bool together, const Interpreter& python) {
    Launch launch = {python, python.release()};
    const auto run = [&](int index, bool is_caller) { run_block(kernel, args, {index, count, launch, is_caller}); };
    std::vector<std::future<void>> others;
    int index = 1;
    try {
        others.reserve(count - 1);
        for (; index < count; ++index) others.push_back(std::async(std::launch::async, run, index, false));
    } catch (const std::exception&) {
        // The system allows no more threads, so the remaining blocks take turns on this one.
    }
    const bool has_failed = together && index < count;
    if (has_failed) launch.is_stopped = true;
    else run(0, true);
    for (; index < count && !has_failed; ++index) run(index, true);
    for (std::future<void>& other : others) {
        while (other.wait_for(Launch::INTERVAL) == std::future_status::timeout) launch.check_signals();
    }
    python.acquire(launch.state);
    return has_failed;
}
