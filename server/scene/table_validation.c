#include <glib.h>
#include <inttypes.h>
#include <lz4.h>

#include "common/base/limits.h"
#include "server/scene/field_checks.h"
#include "server/scene/format_validation.h"

#define MAX_TEXTURE_SIDE 65536

typedef bool record_checker(const struct format_tables *tables, const void *record, struct error *error);

static bool check_range(const struct format_tables *tables, enum format_table table, const char *field,
                        uint64_t first, uint64_t count, struct error *error)
{
    return field_check_range(field, first, count, format_record_names[table], tables->footer->counts[table],
                             error);
}

static bool check_object_index(const struct format_tables *tables, uint32_t object, struct error *error)
{
    return field_check_range("object", object, 1, "object", format_count_object_indices(tables), error);
}

static bool check_summary(const struct format_tables *tables, const void *record, struct error *error)
{
    const struct model_summary *summary = record;
    const struct site *site = &summary->site;
    return field_check_bounds("bounds", &summary->bounds, error) &&
           field_check_bounds("bulk_bounds", &summary->bulk_bounds, error) &&
           field_check_bounds("source_bounds", &summary->source_bounds, error) &&
           CHECK_LIMITS(summary, merged_object_count, 0,
                        tables->footer->counts[TABLE_OBJECTS] > 0 ? 0 : LIMIT_SCENE_OBJECTS, error) &&
           CHECK_LIMITS(summary, triangle_count, 0, LIMIT_SCENE_TRIANGLES, error) &&
           field_check_coordinates("source_origin", summary->source_origin, 3, error) &&
           field_check_coordinates("caster_height", &summary->caster_height, 1, error) &&
           field_check_coordinates("ground_height", &summary->ground_height, 1, error) &&
           field_check_coordinates("site", (double[]){site->latitude, site->longitude, site->north}, 3,
                                   error) &&
           field_check_string("crs", summary->crs, sizeof summary->crs, error);
}

static bool check_layer(G_GNUC_UNUSED const struct format_tables *tables, const void *record,
                        struct error *error)
{
    return field_check_string("name", ((const struct model_layer *)record)->name, NAME_SIZE, error);
}

/* Tiles partition the instances in order, so that work per tile is linear in the file's size. */
static bool check_tile(const struct format_tables *tables, const void *record, struct error *error)
{
    const struct model_tile *tile = record;
    uint32_t expected_first =
        tile == tables->records[TABLE_TILES] ? 0 : tile[-1].first_instance + tile[-1].instance_count;
    return check_range(tables, TABLE_INSTANCES, "first_instance", tile->first_instance, tile->instance_count,
                       error) &&
           CHECK_LIMITS(tile, first_instance, expected_first, expected_first, error) &&
           check_range(tables, TABLE_LAYERS, "layer", tile->layer, 1, error) &&
           CHECK_LIMITS(tile, triangle_count, 0, LIMIT_SCENE_TRIANGLES, error) &&
           field_check_coordinates("origin", tile->origin, 3, error) &&
           field_check_bounds("bounds", &tile->bounds, error);
}

static bool check_instance(const struct format_tables *tables, const void *record, struct error *error)
{
    const struct Instance *instance = record;
    return check_range(tables, TABLE_MESHES, "mesh", instance->mesh, 1, error) &&
           (instance->object == NO_INDEX || check_object_index(tables, instance->object, error)) &&
           CHECK_LIMITS(instance, layer, 0, 0, error) && CHECK_FINITE(instance, local_from_mesh, error);
}

/* Meshes partition the pages in order. */
static bool check_mesh(const struct format_tables *tables, const void *record, struct error *error)
{
    const struct Mesh *mesh = record;
    uint32_t expected_first =
        mesh == tables->records[TABLE_MESHES] ? 0 : mesh[-1].first_page + mesh[-1].page_count;
    return check_range(tables, TABLE_PAGES, "first_page", mesh->first_page, mesh->page_count, error) &&
           CHECK_LIMITS(mesh, first_page, expected_first, expected_first, error) &&
           CHECK_LIMITS(mesh, page_count, 1, UINT32_MAX, error) &&
           check_range(tables, TABLE_MERGED_OBJECTS, "first_merged_object", mesh->first_merged_object,
                       mesh->merged_object_count, error) &&
           CHECK_FINITE(mesh, center, error) && CHECK_FINITE(mesh, extent, error);
}

static bool check_page_info(G_GNUC_UNUSED const struct format_tables *tables, const void *record,
                            struct error *error)
{
    const struct page_info *info = record;
    if (info->size % PAGE_ROW_BYTES != 0)
        return error_set(error, ERROR_MODEL, "size %u is not a multiple of %u", info->size, PAGE_ROW_BYTES);
    return CHECK_LIMITS(info, group_count, 1, PAGE_MAX_GROUPS, error) &&
           CHECK_LIMITS(info, cluster_count, info->group_count,
                        (uint64_t)info->group_count * GROUP_MAX_CLUSTERS, error) &&
           CHECK_LIMITS(info, size, page_get_header_bytes(info), PAGE_MAX_BYTES, error) &&
           CHECK_FINITE(info, sphere, error) && CHECK_FINITE(info, center, error) &&
           CHECK_FINITE(info, min_error, error) && CHECK_FINITE(info, extent, error) &&
           CHECK_FINITE(info, max_parent_error, error);
}

static bool check_material(const struct format_tables *tables, const void *record, struct error *error)
{
    const struct Material *material = record;
    bool has_alpha_mask = material->flags & MATERIAL_HAS_ALPHA_MASK;
    if (!CHECK_FINITE(material, color, error) || !CHECK_FINITE(material, alpha_cutoff, error))
        return false;
    if (material->first_texel == NO_INDEX)
        return !has_alpha_mask ||
               error_set(error, ERROR_MODEL, "flags 0x%x require a texture, but first_texel is NO_INDEX",
                         material->flags);

    if (!CHECK_LIMITS(material, width, 1, MAX_TEXTURE_SIDE, error) ||
        !CHECK_LIMITS(material, height, 1, MAX_TEXTURE_SIDE, error) ||
        !CHECK_LIMITS(material, mip_count, 1, g_bit_storage(MAX(material->width, material->height)), error) ||
        !CHECK_LIMITS(material, wrap_u, 0, WRAP_MIRROR, error) ||
        !CHECK_LIMITS(material, wrap_v, 0, WRAP_MIRROR, error))
        return false;

    /* The alpha mask is stored immediately before the first texel. */
    uint32_t mask_word_count = has_alpha_mask ? ALPHA_MASK_WORD_COUNT(*material) : 0;
    if (material->first_texel < mask_word_count)
        return error_set(error, ERROR_MODEL, "first_texel %u is below the alpha mask's word count %u",
                         material->first_texel, mask_word_count);

    uint64_t texel_count = 0;
    for (uint32_t level = 0; level < material->mip_count; level++)
        texel_count += (uint64_t)MAX(1, material->width >> level) * MAX(1, material->height >> level);
    return field_check_range("first_texel", material->first_texel, texel_count, "texel",
                             tables->footer->texel_count, error);
}

static bool check_merged_object(const struct format_tables *tables, const void *record, struct error *error)
{
    const struct merged_object *merged = record;
    return check_object_index(tables, merged->object, error) && CHECK_FINITE(merged, error, error);
}

/* An object's details end where the next object's start. */
static bool check_object(const struct format_tables *tables, const void *record, struct error *error)
{
    const struct object_record *object = record;
    const struct object_record *objects = tables->records[TABLE_OBJECTS];
    const struct format_footer *footer = tables->footer;
    uint64_t details_end = object + 1 == objects + footer->counts[TABLE_OBJECTS] ? footer->detail_bytes
                                                                                 : object[1].details_offset;
    return CHECK_LIMITS(object, object_class, 0, OBJECT_CLASS_COUNT - 1, error) &&
           check_range(tables, TABLE_LAYERS, "layer", object->layer, 1, error) &&
           CHECK_LIMITS(object, details_offset, 0, footer->detail_bytes, error) &&
           field_check_limits("the size of its details", details_end - object->details_offset,
                              sizeof(struct format_object_details),
                              sizeof(struct format_object_details) + OBJECT_ATTRIBUTES_MAX_BYTES, error) &&
           check_range(tables, TABLE_OBJECT_IDS, "id_offset", object->id_offset, 1, error) &&
           field_check_string(
               "id", (const char *)tables->records[TABLE_OBJECT_IDS] + object->id_offset,
               MIN(OBJECT_ID_MAX_BYTES + 1, footer->counts[TABLE_OBJECT_IDS] - object->id_offset), error);
}

static bool check_block(const struct format_tables *tables, const void *record, struct error *error)
{
    const struct format_block *block = record;
    return CHECK_LIMITS(block, size, 1, LZ4_COMPRESSBOUND(PAGE_MAX_BYTES), error) &&
           field_check_range("offset", block->offset, block->size, "block byte",
                             tables->footer->tables_offset, error);
}

static bool check_json_object(const struct format_tables *tables, enum format_table table, const char *field,
                              struct error *error)
{
    if (!field_check_string(field, tables->records[table], tables->footer->counts[table], error))
        return false;
    json_auto_t *parsed = json_loads(tables->records[table], 0, NULL);
    return json_is_object(parsed) || error_set(error, ERROR_MODEL, "%s is not a JSON object", field);
}

bool format_validate_tables(const struct format_tables *tables, struct error *error)
{
    static record_checker *const checkers[TABLE_COUNT] = {
        [TABLE_SUMMARY] = check_summary,    [TABLE_LAYERS] = check_layer,
        [TABLE_TILES] = check_tile,         [TABLE_MESHES] = check_mesh,
        [TABLE_INSTANCES] = check_instance, [TABLE_PAGES] = check_page_info,
        [TABLE_MATERIALS] = check_material, [TABLE_MERGED_OBJECTS] = check_merged_object,
        [TABLE_OBJECTS] = check_object,     [TABLE_PAGE_BLOCKS] = check_block,
        [TABLE_TEXEL_BLOCKS] = check_block, [TABLE_DETAIL_BLOCKS] = check_block,
    };
    for (int table = 0; table < TABLE_COUNT; table++) {
        const char *records = tables->records[table];
        for (size_t i = 0; checkers[table] && i < tables->footer->counts[table]; i++)
            if (!checkers[table](tables, records + i * format_record_bytes[table], error))
                return error_set(error, ERROR_MODEL, "%s %zu: %s", format_record_names[table], i,
                                 error->message);
    }
    return check_json_object(tables, TABLE_REPORT, "report", error) &&
           (tables->footer->counts[TABLE_MANIFEST] == 0 ||
            check_json_object(tables, TABLE_MANIFEST, "manifest", error));
}

static bool check_count(const struct format_footer *footer, enum format_table table, uint64_t min,
                        uint64_t max, struct error *error)
{
    return field_check_limits("count", footer->counts[table], min, max, error) ||
           error_set(error, ERROR_MODEL, "%s %s", format_record_names[table], error->message);
}

static bool check_stream(const struct format_footer *footer, enum format_table table, uint64_t size,
                         struct error *error)
{
    uint64_t block_count = size / PAGE_MAX_BYTES + (size % PAGE_MAX_BYTES != 0);
    return check_count(footer, table, block_count, block_count, error);
}

/* Bounds each count first, so that computing offsets cannot overflow. */
static bool check_counts(const struct format_footer *footer, uint64_t file_size, struct error *error)
{
    for (int table = 0; table < TABLE_COUNT; table++)
        if (!check_count(footer, table, 0, FORMAT_MAX_TABLE_COUNT, error))
            return false;
    uint64_t page_count = footer->counts[TABLE_PAGES];
    uint64_t tail_size = format_get_table_offset(footer, TABLE_COUNT) + sizeof *footer;
    if (tail_size > file_size || footer->tables_offset != file_size - tail_size)
        return error_set(error, ERROR_MODEL,
                         "tables_offset %" PRIu64 " and %" PRIu64
                         " bytes of tables do not total the file size %" PRIu64,
                         footer->tables_offset, tail_size, file_size);
    /* A manifest has no geometry, and any other model has some. */
    bool has_geometry = footer->counts[TABLE_MANIFEST] == 0;
    return check_count(footer, TABLE_SUMMARY, 1, 1, error) &&
           check_count(footer, TABLE_LAYERS, has_geometry, SCENE_MAX_LAYERS, error) &&
           check_count(footer, TABLE_TILES, has_geometry, has_geometry ? LIMIT_SCENE_TILES : 0, error) &&
           check_count(footer, TABLE_OBJECTS, 0, LIMIT_SCENE_OBJECTS, error) &&
           check_count(footer, TABLE_PAGE_BLOCKS, page_count, page_count, error) &&
           CHECK_LIMITS(footer, texel_count, 0, NO_INDEX - 1, error) &&
           check_stream(footer, TABLE_TEXEL_BLOCKS, footer->texel_count * sizeof(uint32_t), error) &&
           check_stream(footer, TABLE_DETAIL_BLOCKS, footer->detail_bytes, error);
}

bool format_validate_footer(const struct format_footer *footer, uint64_t file_size, struct error *error)
{
    if (memcmp(footer->magic, FORMAT_MAGIC, sizeof footer->magic) != 0)
        return error_set(error, ERROR_MODEL, "the file does not end with the magic \"" FORMAT_MAGIC "\"");
    return (CHECK_LIMITS(footer, version, FORMAT_VERSION, FORMAT_VERSION, error) &&
            check_counts(footer, file_size, error)) ||
           error_set(error, ERROR_MODEL, "footer: %s", error->message);
}
