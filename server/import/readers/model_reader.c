#include "server/import/readers/model_reader.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/model_formats.h"
#include "server/import/readers/alpha_mode.h"
#include "server/import/readers/file_resolver.h"
#include "server/import/readers/glass_objects.h"
#include "server/import/readers/layer.h"
#include "server/import/readers/manifest_plan.h"
#include "server/import/readers/model_file.h"
#include "server/import/readers/scene_manifest.h"
#include "server/import/readers/texture_set.h"

static bool read_single_model(struct import_context *import, const char *path, GBytes *bytes,
                              const struct model_read_options *options, struct error *error)
{
    g_autofree char *scene = model_get_scene_name(path);
    struct layer_options layer_options = {strlen(scene) < NAME_SIZE ? scene : "model", options->up,
                                          options->unit, .scale = {1, 1, 1}};
    struct model_file *file = model_file_read(import, path, bytes, &layer_options, error);
    bool ok = file && layer_add_to_model(file, &layer_options, import->model->report, error);
    g_clear_pointer(&file, model_file_free);
    return ok;
}

static bool read_source(struct import_context *import, const char *path, GBytes *input_bytes,
                        const struct model_read_options *options, struct error *error)
{
    if (options->root) {
        import->root = realpath(options->root, NULL);
        if (!import->root)
            return REJECT_MODEL(error, "cannot resolve the root directory: %s", g_strerror(errno));
    }
    g_autofree char *directory = g_get_current_dir();
    g_autofree char *absolute =
        g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(directory, path, NULL);
    g_autoptr(GBytes) bytes =
        input_bytes ? g_bytes_ref(input_bytes) : file_resolver_open_file(import, absolute, error);
    if (!bytes)
        return false;
    bool ok = false;
    if (options->tile)
        ok = manifest_plan_read_tile(import, absolute, bytes, options, error);
    else if (model_detect_format(path) == FORMAT_SCENE)
        ok = scene_manifest_read(import, absolute, bytes, options, error);
    else
        ok = read_single_model(import, absolute, bytes, options, error);
    if (ok && !import->model->plan) {
        texture_set_decode_all(import);
        alpha_mode_resolve_all(import->model);
        glass_objects_resolve_all(import);
    }
    return ok;
}

bool model_read_bytes(struct model *model, const char *path, GBytes *bytes,
                      const struct model_read_options *options, struct error *error)
{
    struct import_context import;
    import_context_init(&import, model);
    import.default_up = options->up;
    import.default_unit = options->unit;
    import.source_crs = *options->conversion.source ? options->conversion.source : NULL;
    g_strlcpy(model->crs, options->conversion.target, sizeof model->crs);
    bool ok = read_source(&import, path, bytes, options, error);
    import_context_destroy(&import);
    g_autofree char *name = g_path_get_basename(path);
    return ok || FAIL_WITH_PREFIX(error, "%s", name);
}

bool model_read_file(struct model *model, const char *path, const struct model_read_options *options,
                     struct error *error)
{
    return model_read_bytes(model, path, NULL, options, error);
}
