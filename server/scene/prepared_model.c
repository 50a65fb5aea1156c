/* The file is read with pread, never mapped: a mapping would raise SIGBUS if the file were truncated. */
#include "server/scene/prepared_model.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <lz4.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "server/scene/bounds.h"
#include "server/scene/file_fingerprint.h"
#include "server/scene/format_validation.h"

/* Reference-counted with g_atomic_rc_box. */
struct model_storage {
    struct prepared_model model; /* first, so that the pointer given to callers converts back */
    int descriptor;
    struct format_footer footer;
    struct format_tables tables;
    char *table_bytes;
    atomic_bool is_damaged;
};

static struct model_storage *get_storage(const struct prepared_model *model)
{
    return (struct model_storage *)model;
}

static bool read_exactly(int descriptor, void *output, size_t size, uint64_t offset, struct error *error)
{
    for (size_t total = 0; total < size;) {
        ssize_t count = pread(descriptor, (char *)output + total, size - total, (off_t)(offset + total));
        if (count == 0)
            return error_set(error, ERROR_MODEL, "the file is truncated before byte %" PRIu64, offset + size);
        if (count < 0 && errno != EINTR)
            return error_set(error, ERROR_SYSTEM, "%s", g_strerror(errno));
        total += (size_t)MAX(count, 0);
    }
    return true;
}

static bool read_footer(struct model_storage *storage, const char *path, struct error *error)
{
    struct stat status;
    storage->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (storage->descriptor < 0 || fstat(storage->descriptor, &status) != 0)
        return error_set(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_SYSTEM, "%s", g_strerror(errno));
    uint64_t file_size = storage->model.file_size = (uint64_t)status.st_size;
    if (file_size < sizeof storage->footer)
        return error_set(error, ERROR_MODEL, "file size %" PRIu64 " is below the footer size %zu", file_size,
                         sizeof storage->footer);
    return read_exactly(storage->descriptor, &storage->footer, sizeof storage->footer,
                        file_size - sizeof storage->footer, error) &&
           format_validate_footer(&storage->footer, file_size, error);
}

static bool read_tables(struct model_storage *storage, struct error *error)
{
    const struct format_footer *footer = &storage->footer;
    size_t size = format_get_table_offset(footer, TABLE_COUNT);
    storage->table_bytes = g_try_malloc(size);
    if (!storage->table_bytes)
        return error_set(error, ERROR_SYSTEM, "cannot allocate %zu bytes for its tables", size);
    if (!read_exactly(storage->descriptor, storage->table_bytes, size, footer->tables_offset, error))
        return false;
    uint64_t checksum = format_compute_checksum(storage->table_bytes, footer);
    if (checksum != footer->checksum)
        return error_set(error, ERROR_MODEL, "footer: checksum is %" PRIu64 ", expected %" PRIu64,
                         footer->checksum, checksum);
    storage->tables.footer = footer;
    for (int table = 0; table < TABLE_COUNT; table++)
        storage->tables.records[table] = storage->table_bytes + format_get_table_offset(footer, table);
    return format_validate_tables(&storage->tables, error);
}

static void publish_tables(struct model_storage *storage)
{
    static atomic_uint_fast64_t last_serial;
    const void *const *records = storage->tables.records;
    const uint64_t *counts = storage->footer.counts;
    storage->model = (struct prepared_model){
        .serial = ++last_serial,
        .summary = records[TABLE_SUMMARY],
        .report = records[TABLE_REPORT],
        .manifest = counts[TABLE_MANIFEST] > 0 ? records[TABLE_MANIFEST] : NULL,
        .layers = records[TABLE_LAYERS],
        .tiles = records[TABLE_TILES],
        .instances = records[TABLE_INSTANCES],
        .meshes = records[TABLE_MESHES],
        .pages = records[TABLE_PAGES],
        .materials = records[TABLE_MATERIALS],
        .merged_objects = records[TABLE_MERGED_OBJECTS],
        .objects = records[TABLE_OBJECTS],
        .object_ids = records[TABLE_OBJECT_IDS],
        .wall_bases = records[TABLE_WALL_BASES],
        .wall_base_count = (uint32_t)counts[TABLE_WALL_BASES],
        .trunk_bases = records[TABLE_TRUNK_BASES],
        .trunk_base_count = (uint32_t)counts[TABLE_TRUNK_BASES],
        .built_mask = records[TABLE_BUILT_MASK],
        .built_mask_bytes = (uint32_t)counts[TABLE_BUILT_MASK],
        .outdoor_levels = counts[TABLE_OUTDOOR_LEVELS] == (uint64_t)OUTDOOR_GRID_SIZE * OUTDOOR_GRID_SIZE
                              ? records[TABLE_OUTDOOR_LEVELS]
                              : NULL,
        .layer_count = (uint32_t)counts[TABLE_LAYERS],
        .tile_count = (uint32_t)counts[TABLE_TILES],
        .instance_count = (uint32_t)counts[TABLE_INSTANCES],
        .mesh_count = (uint32_t)counts[TABLE_MESHES],
        .page_count = (uint32_t)counts[TABLE_PAGES],
        .material_count = (uint32_t)counts[TABLE_MATERIALS],
        .object_count = (uint32_t)counts[TABLE_OBJECTS],
        .object_index_count = format_count_object_indices(&storage->tables),
        .texel_count = (uint32_t)storage->footer.texel_count,
        .detail_bytes = storage->footer.detail_bytes,
        .has_attributes = ((const struct model_summary *)records[TABLE_SUMMARY])->has_attributes != 0,
        .file_size = storage->model.file_size,
        .table_bytes = format_get_table_offset(&storage->footer, TABLE_COUNT),
    };
    format_compute_hash(storage->table_bytes, format_get_table_offset(&storage->footer, TABLE_REPORT),
                        storage->model.hash);
}

const struct prepared_model *prepared_model_open(const char *path, struct error *error)
{
    struct model_storage *storage = g_atomic_rc_box_new0(struct model_storage);
    if (read_footer(storage, path, error) && read_tables(storage, error)) {
        publish_tables(storage);
        return &storage->model;
    }
    error_set(error, error->code, "cannot open the prepared model: %s", error->message);
    prepared_model_release(&storage->model);
    return NULL;
}

const struct prepared_model *prepared_model_retain(const struct prepared_model *model)
{
    return &g_atomic_rc_box_acquire(get_storage(model))->model;
}

static void clear_storage(void *data)
{
    struct model_storage *storage = data;
    if (storage->descriptor >= 0)
        close(storage->descriptor);
    g_free(storage->table_bytes);
}

void prepared_model_release(const struct prepared_model *model)
{
    g_atomic_rc_box_release_full(get_storage(model), clear_storage);
}

enum prepared_file_state prepared_model_get_file_state(const struct prepared_model *model)
{
    const struct model_storage *storage = get_storage(model);
    struct stat status;
    if (storage->is_damaged || fstat(storage->descriptor, &status) != 0 ||
        (uint64_t)status.st_size != model->file_size)
        return PREPARED_FILE_DAMAGED;
    return status.st_nlink > 0 ? PREPARED_FILE_INTACT : PREPARED_FILE_DELETED;
}

int prepared_model_get_descriptor(const struct prepared_model *model)
{
    return get_storage(model)->descriptor;
}

bool prepared_model_is_up_to_date(const struct prepared_model *model)
{
    const struct model_storage *storage = get_storage(model);
    return prepared_model_get_file_state(model) != PREPARED_FILE_DAMAGED &&
           file_fingerprint_verify_all(storage->tables.records[TABLE_FINGERPRINTS],
                                       storage->footer.counts[TABLE_FINGERPRINTS]);
}

static const struct format_block *get_page_blocks(const struct prepared_model *model)
{
    return get_storage(model)->tables.records[TABLE_PAGE_BLOCKS];
}

unsigned prepared_model_hash_geometry(const void *model)
{
    const struct prepared_model *source = model;
    return format_compute_block_checksum(&source->summary->source_bounds, sizeof(struct bounds)) ^
           (source->page_count > 0 ? get_page_blocks(source)->checksum : 0);
}

int prepared_model_has_same_geometry(const void *model, const void *other_model)
{
    const struct prepared_model *a = model, *b = other_model;
    bool is_same = a->page_count == b->page_count && a->instance_count == b->instance_count &&
                   bounds_are_equal(&a->summary->source_bounds, &b->summary->source_bounds, 0) &&
                   memcmp(a->instances, b->instances, a->instance_count * sizeof *a->instances) == 0;
    for (uint32_t page = 0; is_same && page < a->page_count; page++)
        is_same = get_page_blocks(a)[page].checksum == get_page_blocks(b)[page].checksum;
    return is_same;
}

static bool report_damage(const struct prepared_model *model, enum format_table table, size_t index,
                          struct error *error)
{
    get_storage(model)->is_damaged = true;
    return error_set(error, ERROR_SYSTEM,
                     "a cache file is damaged, and will be prepared again; retry the request (%s %zu: %s)",
                     format_record_names[table], index, error->message);
}

static bool decode_block(const struct model_storage *storage, enum format_table table, size_t index,
                         void *output, size_t size, struct error *error)
{
    const struct format_block *block = (const struct format_block *)storage->tables.records[table] + index;
    char compressed[LZ4_COMPRESSBOUND(PAGE_MAX_BYTES)];
    if (!read_exactly(storage->descriptor, compressed, block->size, block->offset, error))
        return false;
    uint32_t checksum = format_compute_block_checksum(compressed, block->size);
    if (checksum != block->checksum)
        return error_set(error, ERROR_MODEL, "checksum is %u, expected %u", block->checksum, checksum);
    /* No LZ4 block starts with Zstandard's magic number: its first match would precede the output. */
    bool is_zstd = ZSTD_getFrameContentSize(compressed, block->size) == size;
    size_t decoded_size = is_zstd
                              ? ZSTD_decompress(output, size, compressed, block->size)
                              : (size_t)LZ4_decompress_safe(compressed, output, (int)block->size, (int)size);
    return decoded_size == size || error_set(error, ERROR_MODEL, "it does not decompress to %zu bytes", size);
}

bool prepared_model_read_page(const struct prepared_model *model, uint32_t page, void *output,
                              struct error *error)
{
    const struct page_info *info = &model->pages[page];
    return (decode_block(get_storage(model), TABLE_PAGE_BLOCKS, page, output, info->size, error) &&
            format_validate_page(model, info, output, error)) ||
           report_damage(model, TABLE_PAGES, page, error);
}

/* Reads bytes [start, end) of the stream of `stream_size` bytes whose blocks are in `table`. */
static bool read_stream(const struct prepared_model *model, enum format_table table, size_t stream_size,
                        size_t start, size_t end, char *output, struct error *error)
{
    g_autofree char *partial_block = NULL;
    while (start < end) {
        size_t index = start / PAGE_MAX_BYTES, skipped_size = start % PAGE_MAX_BYTES;
        size_t block_size = MIN(PAGE_MAX_BYTES, stream_size - index * PAGE_MAX_BYTES);
        size_t size = MIN(block_size - skipped_size, end - start);
        bool is_partial = size < block_size;
        if (is_partial && !partial_block)
            partial_block = g_malloc(PAGE_MAX_BYTES);
        if (!decode_block(get_storage(model), table, index, is_partial ? partial_block : output, block_size,
                          error))
            return report_damage(model, table, index, error);
        if (is_partial)
            memcpy(output, partial_block + skipped_size, size);
        output += size;
        start += size;
    }
    return true;
}

bool prepared_model_read_texels(const struct prepared_model *model, size_t first, size_t count,
                                uint32_t *output, struct error *error)
{
    return read_stream(model, TABLE_TEXEL_BLOCKS, model->texel_count * sizeof *output, first * sizeof *output,
                       (first + count) * sizeof *output, (char *)output, error);
}

bool prepared_model_read_details(const struct prepared_model *model, size_t offset, size_t size, void *output,
                                 struct error *error)
{
    return read_stream(model, TABLE_DETAIL_BLOCKS, model->detail_bytes, offset, offset + size, output, error);
}

bool prepared_model_verify_blocks(const struct prepared_model *model)
{
    g_autofree void *block = g_malloc(PAGE_MAX_BYTES);
    struct error error;
    bool is_valid = true;
    for (uint32_t page = 0; is_valid && page < model->page_count; page++)
        is_valid = prepared_model_read_page(model, page, block, &error);
    for (size_t first = 0; is_valid && first < model->texel_count; first += TEXELS_PER_PAGE)
        is_valid = prepared_model_read_texels(model, first, MIN(TEXELS_PER_PAGE, model->texel_count - first),
                                              block, &error);
    return is_valid;
}
