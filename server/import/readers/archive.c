#include "server/import/readers/archive.h"

#include <zip.h>
#define ZLIB_CONST
#include <zlib.h>

#include "server/import/readers/file_selection.h"
#include "server/import/readers/kml.h"
#include "server/import/readers/model_file.h"
#include "server/import/readers/reader_table.h"

#define MAX_EXPANSION_RATIO                                                                                  \
    1100 /* Deflate reaches 1,032, so only nesting or overlapping members exceed it                          \
          */
#define MAX_ARCHIVE_DEPTH 3
#define MAX_MEMBER_NAME_BYTES 1024
#define SIGNATURE_BYTES 65536
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct archive_entry {
    zip_uint64_t index;
    GPtrArray *children; /* names; NULL for a regular file */
    bool is_unread_model;
};

struct archive {
    struct import_context *import;
    zip_t *zip;
    char *path; /* canonical */
    uint64_t size;
    GHashTable *entries;      /* struct archive_entry, by canonical path */
    GPtrArray *paths;         /* the keys of `entries`, in the archive's order */
    enum model_format format; /* of the selected members */
};

struct archive *archive_get_current(const struct import_context *import)
{
    return import->archives->len ? import->archives->pdata[import->archives->len - 1] : NULL;
}

static struct archive_entry *find_entry(const struct archive *archive, const char *path)
{
    g_autofree char *canonical = g_canonicalize_filename(path, "/");
    return g_hash_table_lookup(archive->entries, canonical);
}

bool archive_contains_path(const struct archive *archive, const char *path)
{
    return find_entry(archive, path) != NULL;
}

GPtrArray *archive_list_directory(const struct archive *archive, const char *directory)
{
    const struct archive_entry *entry = find_entry(archive, directory);
    return entry && entry->children ? g_ptr_array_ref(entry->children) : g_ptr_array_new();
}

/* `size` is that of the whole member, of which `added_bytes` have not been counted yet. */
static bool reserve_expanded_bytes(struct import_context *import, uint64_t size, uint64_t added_bytes,
                                   struct error *error)
{
    if (size > MAX_FILE_BYTES)
        return error_set(error, ERROR_LIMIT, "the expanded size exceeds the limit of %d GiB",
                         (int)(MAX_FILE_BYTES >> 30));
    if (import->archives->len == 0)
        return true;
    const struct archive *outermost = import->archives->pdata[0];
    import->expanded_bytes += added_bytes;
    return import->expanded_bytes <= MAX_EXPANSION_RATIO * outermost->size ||
           error_set(error, ERROR_LIMIT, "the archive expands to more than %d times its size",
                     MAX_EXPANSION_RATIO);
}

/* Expands at most `max_size` bytes. */
static GBytes *expand_member(struct archive *archive, zip_uint64_t index, uint64_t max_size,
                             struct error *error)
{
    zip_stat_t status;
    zip_file_t *member =
        zip_stat_index(archive->zip, index, 0, &status) == 0 ? zip_fopen_index(archive->zip, index, 0) : NULL;
    if (!member) {
        error_set(error, ERROR_MODEL, "cannot expand the ZIP member: %s", zip_strerror(archive->zip));
        return NULL;
    }
    uint64_t size = MIN(status.size, max_size);
    g_autofree char *data =
        reserve_expanded_bytes(archive->import, size, size, error) ? g_malloc(size + 1) : NULL;
    /* Reading past the end makes libzip verify the checksum. */
    bool ok = data && zip_fread(member, data, size) == (zip_int64_t)size &&
              (size < status.size || zip_fread(member, data + size, 1) == 0);
    if (data && !ok)
        error_set(error, ERROR_MODEL,
                  "the ZIP member is corrupt: its size or checksum differs from the directory's");
    zip_fclose(member);
    return ok ? g_bytes_new_take(g_steal_pointer(&data), size) : NULL;
}

GBytes *archive_read_member(struct archive *archive, const char *path, struct error *error)
{
    struct archive_entry *entry = find_entry(archive, path);
    if (!entry || entry->children) {
        error_set(error, ERROR_MODEL, "no such file in the archive");
        return NULL;
    }
    entry->is_unread_model = false;
    return expand_member(archive, entry->index, UINT64_MAX, error);
}

static void free_entry(void *item)
{
    g_clear_pointer(&((struct archive_entry *)item)->children, g_ptr_array_unref);
    g_free(item);
}

/* Returns the entry of `path`, which is archive->path or below it, and adds it and its ancestors if needed.
 */
static struct archive_entry *get_or_add_entry(struct archive *archive, const char *path)
{
    struct archive_entry *entry = g_hash_table_lookup(archive->entries, path);
    if (entry)
        return entry;
    if (strlen(path) > strlen(archive->path)) {
        g_autofree char *directory = g_path_get_dirname(path);
        struct archive_entry *parent = get_or_add_entry(archive, directory);
        if (!parent->children)
            parent->children = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(parent->children, g_path_get_basename(path));
    }
    char *key = g_strdup(path);
    entry = g_new0(struct archive_entry, 1);
    g_hash_table_insert(archive->entries, key, entry);
    g_ptr_array_add(archive->paths, key);
    return entry;
}

static void index_members(struct archive *archive)
{
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive->zip, 0); i++) {
        g_autofree char *name = g_strdup(zip_get_name(archive->zip, (zip_uint64_t)i, 0));
        if (!name || strlen(name) > MAX_MEMBER_NAME_BYTES ||
            g_str_has_suffix(g_strdelimit(name, "\\", '/'), "/"))
            continue;
        /* Resolving the name against "/" first keeps ".." inside the archive. */
        g_autofree char *rooted = g_canonicalize_filename(name + strspn(name, "/"), "/");
        g_autofree char *path = g_strconcat(archive->path, rooted, NULL);
        if (rooted[1] && !strstr(rooted, "/__MACOSX/") && !strstr(rooted, "/._"))
            get_or_add_entry(archive, path)->index = (zip_uint64_t)i;
    }
}

static enum model_format detect_member_format(struct archive *archive, const char *path)
{
    const struct archive_entry *entry = g_hash_table_lookup(archive->entries, path);
    enum model_format format = model_detect_format(path);
    if (entry->children || format == FORMAT_GEODATABASE)
        return entry->children && format == FORMAT_GEODATABASE && strlen(path) > strlen(archive->path)
                   ? format
                   : FORMAT_UNKNOWN;
    if (format == FORMAT_UNKNOWN || format == FORMAT_SCENE || model_has_unambiguous_extension(path))
        return format == FORMAT_SCENE ? FORMAT_UNKNOWN : format;
    g_autoptr(GBytes) start = expand_member(archive, entry->index, SIGNATURE_BYTES, &(struct error){0});
    format = start ? reader_table_detect_content(start) : FORMAT_UNKNOWN;
    bool is_annotation =
        format == FORMAT_KML && g_bytes_get_size(start) < SIGNATURE_BYTES && !kml_has_model(start);
    return is_annotation ? FORMAT_UNKNOWN : format;
}

static size_t count_path_components(const char *path)
{
    size_t count = 0;
    for (; *path; path++)
        count += *path == '/';
    return count;
}

/* Lower is better. A tileset's root is the one nearest to the top that is named tileset.json. */
static size_t rank_member(const char *path, enum model_format format)
{
    size_t nesting = format == FORMAT_TILESET
                         ? 2 * count_path_components(path) + (model_detect_format(path) != format)
                         : 0;
    return (size_t)format << 16 | nesting;
}

/* Returns the paths of the members to read. The others are their dependencies, or the same model in another
 * format. */
static GPtrArray *select_members(struct archive *archive)
{
    GPtrArray *selected = g_ptr_array_new();
    g_autofree enum model_format *formats = g_new(enum model_format, archive->paths->len + 1);
    size_t best_rank = SIZE_MAX;
    for (size_t i = 0; i < archive->paths->len; i++)
        formats[i] = detect_member_format(archive, archive->paths->pdata[i]);
    file_selection_complete_series(archive->paths, formats);
    for (size_t i = 0; i < archive->paths->len; i++)
        if (formats[i] != FORMAT_UNKNOWN)
            best_rank = MIN(best_rank, rank_member(archive->paths->pdata[i], formats[i]));
    enum model_format format = archive->format =
        best_rank == SIZE_MAX ? FORMAT_UNKNOWN : (enum model_format)(best_rank >> 16);
    /* A tileset or a KML file references the other members. */
    bool may_have_terrain =
        format > FORMAT_KML && (model_format_is_mesh(format) || model_format_is_vector(format));
    g_autoptr(GPtrArray) rasters = g_ptr_array_new();
    for (size_t i = 0; i < archive->paths->len; i++) {
        const char *path = archive->paths->pdata[i];
        if (formats[i] != FORMAT_UNKNOWN && rank_member(path, formats[i]) == best_rank)
            g_ptr_array_add(selected, (void *)path);
        else if (may_have_terrain && model_format_is_raster(formats[i]))
            g_ptr_array_add(rasters, (void *)path);
        else if (format != FORMAT_TILESET ||
                 (formats[i] != FORMAT_GLTF && formats[i] != format)) /* a coarse level */
            find_entry(archive, path)->is_unread_model = formats[i] != FORMAT_UNKNOWN;
    }
    g_ptr_array_extend(selected, rasters, NULL, NULL); /* last, because the first member gives the report */
    if (may_have_terrain)
        file_selection_filter_archive(archive->import, archive->path, format, selected);
    return selected;
}

/* The container takes the frame and the report of its first member. */
static bool add_member(struct model_file *container, const char *path, GBytes *bytes, struct error *error)
{
    g_autoptr(model_file_t) member =
        model_file_read(container->import, path, bytes, container->options, error);
    if (member && container->instances->len == 0) {
        container->frame = member->frame;
        json_object_update(container->report, member->report);
    }
    if (member && !member->frame.has_level_ground)
        container->frame.has_level_ground = false;
    return member && model_file_add_instances(container, member, AFFINE_IDENTITY, error);
}

static bool read_members(struct model_file *file, struct archive *archive, const GPtrArray *members,
                         struct error *error)
{
    if (members->len == 0) {
        g_autofree char *explanation = model_explain_unknown_format(
            archive->paths->len ? archive->paths->pdata[archive->paths->len - 1] : "");
        return REJECT_MODEL(error, "the archive has no model: %s", explanation);
    }
    for (size_t i = 0; i < members->len; i++) {
        const char *name = (const char *)members->pdata[i] + strlen(archive->path) + 1;
        file->import->model->archive_member += file->import->model->archive_member < UINT16_MAX;
        if (add_member(file, members->pdata[i], NULL, error))
            continue;
        if (members->len == 1 || !g_str_has_prefix(error->message, NO_TRIANGLES_MESSAGE))
            return FAIL_WITH_PREFIX(error, "%s", name);
        model_add_warning(file->import->model, "archive member skipped: %s: %s", name, error->message);
    }
    return true;
}

static void warn_about_unread_models(const struct archive *archive)
{
    for (size_t i = 0; i < archive->paths->len; i++) {
        const char *path = archive->paths->pdata[i];
        if (find_entry(archive, path)->is_unread_model)
            model_add_warning(archive->import->model,
                              "archive member skipped, because only its %s files are read: %s",
                              model_get_format_name(archive->format), path + strlen(archive->path) + 1);
    }
}

static zip_t *open_zip(GBytes *bytes, struct error *error)
{
    zip_error_t cause;
    zip_error_init(&cause);
    zip_source_t *source =
        zip_source_buffer_create(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), 0, &cause);
    zip_t *zip = source ? zip_open_from_source(source, ZIP_RDONLY, &cause) : NULL;
    if (!zip) {
        error_set(error, ERROR_MODEL, "truncated, or not valid ZIP: %s", zip_error_strerror(&cause));
        zip_source_free(source);
    }
    zip_error_fini(&cause);
    return zip;
}

bool archive_has_format(GBytes *bytes, enum model_format format)
{
    zip_t *zip = open_zip(bytes, &(struct error){0});
    if (!zip)
        return false;
    bool has_format = false;
    for (zip_int64_t i = 0; !has_format && i < zip_get_num_entries(zip, 0); i++) {
        const char *name = zip_get_name(zip, (zip_uint64_t)i, 0);
        has_format = name && model_detect_uncompressed_format(name) == format;
    }
    zip_discard(zip);
    return has_format;
}

bool archive_read_zip(struct model_file *file, struct error *error)
{
    struct import_context *import = file->import;
    if (import->archives->len >= MAX_ARCHIVE_DEPTH)
        return error_set(error, ERROR_LIMIT, "archive nesting exceeds the limit of %d", MAX_ARCHIVE_DEPTH);
    zip_t *zip = open_zip(file->bytes, error);
    if (!zip)
        return false;
    g_autofree char *path = g_canonicalize_filename(file->path, "/");
    g_autoptr(GHashTable) entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    struct archive archive = {import,  zip,   path,          g_bytes_get_size(file->bytes),
                              entries, paths, FORMAT_UNKNOWN};
    if (import->archives->len == 0)
        import->expanded_bytes = 0;
    g_ptr_array_add(import->archives, &archive);
    index_members(&archive);
    g_autoptr(GPtrArray) members = select_members(&archive);
    const GPtrArray *outer_paths = import->archive_members;
    import->archive_members = members;
    bool ok = read_members(file, &archive, members, error);
    warn_about_unread_models(&archive);
    import->archive_members = outer_paths;
    g_ptr_array_remove(import->archives, &archive);
    zip_discard(zip);
    return ok;
}

static GBytes *inflate_members(struct import_context *import, GBytes *input, z_stream *stream,
                               struct error *error)
{
    size_t input_size;
    stream->next_in = g_bytes_get_data(input, &input_size);
    const Bytef *input_end = stream->next_in + input_size;
    g_autofree Bytef *output = NULL;
    size_t size = 0;
    for (int status = Z_OK; status != Z_STREAM_END;) {
        stream->avail_in = (uInt)MIN((size_t)(input_end - stream->next_in), UINT_MAX);
        uInt capacity = stream->avail_out = (uInt)MIN(size / 4 + 65536, 1 << 30);
        output = g_realloc(output, size + capacity);
        stream->next_out = output + size;
        status = inflate(stream, Z_NO_FLUSH);
        size += capacity - stream->avail_out;
        if (status != Z_OK && status != Z_STREAM_END) {
            error_set(error, ERROR_MODEL, "truncated, or not valid gzip: %s",
                      stream->msg ? stream->msg : "unexpected end of file");
            return NULL;
        }
        if (!reserve_expanded_bytes(import, size, capacity - stream->avail_out, error))
            return NULL;
        /* Parallel compressors write several members. */
        if (status == Z_STREAM_END && stream->next_in < input_end && *stream->next_in != 0)
            status = inflateReset(stream);
    }
    return g_bytes_new_take(g_steal_pointer(&output), size);
}

GBytes *archive_expand_gzip(struct import_context *import, GBytes *input, struct error *error)
{
    z_stream stream = {0};
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK) {
        error_set(error, ERROR_SYSTEM, "cannot initialize zlib");
        return NULL;
    }
    GBytes *bytes = inflate_members(import, input, &stream, error);
    inflateEnd(&stream);
    return bytes;
}

bool archive_read_gzip(struct model_file *file, struct error *error)
{
    g_autofree char *path = g_strndup(file->path, strlen(file->path) - strlen(".gz"));
    if (model_detect_format(path) == FORMAT_GZIP || model_detect_format(path) == FORMAT_ZIP)
        return REJECT_MODEL(error, "gzip around another archive is not supported; decompress it once");
    g_autoptr(GBytes) bytes = archive_expand_gzip(file->import, file->bytes, error);
    return bytes && add_member(file, path, bytes, error);
}
