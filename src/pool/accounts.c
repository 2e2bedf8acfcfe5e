#include "accounts.h"

#include <string.h>

constexpr uint64_t FNV_BASIS = 0xcbf29ce484222325U;
constexpr uint64_t FNV_PRIME = 0x100000001b3U;

static size_t name_length(const char *name)
{
    size_t length = strnlen(name, GSV_NAME_SIZE - 1);

    /* A character of UTF-8 has up to three continuation bytes. */
    while (length > GSV_NAME_SIZE - 4 && (name[length] & 0xc0) == 0x80)
        length--;
    return length;
}

void gsv_copy_name(char to[GSV_NAME_SIZE], const char *name)
{
    memcpy(to, name, name_length(name));
}

/* An account goes by the name's hash alone, so nobody waits for another thread to copy the name. */
uint16_t gsv_account_find(gsv_accounts *accounts, const char *name)
{
    size_t length = name_length(name);
    uint64_t hash = FNV_BASIS;

    if (!length)
        return UNNAMED;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)name[i]) * FNV_PRIME;
    hash += !hash;
    for (size_t tried = 0; tried < ACCOUNTS - FIRST_NAMED; tried++) {
        size_t index = FIRST_NAMED + (hash / 2 + tried) % (ACCOUNTS - FIRST_NAMED);
        uint64_t seen = load_relaxed(&accounts->hashes[index]);
        gsv_account *account = &accounts->of[index];

        if (!seen && cas_relaxed(&accounts->hashes[index], &seen, hash)) {
            gsv_copy_name(account->name, name);
            echo_release(account);
            /* Release: pairs with the acquire in is_open. */
            atomic_store_explicit(&account->has_name, true, memory_order_release);
        }
        if (!seen || seen == hash)
            return (uint16_t)index;
    }
    store_relaxed(&accounts->hashes[OTHER_NAMES], 1);
    return OTHER_NAMES;
}

void gsv_account_add(gsv_account *account, size_t bytes, size_t arenas)
{
    if (arenas)
        add_relaxed(&account->arenas, arenas);
    raise_to(&account->peak, at_least_zero(add_relaxed(&account->held, bytes) + bytes));
}

void gsv_account_review(gsv_account *account, gsv_part *part)
{
    size_t unposted = load_relaxed(&part->unposted);

    part->highest = (ptrdiff_t)unposted;
    if (part->highest >= 0 && part->highest <= MAX_UNPOSTED) {
        raise_to(&account->peak, at_least_zero(load_relaxed(&account->held) + unposted));
        return;
    }
    part->highest = 0;
    store_relaxed(&part->unposted, 0);
    gsv_account_add(account, unposted, 0);
}

static bool is_open(gsv_accounts *accounts, size_t index)
{
    if (!load_relaxed(&accounts->hashes[index]))
        return index == UNNAMED;
    /* Acquire: pairs with the release in gsv_account_find. */
    return index == OTHER_NAMES ||
           atomic_load_explicit(&accounts->of[index].has_name, memory_order_acquire);
}

bool gsv_report_next_name(size_t *cursor, gsv_name_report *row)
{
    gsv_accounts *accounts = gsv_the_default_pool.accounts;

    while (*cursor < ACCOUNTS && !is_open(accounts, *cursor))
        ++*cursor;
    if (*cursor >= ACCOUNTS)
        return false;
    size_t index = (*cursor)++;
    gsv_account *account = &accounts->of[index];

    echo_acquire(account);
    *row = (gsv_name_report){.arenas = load_relaxed(&account->arenas),
                             .held = load_relaxed(&account->held),
                             .largest_cycle = load_relaxed(&account->largest_cycle)};
    gsv_copy_name(row->name, index == OTHER_NAMES ? "(other names)" : account->name);
    for (size_t i = 0; index == UNNAMED && i < ROWS; i++) {
        row->arenas += load_relaxed(&accounts->parts[i].arenas);
        row->held += load_relaxed(&accounts->parts[i].unposted);
    }
    row->arenas = at_least_zero(row->arenas);
    row->held = at_least_zero(row->held);
    raise_to(&account->peak, row->held);
    row->peak = load_relaxed(&account->peak);
    for (size_t why = 0; why <= GSV_INVALID; why++)
        row->refusals[why] = load_relaxed(&account->refusals[why]);
    return true;
}
