#include "server/import/preprocess/remap.h"

#include <glib.h>
#define XXH_INLINE_ALL /* a call costs as much as hashing a short key */
#include <xxhash.h>

#include "server/import/preprocess/parallel_for.h"

/* Records are sharded by hash, so that each shard's hash table fits in one core's cache. */
#define SHARD_RECORDS 16384
#define EMPTY_SLOT UINT32_MAX

struct remap_entry {
    uint32_t hash, index;
};

struct remap_context {
    const char *records;
    size_t count, key_size, stride;
    size_t shard_count;
    uint32_t *first_indices;     /* each record's hash, then the index of its first occurrence */
    struct remap_entry *entries; /* sorted by shard */
    size_t *shard_ends;          /* end offset of each shard in `entries` */
};

static void hash_records(void *argument, size_t block)
{
    struct remap_context *context = argument;
    for (size_t i = block * SHARD_RECORDS; i < MIN(context->count, (block + 1) * SHARD_RECORDS); i++)
        context->first_indices[i] =
            (uint32_t)XXH3_64bits(context->records + i * context->stride, context->key_size);
}

static size_t get_shard(const struct remap_context *context, uint32_t hash)
{
    return (uint64_t)hash * context->shard_count >> 32;
}

/* A stable counting sort by shard. */
static void scatter_to_shards(struct remap_context *context)
{
    for (size_t i = 0; i < context->count; i++)
        context->shard_ends[get_shard(context, context->first_indices[i]) + 1]++;
    for (size_t shard = 1; shard < context->shard_count; shard++)
        context->shard_ends[shard] += context->shard_ends[shard - 1];
    for (size_t i = 0; i < context->count; i++)
        context->entries[context->shard_ends[get_shard(context, context->first_indices[i])]++] =
            (struct remap_entry){context->first_indices[i], (uint32_t)i};
}

static void find_first_occurrences(void *argument, size_t shard)
{
    struct remap_context *context = argument;
    size_t start = shard > 0 ? context->shard_ends[shard - 1] : 0;
    size_t mask = ((size_t)1 << g_bit_storage((context->shard_ends[shard] - start) * 3 / 2)) - 1;
    /* An open-addressing hash table with linear probing. */
    g_autofree struct remap_entry *table =
        memset(g_new(struct remap_entry, mask + 1), 0xff, (mask + 1) * sizeof *table);
    for (const struct remap_entry *entry = context->entries + start;
         entry < context->entries + context->shard_ends[shard]; entry++) {
        const char *record = context->records + entry->index * context->stride;
        size_t slot = entry->hash & mask;
        while (
            table[slot].index != EMPTY_SLOT &&
            (table[slot].hash != entry->hash ||
             memcmp(context->records + table[slot].index * context->stride, record, context->key_size) != 0))
            slot = (slot + 1) & mask;
        if (table[slot].index == EMPTY_SLOT)
            table[slot] = *entry;
        context->first_indices[entry->index] = table[slot].index;
    }
}

uint32_t remap_generate(uint32_t *remap, const void *records, size_t count, size_t key_size, size_t stride)
{
    size_t shard_count = (count + SHARD_RECORDS - 1) / SHARD_RECORDS;
    g_autofree struct remap_entry *entries = g_new(struct remap_entry, count);
    g_autofree size_t *shard_ends = g_new0(size_t, shard_count + 1);
    struct remap_context context = {records,     count, key_size, stride,
                                    shard_count, remap, entries,  shard_ends};
    parallel_for(shard_count, hash_records, &context);
    scatter_to_shards(&context);
    parallel_for(shard_count, find_first_occurrences, &context);

    /* A first occurrence gets the next id; a duplicate copies the id of its first occurrence. */
    uint32_t unique_count = 0;
    for (size_t i = 0; i < count; i++)
        remap[i] = remap[i] == i ? unique_count++ : remap[remap[i]];
    return unique_count;
}
