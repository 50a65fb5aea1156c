#include "server/scene/object_copies.h"

#include <xxhash.h>

#include "server/scene/bounds.h"
#include "server/scene/scene_objects.h"

/* An id that more objects have is a generic name or a row number. Skipping it bounds the time to open a
 * scene. */
#define MAX_COPY_COUNT 16
#define BOUNDS_MARGIN 0.01 /* meters */

struct copy_candidate {
    uint32_t index;
    uint32_t first_index; /* of the objects with its source id */
    uint32_t file;        /* see get_file_key */
    uint32_t layer;
    struct bounds bounds;
};

/* Files may number their objects independently, so that equal ids mean nothing. For two files, `balance`
 * counts the shared ids whose objects touch, minus those whose objects do not. */
struct file_pair {
    uint64_t key; /* first, for g_int64_equal */
    int64_t balance;
};

struct copy_search {
    const struct scene *scene;
    GHashTable *file_pairs; /* a set of struct file_pair */
    GHashTable *copies;     /* object index to struct object_copy */
};

typedef void pair_visitor(struct copy_search *search, const struct copy_candidate *a,
                          const struct copy_candidate *b);

static int compare_by_index(const void *a, const void *b)
{
    uint32_t first = ((const struct copy_candidate *)a)->index,
             second = ((const struct copy_candidate *)b)->index;
    return (first > second) - (first < second);
}

static int compare_by_first_index(const void *a, const void *b)
{
    uint32_t first = ((const struct copy_candidate *)a)->first_index,
             second = ((const struct copy_candidate *)b)->first_index;
    return (first > second) - (first < second);
}

/* Identifies the model and the archive member that have the object `index`. It ascends with `index`. */
static uint32_t get_file_key(const struct scene *scene, uint32_t index)
{
    const struct scene_model *owner = scene_find_object_model(scene, index);
    return (uint32_t)(owner - scene->models) << 16 |
           owner->model->objects[index - owner->first_object].archive_member;
}

/* Returns the objects whose source id is in several files, by ascending index. */
static GArray *list_candidates(const struct scene *scene, const struct object_id_table *id_table)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(struct copy_candidate));
    for (uint32_t index = 1; index <= scene->metadata->object_count; index++) {
        uint32_t indices[MAX_COPY_COUNT + 1];
        size_t count = object_id_table_list_duplicates(id_table, index, indices, G_N_ELEMENTS(indices));
        if (count == 0 || count > MAX_COPY_COUNT ||
            get_file_key(scene, indices[0]) == get_file_key(scene, indices[count - 1]))
            continue;
        for (size_t i = 0; i < count; i++)
            g_array_append_vals(candidates,
                                &(struct copy_candidate){.index = indices[i], .first_index = indices[0]}, 1);
    }
    g_array_sort(candidates, compare_by_index);
    return candidates;
}

static bool read_candidates(const struct scene *scene, GArray *candidates, struct error *error)
{
    struct object_reader reader = {.scene = scene};
    bool succeeded = true;
    for (guint i = 0; succeeded && i < candidates->len; i++) {
        struct copy_candidate *candidate = &g_array_index(candidates, struct copy_candidate, i);
        struct object_details details = {0};
        succeeded = object_reader_read_details(&reader, candidate->index, &details, error);
        candidate->file = get_file_key(scene, candidate->index);
        candidate->layer = scene_get_object_layer(scene, candidate->index);
        candidate->bounds = details.bounds;
        g_free(details.attributes);
    }
    object_reader_clear(&reader);
    return succeeded;
}

/* Visits each two candidates with one id, layer and class in different files; `a` has the lower index. */
static void visit_pairs(struct copy_search *search, const GArray *candidates, pair_visitor *visit)
{
    const struct copy_candidate *first = (const struct copy_candidate *)candidates->data;
    for (guint i = 0; i < candidates->len; i++)
        for (guint k = i + 1; k < candidates->len && first[k].first_index == first[i].first_index; k++)
            if (first[i].file != first[k].file && first[i].layer == first[k].layer &&
                scene_get_object_class(search->scene, first[i].index) ==
                    scene_get_object_class(search->scene, first[k].index))
                visit(search, &first[i], &first[k]);
}

static struct file_pair *get_file_pair(struct copy_search *search, const struct copy_candidate *a,
                                       const struct copy_candidate *b)
{
    struct file_pair empty = {.key = (uint64_t)a->file << 32 | b->file};
    struct file_pair *pair = g_hash_table_lookup(search->file_pairs, &empty);
    if (!pair)
        g_hash_table_add(search->file_pairs, pair = g_memdup2(&empty, sizeof empty));
    return pair;
}

static guint hash_file_pair(const void *pair)
{
    return (guint)XXH3_64bits(pair, sizeof(uint64_t));
}

static void update_balance(struct copy_search *search, const struct copy_candidate *a,
                           const struct copy_candidate *b)
{
    get_file_pair(search, a, b)->balance +=
        bounds_are_touching(&a->bounds, &b->bounds, BOUNDS_MARGIN) ? 1 : -1;
}

struct object_copy object_copies_get_copy(GHashTable *copies, uint32_t index)
{
    const struct object_copy *copy = g_hash_table_lookup(copies, GUINT_TO_POINTER(index));
    return copy ? *copy : (struct object_copy){index, index, false};
}

static struct object_copy *get_or_add_copy(GHashTable *copies, uint32_t index)
{
    struct object_copy *copy = g_hash_table_lookup(copies, GUINT_TO_POINTER(index));
    if (!copy) {
        copy = g_memdup2(&(struct object_copy){index, index, false}, sizeof *copy);
        g_hash_table_insert(copies, GUINT_TO_POINTER(index), copy);
    }
    return copy;
}

/* Exchanging the successors of two copies joins their cycles. */
static void join_cycles(GHashTable *copies, struct object_copy *a, struct object_copy *b)
{
    uint32_t after_a = a->next, primary = MIN(a->primary, b->primary);
    a->next = b->next;
    b->next = after_a;
    struct object_copy *copy = a;
    do {
        copy->primary = primary;
        copy = get_or_add_copy(copies, copy->next);
    } while (copy != a);
}

/* The terrain of adjacent tiles always touches, so it is joined only where it is repeated. */
static void join_if_copies(struct copy_search *search, const struct copy_candidate *a,
                           const struct copy_candidate *b)
{
    bool is_repeat = bounds_are_equal(&a->bounds, &b->bounds, BOUNDS_MARGIN);
    bool is_piece = bounds_are_touching(&a->bounds, &b->bounds, BOUNDS_MARGIN) &&
                    scene_get_object_class(search->scene, a->index) != OBJECT_TERRAIN &&
                    get_file_pair(search, a, b)->balance >= 0;
    if (!is_repeat && !is_piece)
        return;
    struct object_copy *earlier = get_or_add_copy(search->copies, a->index);
    struct object_copy *later = get_or_add_copy(search->copies, b->index);
    later->is_repeat |= is_repeat;
    if (earlier->primary != later->primary)
        join_cycles(search->copies, earlier, later);
}

GHashTable *object_copies_find(const struct scene *scene, const struct object_id_table *id_table,
                               uint32_t *secondary_count, struct error *error)
{
    g_autoptr(GArray) candidates = list_candidates(scene, id_table);
    if (!read_candidates(scene, candidates, error))
        return NULL;
    g_array_sort(candidates, compare_by_first_index); /* stable */
    g_autoptr(GHashTable) file_pairs = g_hash_table_new_full(hash_file_pair, g_int64_equal, g_free, NULL);
    struct copy_search search = {scene, file_pairs, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    visit_pairs(&search, candidates, update_balance);
    visit_pairs(&search, candidates, join_if_copies);
    *secondary_count = 0;
    for (guint i = 0; i < candidates->len; i++) {
        uint32_t index = g_array_index(candidates, struct copy_candidate, i).index;
        *secondary_count += object_copies_get_copy(search.copies, index).primary != index;
    }
    return search.copies;
}
