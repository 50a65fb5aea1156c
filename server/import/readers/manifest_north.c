/* The turns must be known before any layer is placed on the terrain or split into files, so the layers that
 * matter are read once in advance. One file stands for its layer. */
#include "server/import/readers/manifest_north.h"

#include "common/view/true_north.h"
#include "server/import/readers/archive.h"
#include "server/import/readers/file_resolver.h"
#include "server/import/readers/model_file.h"
#include "server/import/readers/scratch_import.h"

#define MAX_ALIGNMENT_ERROR 0.5 /* degrees */

struct layer_probe {
    json_t *layer;
    struct layer_options options;
    GPtrArray *paths;
    bool inherits_crs; /* options.crs is the scene's, so the layer's own import finds no site */
    bool is_read;
    /* The rest is zero unless a file was read. */
    struct file_frame frame;
    struct bounds bounds;
    char crs[CRS_SIZE]; /* of `bounds`, if frame.is_projected */
};

struct north_search {
    struct import_context *import;
    const char *crs;
    struct layer_probe *probes, *end;
    bool has_first_layer_axes; /* the scene file's "axes" is "first_layer" */
};

static enum model_format get_format(const struct layer_probe *probe)
{
    return probe->paths->len > 0 ? model_detect_uncompressed_format(probe->paths->pdata[0]) : FORMAT_UNKNOWN;
}

static bool may_have_site(const struct layer_probe *probe)
{
    enum model_format format = get_format(probe);
    return probe->options.crs || format < FORMAT_GLTF || format > FORMAT_STL;
}

/* A layer that its CRS positions needs no turn, and only IFC states north without one. */
static bool may_need_turn(const struct north_search *search, const struct layer_probe *probe)
{
    if (probe->options.anchor != ANCHOR_NONE)
        return may_have_site(probe);
    if (get_format(probe) != FORMAT_ZIP)
        return get_format(probe) == FORMAT_IFC;
    g_autoptr(GBytes) bytes =
        file_resolver_open_file(search->import, probe->paths->pdata[0], &(struct error){0});
    return bytes && archive_has_format(bytes, FORMAT_IFC);
}

/* Reads the layer's first file that has triangles, once. */
static void read_probe(const struct north_search *search, struct layer_probe *probe)
{
    /* Without its anchor, a file reports the grid that it chooses. */
    struct layer_options options = probe->options;
    const char *crs = options.anchor == ANCHOR_NONE ? search->crs : "";
    options.anchor = ANCHOR_NONE;
    for (guint i = 0; !probe->is_read && i < probe->paths->len; i++) {
        struct scratch_import scratch;
        struct error error;
        scratch_import_begin(&scratch, search->import, crs);
        scratch.import.purpose = READ_FOR_BOUNDS;
        scratch.file = model_file_read(&scratch.import, probe->paths->pdata[i], NULL, &options, &error);
        probe->is_read = scratch.file || !g_str_has_prefix(error.message, NO_TRIANGLES_MESSAGE);
        if (scratch.file) {
            probe->frame = scratch.file->frame;
            probe->bounds = model_file_compute_bounds(scratch.file, AFFINE_IDENTITY);
            g_strlcpy(probe->crs, scratch.model.crs, sizeof probe->crs);
        }
        scratch_import_end(&scratch);
    }
    probe->is_read = true;
}

static bool has_site(const struct layer_probe *probe)
{
    return probe->frame.has_site;
}

static bool is_in_scene_crs(const struct layer_probe *probe)
{
    return probe->frame.has_site && probe->frame.is_projected && probe->options.anchor == ANCHOR_NONE;
}

static bool is_turnable(const struct layer_probe *probe)
{
    /* A turn about a map's distant origin would move the layer. */
    bool has_distant_pivot =
        probe->options.anchor == ANCHOR_ORIGIN && true_north_is_on_map(&probe->bounds, probe->frame.origin);
    return probe->frame.is_north_stated && !is_in_scene_crs(probe) && !has_distant_pivot;
}

static const struct layer_probe *find_layer(const struct north_search *search,
                                            bool (*matches)(const struct layer_probe *))
{
    for (struct layer_probe *probe = search->probes; probe < search->end; probe++) {
        if (may_have_site(probe))
            read_probe(search, probe);
        if (matches(probe))
            return probe;
    }
    return NULL;
}

static double get_turned_north(const struct layer_probe *probe)
{
    return remainder(probe->frame.site.north + probe->options.rotation_degrees, 360);
}

/* Files of one project that are turned alike stay aligned with each other. */
static bool shares_axes(const struct layer_probe *a, const struct layer_probe *b)
{
    return a->frame.site.north == b->frame.site.north &&
           a->options.rotation_degrees == b->options.rotation_degrees;
}

static void complete_site(json_t *document, const struct site *location, double north)
{
    json_t *site = json_pack("{sf sf sf}", "latitude", location->latitude, "longitude", location->longitude,
                             "north", north);
    const char *key;
    json_t *value;
    json_object_foreach(json_object_get(document, "site"), key, value) if (!json_is_null(value))
        json_object_set(site, key, value);
    json_object_set_new(document, "site", site);
}

/* Whether the axes of `probe` are also those of the first layer, which then has the same north. */
static bool shares_first_axes(const struct north_search *search, const struct layer_probe *probe)
{
    double north = fabs(get_turned_north(probe));
    if (probe == search->probes || north <= MAX_ALIGNMENT_ERROR)
        return true;
    if (probe->options.anchor != ANCHOR_NONE)
        return false;
    return !search->has_first_layer_axes ||
           (north <= MAX_GRID_CONVERGENCE && true_north_is_on_map(&probe->bounds, (double[3]){0}));
}

/* Returns the layer that gives the north of a scene without a CRS, or NULL for -Z. */
static const struct layer_probe *find_north_layer(const struct north_search *search,
                                                  const struct layer_probe *site_layer)
{
    if (search->probes->frame.is_north_stated)
        return search->probes;
    return site_layer && shares_first_axes(search, site_layer) ? site_layer : NULL;
}

static void turn_layers(const struct north_search *search, json_t *document)
{
    const struct layer_probe *first = search->probes, *site_layer = find_layer(search, has_site);
    const struct layer_probe *grid_layer = find_layer(search, is_in_scene_crs);
    const struct layer_probe *north_layer = grid_layer ? grid_layer : find_north_layer(search, site_layer);
    double north = north_layer ? get_turned_north(north_layer) : 0;
    if (site_layer && (site_layer != north_layer || site_layer->inherits_crs))
        complete_site(document, &(grid_layer ? grid_layer : site_layer)->frame.site, north);

    /* The scene file's north corrects what the first layer states, but any later layer is turned to it. */
    const json_t *override = json_object_get(json_object_get(document, "site"), "north");
    const struct layer_probe *fixed_layer = north_layer;
    if (grid_layer || (json_is_number(override) && north_layer != first))
        fixed_layer = NULL;
    if (json_is_number(override))
        north = json_number_value(override);

    for (const struct layer_probe *probe = first; probe < search->end; probe++) {
        if (!is_turnable(probe) || (fixed_layer && shares_axes(probe, fixed_layer)))
            continue;
        bool has_other_grid =
            grid_layer && probe->frame.is_projected && !g_str_equal(probe->crs, grid_layer->crs);
        struct true_north stated = {.is_stated = true,
                                    .is_on_map = !has_other_grid &&
                                                 true_north_is_on_map(&probe->bounds, (double[3]){0}),
                                    .azimuth = probe->frame.site.north};
        double turn = true_north_compute_turn(&stated, north);
        if (turn != 0)
            json_object_set_new(probe->layer, "turn", json_real(probe->options.rotation_degrees + turn));
    }
}

void manifest_north_align_layers(struct import_context *import, const char *path, json_t *document,
                                 const char *crs)
{
    json_t *layers = json_object_get(document, "layers");
    if (json_object_size(layers) < 2)
        return;
    g_autofree struct layer_probe *probes = g_new0(struct layer_probe, json_object_size(layers));
    struct north_search search = {import, crs, probes, probes,
                                  json_is_string(json_object_get(document, "axes"))};
    bool may_disagree = false;
    for (void *iterator = json_object_iter(layers); iterator;
         iterator = json_object_iter_next(layers, iterator)) {
        struct layer_probe *probe = search.end;
        *probe = (struct layer_probe){.layer = json_object_iter_value(iterator)};
        if (!scratch_import_parse_layer(import, probe->layer, &probe->options))
            continue;
        search.end++;
        probe->paths = scratch_import_list_files(import, path, probe->options.model);
        probe->inherits_crs = *crs && probe->options.anchor == ANCHOR_NONE && !may_have_site(probe);
        if (probe->inherits_crs)
            probe->options.crs = crs;
        if (may_need_turn(&search, probe))
            read_probe(&search, probe);
        may_disagree |=
            is_turnable(probe) || (probe > probes && has_site(probe) && !shares_first_axes(&search, probe));
    }
    if (may_disagree)
        turn_layers(&search, document);
    for (struct layer_probe *probe = probes; probe < search.end; probe++)
        g_ptr_array_unref(probe->paths);
}
