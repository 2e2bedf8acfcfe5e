/* The write path of a log-structured store. Records go into a memtable, and a thread flushes each
 * full one to a sorted file, a run. Any number of threads may put and get. */
#ifndef STORE_H
#define STORE_H

#include "skiplist.h"

#include <gsvheap/rolling.h>

#include <pthread.h>
#include <semaphore.h>

typedef struct run {
    struct run *older;
    record *records; /* the file, mapped */
    size_t count;
} run;

typedef struct store {
    gsv_rolling *memtables;
    size_t threshold; /* the bytes at which a memtable is full */
    _Atomic(run *) runs;
    sem_t to_flush;
    pthread_t flusher;
} store;

/* Each exits the process if the system refuses. The runs are temporary files. */
void store_open(store *self, size_t threshold);
void store_put(store *self, const record *given);
bool store_get(store *self, uint64_t key, record *found);

/* Flushes what is left, and ends the flusher. Only gets may follow, and then the close. */
void store_finish(store *self);
void store_close(store *self);

#endif
