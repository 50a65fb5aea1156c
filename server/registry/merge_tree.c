#include "server/registry/merge_tree.h"

#include "common/schema/field_descriptor.h"
#include "server/registry/importer_process.h"
#include "server/scene/bounds.h"

#define MIN_CHILD_COUNT 8
#define MAX_CHILD_COUNT 200 /* keeps the importer's argument below the kernel's limit of 128 KiB */
/* A node's LOD error, as a fraction of its diagonal. It replaces its children once it spans this few pixels.
 */
#define ERROR_PER_DIAGONAL (1.0 / 128)
#define COORDINATE_BITS 32

/* A file, or a node that has no parent yet. */
struct tree_root {
    struct merged_model merged; /* `model` is NULL until it is imported */
    uint64_t morton_code;
};

struct tree_context {
    const struct scene_source *source;
    struct model_set *set;
    GArray *merged;
};

static struct bounds get_bulk_bounds(const struct prepared_model *model, const double offset[3])
{
    return bounds_translate(&model->summary->bulk_bounds, offset);
}

/* Interleaves the bits of the row's center, in whole meters. */
static uint64_t compute_morton_code(const struct scene_model *row)
{
    struct bounds bounds = get_bulk_bounds(row->model, row->offset);
    double center[3];
    bounds_get_bottom_center(&bounds, center);
    uint64_t code = 0;
    for (size_t axis = 0; axis < 2; axis++) {
        uint64_t coordinate = (uint64_t)fmin(fmax(center[2 * axis] - INT32_MIN, 0), UINT32_MAX);
        for (size_t bit = 0; bit < COORDINATE_BITS; bit++)
            code |= (coordinate >> bit & 1) << (2 * bit + axis);
    }
    return code;
}

static int compare_morton_codes(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    uint64_t first = compute_morton_code(a), second = compute_morton_code(b);
    return (first > second) - (first < second);
}

/* Returns the importer's settings, which are also the cache key, and sets the node's error. */
static char *describe_merge(const struct tree_root *children, guint count, struct merged_model *node)
{
    json_t *inputs = json_array();
    struct bounds bounds = EMPTY_BOUNDS;
    for (const struct tree_root *child = children; child < children + count; child++) {
        const struct merged_model *input = &child->merged;
        struct bounds child_bounds = get_bulk_bounds(input->model, input->offset);
        bounds_merge(&bounds, &child_bounds);
        node->lod_error = fmaxf(node->lod_error, input->lod_error);
        g_autofree char *path =
            g_strdup_printf("/proc/self/fd/%d", IMPORTER_FIRST_INPUT_DESCRIPTOR + (int)(child - children));
        json_array_append_new(inputs, json_pack("{ss ss so}", "path", path, "hash", input->model->hash,
                                                "offset", vector_to_json(input->offset)));
    }
    node->lod_error = fmaxf(node->lod_error, (float)(ERROR_PER_DIAGONAL * bounds_get_diagonal(&bounds)));
    json_auto_t *settings = json_pack("{so so}", "merge", inputs, "error", number_to_json(node->lod_error));
    return json_dumps(settings, JSON_COMPACT);
}

/* Sets `parent`, and returns false if the importer has declined to merge `children`. */
static bool merge_children(struct tree_context *context, const struct tree_root *children, guint count,
                           struct tree_root *parent)
{
    const struct merged_model *last = &children[count - 1].merged;
    *parent = (struct tree_root){
        .merged = {.first_model = children->merged.first_model,
                   .model_count = last->first_model + last->model_count - children->merged.first_model},
        .morton_code = children->morton_code};
    for (guint i = 0; i < count; i++)
        if (!children[i].merged.model)
            return true;

    g_autofree char *settings = describe_merge(children, count, &parent->merged);
    struct scene_source source = {
        .name = (char[]){"merged tiles"}, .root = context->source->root, .tile = settings};
    GPtrArray *missing = context->set->missing;
    guint request_index = missing->len;
    const struct prepared_model *model = parent->merged.model = model_set_find_model(context->set, &source);
    for (guint i = 0; request_index < missing->len && i < count; i++)
        g_ptr_array_add(((struct import_request *)missing->pdata[request_index])->inputs,
                        (void *)children[i].merged.model);
    if (!model)
        return true;
    if (model->tile_count != 1)
        return false;
    g_array_append_val(context->merged, parent->merged);
    return true;
}

/* Merges the roots in each cell of 2^level meters that has enough of them. */
static void merge_level(struct tree_context *context, GArray *root_array, int level)
{
    struct tree_root *roots = (struct tree_root *)root_array->data;
    guint kept_count = 0;
    for (guint first = 0, end = 0; first < root_array->len; first = end) {
        while (end < root_array->len &&
               roots[end].morton_code >> 2 * level == roots[first].morton_code >> 2 * level)
            end++;
        guint count = end - first;
        struct tree_root parent;
        if (count >= MIN_CHILD_COUNT && count <= MAX_CHILD_COUNT &&
            merge_children(context, roots + first, count, &parent)) {
            roots[kept_count++] = parent;
        } else {
            memmove(roots + kept_count, roots + first, count * sizeof *roots);
            kept_count += count;
        }
    }
    g_array_set_size(root_array, kept_count);
}

void merge_tree_build(GArray *rows, guint first_row, const struct scene_source *source, struct model_set *set,
                      GArray *merged)
{
    if (rows->len - first_row < MIN_CHILD_COUNT)
        return;
    g_qsort_with_data(&g_array_index(rows, struct scene_model, first_row), (int)(rows->len - first_row),
                      sizeof(struct scene_model), compare_morton_codes, NULL);
    g_autoptr(GArray) roots = g_array_new(FALSE, FALSE, sizeof(struct tree_root));
    for (guint i = first_row; i < rows->len; i++) {
        const struct scene_model *row = &g_array_index(rows, struct scene_model, i);
        struct tree_root root = {{.model = row->model, .first_model = i, .model_count = 1},
                                 compute_morton_code(row)};
        memcpy(root.merged.offset, row->offset, sizeof row->offset);
        g_array_append_val(roots, root);
    }

    struct tree_context context = {source, set, merged};
    for (int level = 0; level < COORDINATE_BITS; level++)
        merge_level(&context, roots, level);
}
