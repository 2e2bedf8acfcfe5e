#include "model.h"

#include "calls.h"
#include "fake_os.h"

#include <setjmp.h>

static const uint8_t *input, *input_end;

/* Faults hide in long runs of a few kinds of call, so each program leaves some things out, and
 * does others much more often. */
static struct {
    operation operations[64];
    size_t operation_count;
    size_t total_weight;
    size_t slots;
    size_t marks;
    size_t option_rarity;
    bool always_recycles;
    bool always_secret;
    size_t size_classes;
    size_t size_mask; /* with few distinct sizes, addresses coincide more often */
} habits;

static thread_local jmp_buf *way_out;

size_t choose(size_t bound)
{
    return input < input_end ? *input++ % bound : 0;
}

bool one_in(size_t chances)
{
    return choose(chances) == chances - 1;
}

/* Mostly small; sometimes just under a power of two, or enough for a mapping of its own. */
size_t choose_size(void)
{
    size_t class = choose(256) * habits.size_classes / 256, fine = choose(256) & habits.size_mask;

    if (class < 10)
        return fine / 64 * 8;
    if (class < 140)
        return fine;
    if (class < 200)
        return fine * 17;
    if (class < 228)
        return fine * 257;
    if (class < 244)
        return (16 * KIB << class % 4) - fine;
    return class < 254 ? fine * 2 * KIB : (class - 253) * 1100 * KIB - fine;
}

size_t choose_limit(void)
{
    return one_in(3) ? 256 * KIB + choose(256) * 9001 : 0;
}

gsv_options choose_options(slot *it)
{
    /* A child has fewer, so that it inherits more. */
    size_t rarity = habits.option_rarity * (it->above ? 2 : 1);
    gsv_options options = {};

    options.min_size = one_in(6 * rarity) ? choose(256) * KIB : 0;
    options.max_size = one_in(6 * rarity) ? 256 * KIB + choose(4) * 50 * KIB : 0;
    options.align = one_in(2 * rarity) ? (size_t)1 << choose(one_in(8) ? 14 : 7) : 0;
    options.growth = one_in(3 * rarity) ? GSV_LINEAR : GSV_BOOST;
    options.limit = one_in(rarity) ? choose_limit() : 0;
    options.pool = one_in(2 * rarity) ? ledger.pools[choose(POOLS)] : nullptr;
    options.secret = one_in(4 * rarity) || (habits.always_secret && !it->above);
    options.recycle = one_in(3 * rarity) || (habits.always_recycles && !it->above);
    if (one_in(3 * rarity)) {
        options.on_failure = fail_step;
        options.context = it;
    }
    return options;
}

size_t most_marks(void)
{
    return habits.marks;
}

slot *choose_slot(void)
{
    return &ledger.slots[choose(habits.slots)];
}

static void choose_habits(void)
{
    const operation *const lists[] = {arena_operations, object_operations, pool_operations};
    size_t bits = 0;

    habits.operation_count = habits.total_weight = 0;
    habits.slots = one_in(4) ? 1 : 1 + choose(SLOTS);
    habits.marks = 1 + choose(MOST_MARKS);
    habits.size_classes = one_in(3) ? 140 + choose(116) : 256;
    habits.size_mask = one_in(3) ? 0xc0 : 0xff;
    habits.option_rarity = one_in(2) ? 8 : 1;
    habits.always_recycles = one_in(3);
    habits.always_secret = one_in(8);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const operation *next = lists[i]; next->name; next++) {
            static const size_t emphases[] = {1, 1, 5, 0};
            operation *own = &habits.operations[habits.operation_count];

            bits = habits.operation_count % 4 ? bits / 4 : choose(256);
            REQUIRE(habits.operation_count++ < COUNT_OF(habits.operations));
            *own = *next;
            own->weight *= emphases[bits % 4];
            habits.total_weight += own->weight;
        }
    }
}

static const operation *choose_operation(void)
{
    const operation *next = habits.operations, *last = next + habits.operation_count - 1;
    size_t ticket = choose(256) * 256;

    ticket = (ticket + choose(256)) * habits.total_weight >> 16;
    for (; ticket >= next->weight && next < last; next++)
        ticket -= next->weight;
    return next;
}

void fail_step(gsv_failure why, void *context)
{
    ledger_told(why, context);
    /* A cleanup must return. */
    if (way_out && !ledger.ending_count)
        longjmp(*way_out, 1);
}

static void operate(slot *it)
{
    const operation *chosen = choose_operation();

    if (!is_open(it)) {
        open_slot(it);
    } else if (ledger.object_count >= MOST_OBJECTS / 2) {
        trace("%td: close_slot, to make room", it - ledger.slots);
        close_slot(it);
    } else if (it->arena || !chosen->needs_arena) {
        trace("%td: %s", it - ledger.slots, chosen->name);
        chosen->call(it);
    }
}

static void step(void *it, [[maybe_unused]] size_t thread)
{
    jmp_buf here;

    way_out = one_in(4) ? &here : nullptr;
    if (setjmp(here))
        ledger_refused();
    else
        operate(it);
    way_out = nullptr;
}

static bool read_step(const uint8_t *program_end)
{
    input = input_end;
    input_end = program_end - input > MODEL_STEP ? input + MODEL_STEP : program_end;
    return input < input_end;
}

size_t model_run(const uint8_t *program, size_t size)
{
    size_t steps = 0;

    ledger_start();
    input_end = program;
    read_step(program + size);
    choose_habits();
    create_pools();
    for (; ledger_audit(), read_step(program + size); steps++) {
        slot *it = choose_slot();

        /* Any arena may pass between threads, and a shared one then divides its blocks. */
        if (one_in(64)) {
            trace("on another thread:");
            ledger.other_threads++;
            run_threads(1, step, it);
        } else {
            step(it, 0);
        }
    }

    fake_os_heal();
    for (slot *it = ledger.slots; it < ledger.slots + SLOTS; it++) {
        trace("%td: close_slot, at the end", it - ledger.slots);
        close_slot(it);
        ledger_audit();
    }
    REQUIRE(ledger.object_count == 0);
    destroy_pools();
    return steps;
}
