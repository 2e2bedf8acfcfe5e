/* The memory that threads can share: the static data of the library and the scenarios, and what a
 * substitute for os.c maps. Unmapping takes effect at once: any later access fails the schedule. */
#include "machine.h"

#include <os/os.h>

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HEAP_SIZE (32 * MIB)
#define HEAP_ADDRESS                                                                               \
    ((void *)0x2000000000) /* the library hashes addresses, and a run must replay */
#define STATIC_SIZE MIB
#define PAGE (4 * KIB) /* of this file's tables; mappings keep to the host's page size */
#define PAGES (HEAP_SIZE / PAGE)

enum page_state { UNMAPPED, ZERO, WRITTEN };

static struct memory {
    char *heap, *statics;
    size_t mapped_bytes;
    unsigned char pages[PAGES];
} now, saved;
static size_t static_size, host_page, pages_ever_used;

struct os os = {.ceiling = HEAP_SIZE};
static struct os saved_os;

/* By word, heap first and then static data: its cell plus one, or 0. */
static uint16_t cell_of_word[(HEAP_SIZE + STATIC_SIZE) / WORD];
static struct cell {
    size_t word;
    unsigned users; /* a bit for each thread */
    bool written;
} cells[MAX_CELLS];
static unsigned cell_count;

static bool contended[COUNT_OF(cell_of_word)];
static size_t contended_count;

/* Finds the variables of the shared object that holds `code`. */
static int find_variables(struct dl_phdr_info *object, size_t size, void *code)
{
    uintptr_t offset = (uintptr_t)code - object->dlpi_addr, start = 0, end = 0;
    size_t local_size = 0;

    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD)
            end = segment->p_vaddr + segment->p_memsz;
        else if (segment->p_type == PT_GNU_RELRO)
            start = segment->p_vaddr + segment->p_memsz;
        else if (segment->p_type == PT_TLS)
            local_size = segment->p_memsz;
    }
    if (offset >= end)
        return 0;
    now.statics = (char *)(object->dlpi_addr + start);
    static_size = end - start;
    threads_start(object->dlpi_tls_data, local_size);
    return 1;
}

void memory_start(const struct scenario *scenario)
{
    REQUIRE(dl_iterate_phdr(find_variables, (void *)(uintptr_t)scenario->verify));
    REQUIRE(static_size <= STATIC_SIZE);
    host_page = (size_t)sysconf(_SC_PAGESIZE);
    now.heap =
        mmap(HEAP_ADDRESS, HEAP_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(now.heap == HEAP_ADDRESS);
}

void memory_save(void)
{
    saved = now;
    saved_os = os;
    saved.heap = malloc(HEAP_SIZE);
    saved.statics = malloc(static_size);
    REQUIRE(saved.heap && saved.statics);
    memcpy(saved.heap, now.heap, pages_ever_used * PAGE);
    memcpy(saved.statics, now.statics, static_size);
}

void memory_restore(void)
{
    for (size_t page = 0; page < pages_ever_used; page++) {
        if (saved.pages[page] == WRITTEN)
            memcpy(now.heap + page * PAGE, saved.heap + page * PAGE, PAGE);
        else if (now.pages[page] == WRITTEN)
            memset(now.heap + page * PAGE, 0, PAGE);
    }
    memcpy(now.pages, saved.pages, pages_ever_used);
    memcpy(now.statics, saved.statics, static_size);
    now.mapped_bytes = saved.mapped_bytes;
    os = saved_os;
    while (cell_count)
        cell_of_word[cells[--cell_count].word] = 0;
}

static size_t heap_offset(const volatile void *address)
{
    return (uintptr_t)address - (uintptr_t)now.heap;
}

static size_t static_offset(const volatile void *address)
{
    return (uintptr_t)address - (uintptr_t)now.statics;
}

bool memory_touch(const volatile void *address, bool write, const void *code)
{
    size_t page = heap_offset(address) / PAGE;

    if (page >= PAGES)
        return static_offset(address) < static_size;
    if (now.pages[page] == UNMAPPED) {
        print_access(thread_number(), write ? WRITE : READ, code);
        fail("that memory is not mapped");
    }
    if (write)
        now.pages[page] = WRITTEN;
    return true;
}

static size_t word_at(const volatile void *address)
{
    size_t offset = heap_offset(address);

    return (offset < HEAP_SIZE ? offset : HEAP_SIZE + static_offset(address)) / WORD;
}

unsigned memory_cell(const volatile void *address, bool write)
{
    size_t word = word_at(address);

    if (!cell_of_word[word]) {
        REQUIRE(cell_count < MAX_CELLS);
        cells[cell_count++] = (struct cell){.word = word};
        cell_of_word[word] = (uint16_t)cell_count;
    }
    struct cell *cell = &cells[cell_of_word[word] - 1];
    cell->users |= 1U << thread_number();
    cell->written |= write;
    if (cell->written && cell->users & (cell->users - 1) && !contended[word]) {
        contended[word] = true;
        contended_count++;
    }
    return cell_of_word[word] - 1U;
}

bool memory_is_contended(const volatile void *address)
{
    return contended[word_at(address)];
}

size_t memory_contended_words(void)
{
    return contended_count;
}

void memory_access(const volatile void *address, size_t size, enum access_kind kind,
                   const void *code)
{
    struct access access = {.kind = kind, .code = code};

    for (const volatile char *at = address; size; at += access.size, size -= access.size) {
        access.offset = (unsigned)((uintptr_t)at % WORD);
        access.size = size < WORD - access.offset ? (unsigned)size : WORD - access.offset;
        if (!memory_touch(at, kind == WRITE, code))
            return;
        if (thread_number() != MAIN_THREAD) {
            access.cell = memory_cell(at, kind == WRITE);
            engine_access(&access);
        }
    }
}

static size_t count_pages(size_t size)
{
    return (size + host_page - 1) / host_page * (host_page / PAGE);
}

static void fence(int kind)
{
    if (thread_number() != MAIN_THREAD)
        engine_fence(kind);
}

/* The lowest address that fits, so that addresses recur as soon as they can. */
void *gsv_os_map(size_t size, bool for_huge_pages)
{
    size_t count = count_pages(size), first = 0, end = 0;

    (void)for_huge_pages;
    fence(KERNEL_LOCK);
    for (; end - first < count; end++) {
        REQUIRE(end < PAGES);
        if (now.pages[end] != UNMAPPED)
            first = end + 1;
    }
    memset(now.pages + first, ZERO, count);
    if (end > pages_ever_used)
        pages_ever_used = end;
    now.mapped_bytes += count * PAGE;
    if (now.mapped_bytes > os.ceiling)
        fail("%zu bytes are mapped, but the limit is %zu", now.mapped_bytes, os.ceiling);
    return now.heap + first * PAGE;
}

/* Counts as a write to every word, and so races with any access that is not ordered before it. */
static void drop_pages(size_t first, size_t count, enum page_state state, const void *code)
{
    REQUIRE(first + count <= PAGES);
    if (memchr(now.pages + first, UNMAPPED, count))
        fail("gave back memory that is not mapped");
    for (unsigned cell = 0; cell < cell_count; cell++) {
        size_t word = cells[cell].word;

        if (word * WORD / PAGE - first < count && cell_of_word[word] == cell + 1) {
            memory_access(now.heap + word * WORD, WORD, WRITE, code);
            if (state == UNMAPPED)
                cell_of_word[word] = 0;
        }
    }
    for (size_t page = first; page < first + count; page++)
        if (now.pages[page] == WRITTEN)
            memset(now.heap + page * PAGE, 0, PAGE);
    memset(now.pages + first, (int)state, count);
}

static void unmap(void *memory, size_t count, const void *code)
{
    REQUIRE(heap_offset(memory) % host_page == 0);
    drop_pages(heap_offset(memory) / PAGE, count, UNMAPPED, code);
    now.mapped_bytes -= count * PAGE;
    fence(KERNEL_LOCK);
}

bool gsv_os_unmap(void *memory, size_t size)
{
    if (os.unmaps_to_refuse) {
        os.unmaps_to_refuse--;
        return false;
    }
    unmap(memory, count_pages(size), CALLER);
    return true;
}

/* What grows always moves. */
void *gsv_os_remap(void *memory, size_t old_size, size_t new_size)
{
    size_t had = count_pages(old_size), needs = count_pages(new_size);

    if (needs <= had) {
        unmap((char *)memory + needs * PAGE, had - needs, CALLER);
        return memory;
    }
    char *moved = gsv_os_map(new_size, false);
    for (size_t offset = 0; offset < had * PAGE; offset += PAGE)
        if (now.pages[(heap_offset(memory) + offset) / PAGE] == WRITTEN &&
            memory_touch(moved + offset, true, CALLER))
            memcpy(moved + offset, (char *)memory + offset, PAGE);
    unmap(memory, had, CALLER);
    return moved;
}

bool gsv_os_purge(void *memory, size_t size)
{
    size_t first = count_pages(heap_offset(memory));
    size_t end = (heap_offset(memory) + size) / host_page * (host_page / PAGE);

    if (first < end)
        drop_pages(first, end - first, ZERO, CALLER);
    return true;
}

bool gsv_os_advise(void *memory, size_t size, gsv_advice advice)
{
    (void)advice;
    return memory_touch(memory, false, CALLER) &&
           memory_touch((char *)memory + size - 1, false, CALLER);
}

bool gsv_os_can_fence_all(void)
{
    return true;
}

bool gsv_os_fence_all(void)
{
    if (os.fences_to_refuse) {
        os.fences_to_refuse--;
        return false;
    }
    fence(FENCE_ALL);
    return true;
}

uint64_t gsv_os_milliseconds(void)
{
    return os.milliseconds;
}

size_t os_mapped_bytes(void)
{
    return now.mapped_bytes;
}
