#include "server/commands/study/removal_positions.h"

/* Returns a new result of pick, straight down from `top` through any trees, or NULL. */
static json_t *pick_from_above(struct client *client, json_t *view, double x, double z, double top,
                               struct error *error)
{
    json_t *pick_view = json_deep_copy(view);
    json_auto_t *patch =
        json_pack("{s{s[fff] s[fff] ss si} s{si si}}", "camera", "position", x, top, z, "target", x, top - 1,
                  z, "projection", "orthographic", "height", 1, "image", "width", 1, "height", 1);
    json_object_update(pick_view, patch);
    json_array_append_new(json_object_get(json_object_get(pick_view, "objects"), "hidden_classes"),
                          json_string("vegetation"));
    return client_call(client, "pick", json_pack("{so si si}", "view", pick_view, "x", 0, "y", 0), NULL,
                       error);
}

bool removal_positions_resolve(struct client *client, json_t *view, json_t *scene_info, json_t *positions,
                               json_t *ids, struct error *error)
{
    json_auto_t *ground = client_call(client, "ground.sample",
                                      json_pack("{sO sO}", "view", view, "points", positions), NULL, error);
    if (!ground)
        return error_set(error, error->code, "--remove-at: %s", error->message);
    double top =
        json_number_value(json_array_get(json_object_get(json_object_get(scene_info, "bounds"), "max"), 1)) +
        1;
    for (size_t i = 0; i < json_array_size(positions); i++) {
        double x = 0, z = 0;
        json_unpack(json_array_get(positions, i), "[FF]", &x, &z);
        json_auto_t *hit = pick_from_above(client, view, x, z, top, error);
        if (!hit)
            return false;
        json_t *id = json_object_get(json_object_get(hit, "object"), "id");
        if (!id || !json_is_true(json_array_get(json_object_get(ground, "built"), i)))
            return error_set(error, ERROR_PARAMS,
                             "--remove-at: there is no building at easting %.10g, northing %.10g", x, 0 - z);
        size_t index = 0;
        while (index < json_array_size(ids) && !json_equal(json_array_get(ids, index), id))
            index++;
        if (index == json_array_size(ids))
            json_array_append(ids, id);
    }
    return true;
}
