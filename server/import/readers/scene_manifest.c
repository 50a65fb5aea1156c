#include "server/import/readers/scene_manifest.h"

#include <math.h>

#include "server/import/readers/file_resolver.h"
#include "server/import/readers/json_getters.h"
#include "server/import/readers/layer.h"
#include "server/import/readers/manifest_north.h"
#include "server/import/readers/manifest_plan.h"
#include "server/import/readers/manifest_reprojection.h"
#include "server/import/readers/model_file.h"

#define MANIFEST_VERSION 1
#define MANIFEST_MAX_BYTES (1 << 20)

struct scene_manifest {
    struct import_context *import;
    const char *path;
    const struct model_read_options *options;
    GHashTable *files; /* by build_file_key */
};

/* Layers that differ only in their placement share one read of the file. */
static char *build_file_key(json_t *layer)
{
    static const char *const PLACEMENT_KEYS[] = {"position", "origin", "turn", "scale"};
    g_autoptr(json_t) key = json_copy(layer);
    for (size_t i = 0; i < G_N_ELEMENTS(PLACEMENT_KEYS); i++)
        json_object_del(key, PLACEMENT_KEYS[i]);
    return json_dumps(key, JSON_SORT_KEYS);
}

/* Instances can share a mesh only if it does not itself say which objects it belongs to, and its heights do
 * not depend on the terrain at the layer's placement. */
static bool is_shareable(const struct model_file *file)
{
    for (size_t i = 0; i < file->instances->len; i++) {
        const struct mesh_instance *instance = import_get_instance(file, i);
        if (instance->is_above_ground ||
            (instance->object == NO_OBJECT &&
             model_mesh_has_objects(import_get_mesh(file->import, instance->mesh))))
            return false;
    }
    return true;
}

/* Each layer has objects of its own, so that hiding one leaves the other layers' alone. */
static void duplicate_objects(struct model_file *file)
{
    struct model *model = file->import->model;
    g_autofree uint32_t *duplicates = g_new0(uint32_t, model->objects->len + 1);
    for (size_t i = 0; i < file->instances->len; i++) {
        uint32_t *object = &import_get_instance(file, i)->object;
        if (*object != NO_OBJECT && duplicates[*object] == NO_OBJECT)
            duplicates[*object] = model_duplicate_object(model, *object);
        *object = duplicates[*object];
    }
}

static const struct model_file *read_model(struct scene_manifest *manifest, json_t *layer,
                                           const struct layer_options *options, struct error *error)
{
    g_autofree char *key = build_file_key(layer);
    struct model_file *file = g_hash_table_lookup(manifest->files, key);
    if (file && is_shareable(file)) {
        duplicate_objects(file);
        return file;
    }
    g_autofree char *path = file_resolver_resolve_path(manifest->import, manifest->path, options->model);
    file = model_file_read(manifest->import, path, NULL, options, error);
    if (file)
        g_hash_table_insert(manifest->files, g_steal_pointer(&key), file);
    return file;
}

static bool read_layer(struct scene_manifest *manifest, const char *name, json_t *layer, json_t *report,
                       struct error *error)
{
    struct layer_options options = {name, manifest->options->up, manifest->options->unit, .scale = {1, 1, 1}};
    if (!layer_options_parse(layer, &options, error))
        return false;
    json_object_set_new(report, "model", json_string(options.model));
    const struct model_file *file = read_model(manifest, layer, &options, error);
    return (file && layer_add_to_model(file, &options, report, error)) ||
           FAIL_WITH_PREFIX(error, "%s", options.model);
}

static bool read_layers(struct scene_manifest *manifest, json_t *layers, struct error *error)
{
    json_t *reports = json_object();
    json_object_update_new(manifest->import->model->report,
                           json_pack("{s:s, s:o}", "format", "scene file", "models", reports));
    for (void *iterator = json_object_iter(layers); iterator;
         iterator = json_object_iter_next(layers, iterator)) {
        const char *name = json_object_iter_key(iterator);
        json_t *report = json_object();
        json_object_set_new(reports, name, report);
        g_autoptr(json_t) other_layers = manifest_list_other_layers(layers, json_object_iter_value(iterator));
        manifest->import->manifest_path = manifest->path;
        manifest->import->other_layers = other_layers;
        manifest->import->has_layer_pivot = false;
        if (!read_layer(manifest, name, json_object_iter_value(iterator), report, error))
            return FAIL_WITH_PREFIX(error, "layer \"%s\"", name);
    }
    return true;
}

/* Omitted fields keep the values derived from the layers. */
static bool read_site(json_t *object, struct model *model, struct error *error)
{
    static const char *const KEYS[] = {"latitude", "longitude", "north", NULL};
    struct site site = model->has_site ? model->site : (struct site){NAN, NAN, model->site.north};
    if (!json_check_keys(object, KEYS, error) ||
        !json_get_number(object, "latitude", &site.latitude, error) ||
        !json_get_number(object, "longitude", &site.longitude, error) ||
        !json_get_number(object, "north", &site.north, error))
        return false;
    if (!(fabs(site.latitude) <= 90 && fabs(site.longitude) <= 180 && fabs(site.north) <= 360))
        return REJECT_MODEL(
            error,
            "expected \"latitude\" from -90 to 90, \"longitude\" from -180 to 180 and \"north\" from "
            "-360 to 360, got %g, %g and %g",
            site.latitude, site.longitude, site.north);
    model->site = site;
    model->has_site = true;
    model->is_north_stated |= json_is_number(json_object_get(object, "north"));
    return true;
}

bool scene_manifest_read(struct import_context *import, const char *path, GBytes *bytes,
                         const struct model_read_options *options, struct error *error)
{
    static const char *const KEYS[] = {"version", "layers", "site", "crs", "axes", NULL};
    size_t length;
    const char *text = text_skip_bom(bytes, &length);
    if (length > MANIFEST_MAX_BYTES)
        return error_set(error, ERROR_LIMIT, "scene file size %zu exceeds the limit of %d bytes", length,
                         MANIFEST_MAX_BYTES);
    g_autoptr(json_t) document = json_parse_text(text, length, JSON_REJECT_DUPLICATES, error);
    double version = MANIFEST_VERSION;
    json_t *site = NULL;
    if (!document || !json_get_number(document, "version", &version, error))
        return false;
    if (version != MANIFEST_VERSION)
        return REJECT_MODEL(error, "\"version\" is %g, but this program reads version %d", version,
                            MANIFEST_VERSION);
    if (!json_check_keys(document, KEYS, error) || !json_get_object(document, "site", &site, error))
        return false;
    const char *crs = "";
    if (!json_get_string(document, "crs", &crs, error))
        return false;
    const char *axes = NULL;
    if (!json_get_string(document, "axes", &axes, error))
        return false;
    if (axes && !g_str_equal(axes, "first_layer"))
        return REJECT_MODEL(error, "\"axes\" must be \"first_layer\", not \"%.50s\"", axes);
    if (!import->source_crs)
        g_strlcpy(import->model->crs, crs, sizeof import->model->crs);

    json_t *layers = json_object_get(document, "layers");
    if (json_object_size(layers) == 0 || json_object_size(layers) > SCENE_MAX_LAYERS)
        return REJECT_MODEL(error, "\"layers\" must be an object with 1 to %u named layers",
                            SCENE_MAX_LAYERS);
    manifest_north_align_layers(import, path, document, import->source_crs ? import->source_crs : crs);
    site = json_object_get(document, "site");
    if (import->source_crs && !manifest_reproject_placements(layers, &options->conversion, error))
        return false;
    if (!manifest_plan_create(import, path, document, error))
        return false;
    /* With a plan the registry applies the site, so here it is only validated. */
    import->model->has_site = import->model->plan != NULL;

    g_autoptr(GHashTable) files =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)model_file_free);
    struct scene_manifest manifest = {import, path, options, files};
    return (import->model->plan || read_layers(&manifest, layers, error)) &&
           (!json_is_object(site) || read_site(site, import->model, error) ||
            FAIL_WITH_PREFIX(error, "site"));
}
