/* Methods that need neither a scene nor the GPU. */
#include "common/base/model_formats.h"
#include "common/base/version.h"
#include "common/view/sun_methods.h"
#include "server/api/handlers.h"
#include "server/api/openrpc.h"

static void handle_rpc_discover(struct rpc_call *call, G_GNUC_UNUSED void *params)
{
    call_send_result(call, openrpc_build_document(call->session->service->options.method_tables));
}

static json_t *serialize_limits(const struct limits *adjustable)
{
    json_t *limits = json_object();
#define STATED(constant, name, value, meaning) json_object_set_new(limits, #name, json_integer(constant));
#define ADJUSTABLE(name, value, meaning) json_object_set_new(limits, #name, json_integer(adjustable->name));
    STATED_LIMITS(STATED)
    ADJUSTABLE_LIMITS(ADJUSTABLE)
#undef STATED
#undef ADJUSTABLE
    return limits;
}

static json_t *serialize_extensions(void)
{
    g_autofree char *extension_list = model_list_extensions();
    g_auto(GStrv) tokens = g_strsplit_set(extension_list, ", ", -1);
    json_t *extensions = json_array();
    for (char **token = tokens; *token; token++) {
        g_autofree char *file_name = g_strconcat("model", *token, NULL);
        if (model_has_unambiguous_extension(file_name))
            json_array_append_new(extensions, json_string(*token));
    }
    return extensions;
}

static json_t *serialize_memory(const struct render_queue_status *status)
{
    return json_pack("{sI sI sI}", "resident_bytes", (json_int_t)status->resident_bytes, "scene_bytes",
                     (json_int_t)status->scene_bytes, "job_bytes", (json_int_t)status->job_bytes);
}

static void handle_server_info(struct rpc_call *call, G_GNUC_UNUSED void *params)
{
    const struct session *session = call->session;
    const struct service_options *options = &session->service->options;
    struct render_queue_status status = render_queue_get_status(session->service->render_queue);
    json_t *info = json_object();
    json_object_set_new(info, "version", json_string(shadecast_version));
    json_object_set_new(info, "build", json_string(shadecast_build));
    json_object_set_new(info, "renderer",
                        json_string(render_queue_get_renderer_name(session->service->render_queue)));
    json_object_set_new(info, "raster", json_string(status.raster == RASTER_COMPUTE ? "compute" : "fixed"));
    json_object_set_new(info, "software", json_boolean(status.software));
    json_object_set_new(info, "memory", serialize_memory(&status));
    json_object_set_new(info, "default_scene",
                        json_string(scene_registry_get_default_name(options->registry)));
    json_object_set_new(info, "endings", serialize_extensions());
    json_object_set_new(info, "limits", serialize_limits(&options->limits));
    json_object_set_new(info, "rights", json_string(session->access_level == ACCESS_FULL ? "full" : "view"));
    json_object_set_new(info, "id", json_integer(session->id));
    call_send_result(call, info);
}

struct cancel_params {
    json_t *id;
};

static json_t *build_id_schema(void)
{
    return json_pack("{s[ss]}", "type", "number", "string");
}

static const struct field_descriptor cancel_params[] = {
    {JSON_PARAM(struct cancel_params, id), .required = true, .create_schema = build_id_schema,
     .help = "The id of an earlier request"},
    {0},
};

static void handle_cancel(struct rpc_call *call, void *params)
{
    json_t *id = ((struct cancel_params *)params)->id;
    if (!json_is_number(id) && !json_is_string(id)) {
        call_reject(call, ERROR_PARAMS, "id must be a number or a string");
        return;
    }
    struct rpc_call *target = NULL;
    for (GList *link = call->session->pending_calls.head; link && !target; link = link->next) {
        struct rpc_call *candidate = link->data;
        if (!candidate->uncancelable && json_equal(candidate->request.id, id))
            target = candidate;
    }
    bool found = target;
    if (found)
        call_reject(target, ERROR_CANCELLED, "the request was cancelled");
    call_send_result(call, json_pack("{sb}", "cancelled", found));
}

static void handle_sun_position(struct rpc_call *call, void *params)
{
    struct error error;
    call_send_response(call, sun_query_position(params, &error), &error);
}

static void handle_sun_day(struct rpc_call *call, void *params)
{
    struct error error;
    call_send_response(call, sun_query_day(params, &error), &error);
}

const struct rpc_method server_methods[] = {
    {"rpc.discover", "Describes every method and setting", .result = "An OpenRPC document",
     .handler = handle_rpc_discover},
    {"server.info", "Describes the server and this connection",
     .result =
         "`version`, `build`, `renderer`, `raster`, `software`, `default_scene`, `endings` (of models), "
         "`limits`, `memory`, `rights` (`full` or `view`), `id` (in the team)",
     .handler = handle_server_info},
    {"cancel", "Stops a request, which then fails with -32007", METHOD_PARAMS(cancel_params),
     .result = "`cancelled`: false if it was too late", .drain = DRAIN_ACCEPT, .handler = handle_cancel},
    {"sun.position", "Gives the sun's place in the sky", sun_position_params,
     .result = "`azimuth` from true north, apparent `elevation`", .handler = handle_sun_position},
    {"sun.day", "Gives the sun's path over a local day", sun_day_params,
     .result = "`start`, `end`, `sunrise` and `sunset` (null if there is none), and "
               "`path: [{time, azimuth, elevation}]` every ten minutes",
     .handler = handle_sun_day},
    {0},
};
