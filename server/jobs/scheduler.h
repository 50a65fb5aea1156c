/* Selects the job whose slice the GPU renders next. Live jobs have priority over batch jobs, which are
 * guaranteed 1/8 of the time. Within each priority class, start-time fair queueing gives clients equal GPU
 * time. While live jobs are expected, batch jobs keep the GPU's queue short, as queued work cannot be
 * preempted. Single-threaded and independent of GL. Times are in milliseconds. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "server/budget/budget.h"

/* Jobs above this many passes reserve memory from other pools than the short ones. */
enum { SHORT_JOB_MAX_PASSES = 64 };

/* A job's scheduling state. */
struct scheduler_entry {
    void *owner;
    uint64_t client_id;
    bool live;
    double pixel_count, pass_count;
    size_t memory_bytes; /* reserved from its first slice until scheduler_release_memory */

    /* Private to the scheduler; must be zero-initialized. */
    struct client_queue *client_queue; /* NULL unless queued */
    GList queue_link;
    double slice_ms;
    struct budget_claim memory_claim;
};

/* A granted slice, for which the client has been charged `estimate_ms`. */
struct time_slice {
    struct client_queue *client_queue;
    double estimate_ms;
};

/* `memory_bytes` bounds the memory of all started jobs together. */
struct scheduler *scheduler_create(uint64_t memory_bytes);
/* Every entry must be removed and its memory released first. */
void scheduler_destroy(struct scheduler *scheduler);

void scheduler_add_entry(struct scheduler *scheduler, struct scheduler_entry *entry);
/* No-op if `entry` is not queued. */
void scheduler_remove_entry(struct scheduler *scheduler, struct scheduler_entry *entry);
/* Whether any entry is queued, runnable or not. */
bool scheduler_has_work(const struct scheduler *scheduler);

/* Whether the slices that are granted and not complete leave room for another batch. */
bool scheduler_has_gpu_capacity(const struct scheduler *scheduler);
/* The slices that are granted from now on form one batch, and complete together. */
void scheduler_begin_batch(struct scheduler *scheduler);
/* Returns the entry to run next, or NULL if none is runnable or the batch is full. Pass each granted
 * `time_slice` to scheduler_complete_slice. */
struct scheduler_entry *scheduler_grant_slice(struct scheduler *scheduler, double now_ms,
                                              struct time_slice *time_slice);
/* Replaces the estimated charge with `cost_ms`. If `entry` is not NULL, also updates later estimates. */
void scheduler_complete_slice(struct scheduler *scheduler, const struct time_slice *time_slice,
                              struct scheduler_entry *entry, double cost_ms, double now_ms);

/* Call it for every entry that was added. No-op if `entry` has no reservation. */
void scheduler_release_memory(struct scheduler_entry *entry);
size_t scheduler_get_reserved_bytes(const struct scheduler *scheduler);
