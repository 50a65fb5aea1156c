#include "server/import/readers/file_selection.h"

#include "server/import/readers/file_resolver.h"
#include "server/import/readers/footprints.h"
#include "server/import/readers/kml.h"
#include "server/import/readers/raster.h"
#include "server/import/readers/reader_table.h"

#define MAX_PROBES_PER_SERIES 4 /* a model can have thousands of textures */

struct candidate {
    const char *path;
    const char *name; /* relative to the directory */
    enum model_format format;
    bool is_skipped;
};

struct selection_context {
    struct import_context *import;
    struct candidate *first, *end;
};

static struct selection_context create_context(struct import_context *import, const char *directory,
                                               const GPtrArray *paths)
{
    struct candidate *candidates = g_new(struct candidate, paths->len + 1);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        const char *name = g_str_has_prefix(path, directory) ? path + strlen(directory) : path;
        candidates[i] =
            (struct candidate){path, name + strspn(name, "/"), model_detect_uncompressed_format(path), false};
    }
    return (struct selection_context){import, candidates, candidates + paths->len};
}

/* Removes the skipped candidates from `paths`, and frees them. */
static void apply_selection(const struct selection_context *context, GPtrArray *paths)
{
    guint kept_count = 0;
    for (guint i = 0; i < paths->len; i++) {
        if (context->first[i].is_skipped)
            continue;
        void *path = paths->pdata[i];
        paths->pdata[i] = paths->pdata[kept_count];
        paths->pdata[kept_count++] = path;
    }
    g_ptr_array_set_size(paths, (gint)kept_count);
    g_free(context->first);
}

char *file_selection_get_series(const char *path)
{
    GString *series = g_string_new(NULL);
    for (const char *next = path; *next; next++)
        if (!g_ascii_isdigit(*next))
            g_string_append_c(series, g_ascii_tolower(*next));
    return g_string_free(series, FALSE);
}

void file_selection_complete_series(const GPtrArray *paths, enum model_format *formats)
{
    g_autoptr(GHashTable) formats_by_series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < paths->len; i++)
        if (formats[i] != FORMAT_UNKNOWN && formats[i] != FORMAT_KML)
            g_hash_table_insert(formats_by_series, file_selection_get_series(paths->pdata[i]), &formats[i]);
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *series = file_selection_get_series(paths->pdata[i]);
        const enum model_format *format = g_hash_table_lookup(formats_by_series, series);
        if (format && formats[i] == FORMAT_UNKNOWN)
            formats[i] = *format;
    }
}

static enum model_format detect_content(struct import_context *import, const struct candidate *file)
{
    if (model_has_unambiguous_extension(file->path) || model_detect_format(file->path) == FORMAT_GZIP)
        return file->format;
    g_autoptr(GBytes) bytes = file_resolver_open_file(import, file->path, &(struct error){0});
    if (!bytes || g_bytes_get_size(bytes) == 0)
        return FORMAT_UNKNOWN;
    enum model_format format = reader_table_detect_content(bytes);
    return format == FORMAT_KML && !kml_has_model(bytes) ? FORMAT_UNKNOWN : format;
}

/* A generic extension such as .json or .xml is metadata unless the content is a model. If no file is one,
 * all stay, so that their reader reports the cause. */
static void skip_metadata(const struct selection_context *context, const GPtrArray *paths)
{
    g_autofree enum model_format *formats = g_new0(enum model_format, paths->len + 1);
    for (guint i = 0; i < paths->len; i++)
        formats[i] = detect_content(context->import, &context->first[i]);
    file_selection_complete_series(paths, formats);

    bool has_model = false, has_unambiguous_mesh = false;
    for (struct candidate *file = context->first; file < context->end; file++) {
        if (model_has_unambiguous_extension(file->path)) {
            has_unambiguous_mesh |= model_format_is_mesh(file->format);
        } else if (model_detect_format(file->path) != FORMAT_GZIP) {
            enum model_format content = formats[file - context->first];
            file->is_skipped = content == FORMAT_UNKNOWN;
            file->format = file->is_skipped ? file->format : content;
        }
        has_model |= !file->is_skipped;
    }
    for (struct candidate *file = context->first; file < context->end; file++) {
        if (!has_model)
            file->is_skipped = false;
        else if (file->is_skipped && !has_unambiguous_mesh && !g_str_has_suffix(file->name, ".aux.xml"))
            model_add_warning(context->import->model, "file skipped, because its content is not a model: %s",
                              file->name);
    }
}

/* A KML file stands for the models in and below its directory that it links to. */
static void skip_placed_models(const struct selection_context *context)
{
    for (const struct candidate *kml = context->first; kml < context->end; kml++) {
        if (kml->is_skipped || kml->format != FORMAT_KML)
            continue;
        g_autoptr(GBytes) bytes = file_resolver_open_file(context->import, kml->path, &(struct error){0});
        g_autoptr(GHashTable) linked_names = bytes ? kml_list_linked_names(bytes) : NULL;
        size_t directory_length = (size_t)(strrchr(kml->path, '/') + 1 - kml->path);
        for (struct candidate *file = context->first; bytes && file < context->end; file++) {
            if ((file->format != FORMAT_COLLADA && file->format != FORMAT_GLTF) ||
                strncmp(file->path, kml->path, directory_length) != 0)
                continue;
            g_autofree char *name = g_ascii_strdown(strrchr(file->path, '/') + 1, -1);
            file->is_skipped |= g_hash_table_contains(linked_names, name);
        }
    }
}

/* Returns the set of the series of TIFF files in which one has elevations. A damaged tile of those then
 * fails. */
static GHashTable *find_elevation_series(const struct selection_context *context)
{
    GHashTable *elevation_series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) probe_counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const struct candidate *file = context->first; file < context->end; file++) {
        if (file->format != FORMAT_GEOTIFF)
            continue;
        g_autofree char *series = file_selection_get_series(file->name);
        int probe_count = GPOINTER_TO_INT(g_hash_table_lookup(probe_counts, series));
        if (probe_count == MAX_PROBES_PER_SERIES || g_hash_table_contains(elevation_series, series))
            continue;
        if (raster_has_elevations(context->import, file->path))
            g_hash_table_add(elevation_series, g_steal_pointer(&series));
        else
            g_hash_table_insert(probe_counts, g_steal_pointer(&series), GINT_TO_POINTER(probe_count + 1));
    }
    return elevation_series;
}

/* Beside 3D models, keeps only the rasters of terrain. A surface model would repeat their buildings. */
static void skip_other_rasters(const struct selection_context *context)
{
    bool has_mesh = false;
    for (const struct candidate *file = context->first; file < context->end; file++)
        has_mesh |= !file->is_skipped && model_format_is_mesh(file->format);
    if (!has_mesh)
        return;
    g_autoptr(GHashTable) elevation_series = find_elevation_series(context);
    const char *image = NULL, *surface_model = NULL;
    for (struct candidate *file = context->first; file < context->end; file++) {
        if (!model_format_is_raster(file->format))
            continue;
        g_autofree char *series = file_selection_get_series(file->name);
        bool is_image = file->format == FORMAT_GEOTIFF && !g_hash_table_contains(elevation_series, series);
        bool is_surface_model =
            !is_image && g_regex_match_simple("(?<![a-z])([nb]?(dsm|dom)|mns)(?![a-z])", file->name,
                                              G_REGEX_CASELESS | G_REGEX_RAW, 0);
        file->is_skipped = is_image || is_surface_model;
        image = is_image && !image ? file->name : image;
        surface_model = is_surface_model && !surface_model ? file->name : surface_model;
    }
    struct model *model = context->import->model;
    if (image)
        model_add_warning(
            model, "TIFF files without georeferenced elevations, such as %s, are taken as textures", image);
    if (surface_model)
        model_add_warning(model, "surface models beside 3D models are skipped, such as %s", surface_model);
}

static bool is_tile_index(const struct candidate *file)
{
    return model_format_is_vector(file->format) &&
           g_regex_match_simple("(index|extent|coverage|boundar|bersicht)[^/]*$", file->name,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Every polygon would be extruded, so a tile index or land use must not be read beside the buildings. */
static void skip_other_themes(const struct selection_context *context)
{
    bool has_model = false, has_buildings = false;
    for (const struct candidate *file = context->first; file < context->end; file++) {
        if (file->is_skipped || is_tile_index(file))
            continue;
        has_model = true;
        has_buildings |= model_format_is_vector(file->format) ? footprints_is_building_name(file->name)
                                                              : model_format_is_mesh(file->format);
    }
    for (struct candidate *file = context->first; file < context->end; file++) {
        if (file->is_skipped || !model_format_is_vector(file->format))
            continue;
        file->is_skipped =
            is_tile_index(file) ? has_model : has_buildings && !footprints_is_building_name(file->name);
        if (file->is_skipped)
            model_add_warning(
                context->import->model,
                "vector file skipped, because its name suggests other polygons than buildings: %s",
                file->name);
    }
}

/* Returns the path without the extension, in lower case. */
static char *get_stem(const struct candidate *file)
{
    g_autofree char *directory = g_path_get_dirname(file->name);
    g_autofree char *scene_name = model_get_scene_name(file->path);
    g_autofree char *stem = g_build_filename(directory, scene_name, NULL);
    return g_ascii_strdown(stem, -1);
}

/* Of the files that differ only in their extension, keeps those of the first format. A raster beside a model
 * of its name is that model's terrain. */
static void skip_other_formats(const struct selection_context *context)
{
    g_autoptr(GHashTable) preferred = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (struct candidate *file = context->first; file < context->end; file++) {
        if (file->is_skipped || model_format_is_raster(file->format))
            continue;
        g_autofree char *stem = get_stem(file);
        struct candidate *other = g_hash_table_lookup(preferred, stem);
        if (!other || file->format < other->format)
            g_hash_table_insert(preferred, g_steal_pointer(&stem), file);
        if (!other || file->format == other->format)
            continue;
        struct candidate *skipped = file->format < other->format ? other : file;
        skipped->is_skipped = true;
        model_add_warning(context->import->model, "copy skipped: %s is taken to have the same content as %s",
                          skipped->name, (skipped == file ? other : file)->name);
    }
}

/* Skips a ZIP file beside the directory to which it has been extracted. */
static void skip_extracted_archives(const struct selection_context *context)
{
    g_autoptr(GHashTable) directories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const struct candidate *file = context->first; file < context->end; file++)
        for (const char *slash = file->name; !file->is_skipped && (slash = strchr(slash, '/')); slash++)
            g_hash_table_add(directories, g_strndup(file->name, (size_t)(slash - file->name)));
    for (struct candidate *file = context->first; file < context->end; file++) {
        if (file->is_skipped || file->format != FORMAT_ZIP)
            continue;
        g_autofree char *directory = g_strndup(file->name, (size_t)(strrchr(file->name, '.') - file->name));
        file->is_skipped = g_hash_table_contains(directories, directory);
        if (file->is_skipped)
            model_add_warning(context->import->model,
                              "archive skipped, because the directory of its name is read: %s", file->name);
    }
}

void file_selection_filter_directory(struct import_context *import, const char *directory, GPtrArray *paths)
{
    struct selection_context context = create_context(import, directory, paths);
    skip_metadata(&context, paths);
    skip_placed_models(&context);
    skip_other_rasters(&context);
    skip_other_formats(&context);
    skip_other_themes(&context);
    skip_extracted_archives(&context);
    apply_selection(&context, paths);
}

void file_selection_filter_archive(struct import_context *import, const char *archive_path,
                                   enum model_format format, GPtrArray *paths)
{
    struct selection_context context = create_context(import, archive_path, paths);
    for (struct candidate *file = context.first; file < context.end; file++)
        file->format = model_has_unambiguous_extension(file->path) ? file->format : format;
    skip_other_rasters(&context);
    skip_other_themes(&context);
    apply_selection(&context, paths);
}
