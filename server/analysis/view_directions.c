#include "common/view/resolve.h"
#include "server/analysis/request.h"
#include "server/analysis/sky_model.h"

bool analysis_needs_directions(const struct view *view, const struct scene_metadata *metadata)
{
    struct direction_key keys[2];
    for (size_t i = 0, count = view_list_direction_keys(view, metadata, keys); i < count; i++)
        if (direction_key_is_expensive(&keys[i]) && !view_find_directions(view, &keys[i]))
            return true;
    return false;
}

bool analysis_attach_directions(struct analysis_task *task, struct view *view)
{
    struct direction_key keys[2];
    struct light_directions *directions[2] = {NULL, NULL};
    bool succeeded = true;
    for (size_t i = 0, count = view_list_direction_keys(view, task->scene->metadata, keys);
         succeeded && i < count; i++) {
        directions[i] = light_directions_ref(view_find_directions(view, &keys[i]));
        if (!directions[i])
            directions[i] = sky_model_create_light_directions(&keys[i], task->data_directory, &task->error);
        succeeded = directions[i];
    }
    for (int i = 0; i < 2; i++) {
        light_directions_unref(view->directions[i]);
        view->directions[i] = directions[i];
    }
    return succeeded;
}
