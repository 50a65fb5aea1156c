#include "server/import/readers/scratch_import.h"

#include "server/import/readers/layer_files.h"
#include "server/import/readers/model_file.h"

void scratch_import_begin(struct scratch_import *scratch, struct import_context *parent, const char *crs)
{
    model_init(&scratch->model);
    g_strlcpy(scratch->model.crs, crs, sizeof scratch->model.crs);
    import_context_init(&scratch->import, &scratch->model);
    scratch->import.root = g_strdup(parent->root);
    scratch->parent = parent;
    scratch->file = NULL;
}

void scratch_import_end(struct scratch_import *scratch)
{
    for (size_t i = 0; i < scratch->model.sources->len; i++)
        import_record_source(scratch->parent, scratch->model.sources->pdata[i]);
    g_clear_pointer(&scratch->file, model_file_free);
    import_context_destroy(&scratch->import);
    model_destroy(&scratch->model);
}

GPtrArray *scratch_import_list_files(struct import_context *parent, const char *referrer,
                                     const char *layer_model)
{
    struct scratch_import scratch;
    scratch_import_begin(&scratch, parent, "");
    GPtrArray *paths =
        layer_files_expand(&scratch.import, referrer, layer_model, &(bool){false}, &(struct error){0});
    scratch_import_end(&scratch);
    return paths ? paths : g_ptr_array_new();
}

bool scratch_import_parse_layer(const struct import_context *parent, json_t *layer,
                                struct layer_options *options)
{
    *options =
        (struct layer_options){"scratch", parent->default_up, parent->default_unit, .scale = {1, 1, 1}};
    return layer_options_parse(layer, options, &(struct error){0});
}
