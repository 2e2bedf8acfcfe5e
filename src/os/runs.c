#include "runs.h"

#include "os.h"
#include "watch.h"

#include <string.h>
#include <sys/auxv.h>

constexpr size_t UNITS = 64;

constexpr uint64_t ALL_FREE = UINT64_MAX;

static bool has_large_units(const gsv_units *units)
{
    return units->size > MAX_IN_SMALL_UNITS;
}

/* A large unit is whole pages, so that a purge zeroes all of it; and an odd number of them, or the
 * first pages of many arenas would all compete for a few sets of the TLB. */
static size_t unit_size(bool large)
{
    if (!large)
        return SMALL_UNIT;
    size_t page = getauxval(AT_PAGESZ);

    return (GSV_BLOCK_SIZE / page | 1) * page;
}

static size_t count_units(const gsv_units *units)
{
    size_t unit = unit_size(has_large_units(units));

    return (units->size + unit - 1) / unit;
}

static uint64_t low_bits(size_t count)
{
    return ((uint64_t)1 << count) - 1;
}

/* Clears `bits` if `*free` is still the run's value. */
// NOLINTNEXTLINE(readability-non-const-parameter): the CAS writes it
static bool take_bits(gsv_run *run, uint64_t *free, uint64_t bits)
{
    /* Acquire: pairs with the release in free_bits. */
    if (!atomic_compare_exchange_strong_explicit(&run->free, free, *free & ~bits,
                                                 memory_order_acquire, memory_order_relaxed))
        return false;
    echo_acquire(run);
    return true;
}

/* Returns the run's new value. */
static uint64_t free_bits(gsv_run *run, uint64_t bits)
{
    echo_release(run);
    /* Release: pairs with the acquire in take_bits. Hands over the memory and the run's start. */
    uint64_t before = atomic_fetch_or_explicit(&run->free, bits, memory_order_release);
    INVARIANT(I9, (before & bits) == 0);
    return before | bits;
}

/* A retry means that another thread took or freed units. The run may have been unmapped and mapped
 * again meanwhile, but ABA is harmless: its start is read only once the units are this thread's. */
static char *take_from(gsv_run *run, size_t count, size_t unit)
{
    for (uint64_t free = load_relaxed(&run->free);;) {
        uint64_t fits = free;

        for (size_t i = 1; i < count && fits; i++)
            fits &= free >> i;
        if (!fits)
            return nullptr;
        size_t first = (size_t)__builtin_ctzll(fits);
        if (take_bits(run, &free, low_bits(count) << first))
            return load_relaxed(&run->start) + first * unit;
    }
}

/* Makes a mapping a run whose `free` units others may take. Fails if the table is full. */
static bool enter_run(gsv_run_table *table, gsv_units *units, uint64_t free)
{
    for (size_t i = 0; i < RUNS_PER_TABLE; i++) {
        gsv_run *run = &table->runs[i];
        char *none = nullptr;

        if (load_relaxed(&run->start) || !cas_relaxed(&run->start, &none, units->start))
            continue;
        units->run = (uint16_t)i;
        free_bits(run, free);
        raise_to(&table->count, i + 1);
        store_relaxed(&table->hint, i);
        return true;
    }
    return false;
}

/* Adjacent mappings merge, and could then get a huge page, however little of it is in use. A
 * kernel without huge pages refuses that advice, and nothing is lost. A run that cannot be kept out
 * of core dumps becomes an ordinary one. */
static bool add_run(gsv_runs *runs, gsv_units *units)
{
    bool large = has_large_units(units);
    size_t size = UNITS * unit_size(large);

    units->os_calls++;
    if (!(units->start = gsv_os_map(size, false)))
        return false;
    gsv_os_advise(units->start, size, GSV_ADVISE_NOT_HUGE);
    units->os_calls += 1U + units->secret;
    bool serves = !units->secret || gsv_os_advise(units->start, size, GSV_ADVISE_NO_DUMP);
    if (enter_run(&runs->tables[large][units->secret && serves], units,
                  serves ? ~low_bits(count_units(units)) : ALL_FREE))
        return serves;
    gsv_os_unmap(units->start, size);
    return false;
}

bool gsv_runs_take(gsv_runs *runs, gsv_units *units)
{
    bool large = has_large_units(units);
    gsv_run_table *table = &runs->tables[large][units->secret];
    size_t count = load_relaxed(&table->count), hint = load_relaxed(&table->hint);
    size_t wanted = count_units(units), unit = unit_size(large);

    for (size_t tried = 0, i = hint; tried < count; tried++, i++) {
        i = i < count ? i : 0;
        units->start = take_from(&table->runs[i], wanted, unit);
        if (!units->start)
            continue;
        if (i != hint)
            store_relaxed(&table->hint, i);
        units->run = (uint16_t)i;
        return true;
    }
    return add_run(runs, units);
}

/* The caller has all of its units. Returns false if they are still mapped. */
static bool remove_run(gsv_run *run, bool large)
{
    if (!gsv_os_unmap(load_relaxed(&run->start), UNITS * unit_size(large)))
        return false;
    store_relaxed(&run->start, nullptr);
    return true;
}

static void remove_if_empty(gsv_run *run, uint64_t free, bool large)
{
    if (free == ALL_FREE && take_bits(run, &free, ALL_FREE) && !remove_run(run, large))
        free_bits(run, ALL_FREE);
}

static uint64_t bits_of(const gsv_run *run, const gsv_units *units)
{
    size_t offset = (size_t)(units->start - load_relaxed(&run->start));

    return low_bits(count_units(units)) << offset / unit_size(has_large_units(units));
}

bool gsv_runs_give(gsv_runs *runs, gsv_units *units)
{
    bool large = has_large_units(units);
    gsv_run *run = &runs->tables[large][units->secret].runs[units->run];
    uint64_t bits = bits_of(run, units), others = ~bits;
    size_t size = count_units(units) * unit_size(large);

    if (take_bits(run, &others, others)) {
        units->os_calls++;
        if (remove_run(run, large))
            return true;
        free_bits(run, others);
        return false;
    }
    if (size >= SMALL_PAGE) {
        units->os_calls++;
        if (!gsv_os_purge(units->start, size))
            memset(units->start, 0, size); /* locked, so resident whatever is done */
    }
    remove_if_empty(run, free_bits(run, bits), large);
    return true;
}

void gsv_runs_put_by(gsv_runs *runs, const gsv_units *units)
{
    gsv_run *run = &runs->tables[false][units->secret].runs[units->run];

    free_bits(run, bits_of(run, units));
}

void gsv_runs_trim(gsv_runs *runs)
{
    for (size_t kind = 0; kind < 4; kind++) {
        gsv_run_table *table = &runs->tables[kind / 2][kind % 2];

        for (size_t i = load_relaxed(&table->count); i-- > 0;)
            remove_if_empty(&table->runs[i], load_relaxed(&table->runs[i].free), kind / 2);
    }
}
