// Runs the scenarios under Relacy, whose loads may return older values as the C++ memory model
// allows, and whose weak compare-exchanges fail spuriously. Each of the library's accesses is
// repeated on a Relacy variable or atomic that stands for its bytes. A schedule is a number.
#undef _FORTIFY_SOURCE // it forbids a longjmp to another stack

#include "machine/machine.h"

#include <array>
#include <cinttypes>
#include <cstdio>
#include <optional>

#include <relacy/relacy.hpp>

namespace
{

constexpr uint64_t default_schedules = 3000, long_schedules = 50000;

// Relacy's atomics must all be set before the threads start, when it is not yet known which words
// they will stand for. So each starts as zero, and holds the difference from its word's value then.
struct atomic {
    rl::atomic<uint64_t> difference{0};
    uint64_t initial = 0;
};

struct byte {
    rl::var_data *variable;
    atomic *starts_here;
};

const scenario *running;
uint64_t schedule;
unsigned step_count, steps_per_switch;

std::array<std::optional<atomic>, 256> atomics;
std::array<std::array<byte, WORD>, MAX_CELLS> cells;
size_t atomic_count, cell_count;

rl::memory_order to_relacy(int order)
{
    constexpr std::array orders = {rl::mo_relaxed, rl::mo_consume, rl::mo_acquire,
                                   rl::mo_release, rl::mo_acq_rel, rl::mo_seq_cst};
    return orders.at(static_cast<size_t>(order));
}

// An atomic access counts as a read here, so that it conflicts only with plain writes.
void check_for_race(byte &byte, const struct access &access)
{
    rl::thread_info_base &thread = *rl::ctx().threadx_;

    if (!byte.variable)
        byte.variable = rl::ctx().var_ctor();
    if (!(access.kind == WRITE ? byte.variable->store(thread) : byte.variable->load(thread))) {
        print_access(thread_number(), access.kind, access.code);
        fail("data race at this access");
    }
    if (access.kind == WRITE)
        byte.starts_here = nullptr;
}

uint64_t repeat_atomically(byte &byte, const struct access &access)
{
    if (!byte.starts_here) {
        if (access.kind == LOAD || access.kind == FAILED_UPDATE)
            return access.before; // it has had no other value
        REQUIRE(atomic_count < atomics.size());
        byte.starts_here = &*atomics[atomic_count++]; // NOLINT(bugprone-unchecked-optional-access)
        byte.starts_here->initial = access.before;
    }
    auto &[difference, initial] = *byte.starts_here;
    rl::memory_order order = to_relacy(access.order);
    rl::preemption_disabler within_one_step(rl::ctx());
    uint64_t wrong = ~(access.before ^ initial);

    if (access.kind == LOAD)
        return difference.load(order, $) ^ initial;
    if (access.kind == STORE)
        difference.store(access.after ^ initial, order, $);
    else if (access.kind == UPDATE)
        difference.exchange(access.after ^ initial, order, $);
    else
        difference.compare_exchange_strong(wrong, 0, order, $);
    return access.before;
}

template <rl::thread_id_t count>
struct test : rl::test_suite<test<count>, count> {
    static void before()
    {
        schedule++;
        step_count = 0;
        schedule_start();
        for (auto &atomic : atomics)
            atomic.emplace();
        // Left to itself Relacy switches at most steps, and so never lets one thread run far ahead.
        steps_per_switch = 1U << rl::rand(6);
    }

    static void thread(unsigned number)
    {
        thread_enter(number);
        running->threads[number]();
        thread_exit();
    }

    static void after()
    {
        schedule_finish(running);
        for (auto &atomic : atomics)
            atomic.reset();
        for (size_t cell = 0; cell < cell_count; cell++) {
            for (byte &byte : cells[cell])
                if (byte.variable)
                    rl::ctx().var_dtor(byte.variable);
            cells[cell] = {};
        }
        atomic_count = cell_count = 0;
    }
};

} // namespace

void engine_step(bool /*contended*/)
{
    if (++step_count == MAX_STEPS)
        fail("no progress in %d steps", MAX_STEPS);
    if (rl::rand(steps_per_switch) == 0) {
        rl::ctx().sched();
        thread_enter(rl::thread_index());
    }
}

void thread_yield()
{
    if (thread_number() == MAIN_THREAD || ++step_count == MAX_STEPS)
        fail("no progress in %u steps", step_count);
    rl::yield(1, $);
    thread_enter(rl::thread_index());
}

uint64_t engine_access(const struct access *access)
{
    byte *bytes = &cells[access->cell][access->offset];

    cell_count = std::max<size_t>(cell_count, access->cell + 1);
    for (unsigned i = 0; i < access->size; i++)
        check_for_race(bytes[i], *access);
    if (access->kind == READ || access->kind == WRITE)
        return 0;
    uint64_t seen = repeat_atomically(*bytes, *access);
    trace_access(access, seen);
    return seen;
}

void engine_fence(int order)
{
    rl::preemption_disabler within_one_step(rl::ctx());

    if (order == FENCE_ALL)
        rl::systemwide_fence($);
    else if (order == KERNEL_LOCK)
        rl::atomic_thread_fence(rl::mo_seq_cst, $);
    else if (order != __ATOMIC_RELAXED && order != SIGNAL_FENCE)
        rl::atomic_thread_fence(to_relacy(order), $);
}

bool engine_fails_spuriously()
{
    return rl::rand(8) == 0;
}

void engine_print_replay()
{
    printf("%" PRIu64, schedule);
}

uint64_t engine_run(const scenario *scenario, const char *replay)
{
    uint64_t count = test_long() ? long_schedules : default_schedules;
    uint64_t first = test_seed() % 40000 * long_schedules + 1; // Relacy uses 32 bits of it
    rl::ostringstream report;
    rl::test_params params;

    if (replay) {
        count = 1;
        first = strtoull(replay, nullptr, 10);
    }
    running = scenario;
    schedule = first - 1;
    params.initial_state = std::to_string(first).c_str(); // NOLINT: another kind of string
    params.iteration_count = schedule + count;
    params.execution_depth_limit = 4 * MAX_STEPS;
    params.output_stream = params.progress_stream = &report;
    if (!(count_threads(scenario) == 2 ? rl::simulate<test<2>>(params)
                                       : rl::simulate<test<3>>(params)))
        fail("Relacy reports %s", rl::test_result_str(params.test_result));
    printf("%-26s %u threads %7" PRIu64 " schedules\n", scenario->name, count_threads(scenario),
           count);
    return count;
}
