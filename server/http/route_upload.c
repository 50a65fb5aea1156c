/* PUT /scenes/PATH and PUT /uploads/ID/PATH: validation that needs only the request line and headers. */
#include "common/base/model_formats.h"
#include "server/http/headers.h"
#include "server/http/routes.h"
#include "server/http/upload_handler.h"
#include "server/registry/scene_registry.h"
#include "server/storage/upload_staging.h"

static bool read_query(char **parts, struct upload_target *target, struct error *error)
{
    for (char **part = parts; *part; part++) {
        if (g_str_has_prefix(*part, "upload="))
            target->id = *part + strlen("upload=");
        else if (g_str_has_prefix(*part, "name="))
            target->scene = *part + strlen("name=");
        else if (g_str_equal(*part, "replace=true"))
            target->replace = true;
        else if (!g_str_equal(*part, "replace=false"))
            return error_set(
                error, ERROR_PARAMS,
                "unknown query parameter \"%.80s\": an upload accepts name=NAME, replace=true and upload=ID",
                *part);
    }
    return !target->id || staging_validate_id(target->id, error);
}

/* lws collapses such segments after it decodes a path, so DELETE /scenes/NAME would select another scene. */
static bool is_altered_in_path(const char *name)
{
    g_autofree char *path = g_strconcat("/", name, NULL);
    return g_regex_match_simple("//|/\\.\\.?(/|$)", path, 0, 0);
}

static bool check_scene(const struct http_transaction *transaction, const struct upload_target *target,
                        struct error *error)
{
    if (scene_registry_is_name_reserved(transaction->connection->server->options.registry, target->scene))
        return error_set(error, ERROR_EXISTS,
                         "the scene \"%s\" is the server's own; upload under another name", target->scene);
    if (is_altered_in_path(target->scene))
        return error_set(error, ERROR_PARAMS,
                         "the scene name \"%.130s\" cannot be part of a URL: it must not start with a slash, "
                         "or have \"//\" or a segment \".\" or \"..\"",
                         target->scene);
    return transaction->body_size > 0 || error_set(error, ERROR_MODEL, "%s: the file is empty", target->path);
}

void route_put_scene(struct http_transaction *transaction, const char *path_suffix)
{
    struct error error;
    if (model_detect_format(path_suffix) == FORMAT_UNKNOWN) {
        g_autofree char *explanation = model_explain_unknown_format(path_suffix);
        error_set(&error, ERROR_MODEL, "%.100s: %s", path_suffix, explanation);
        http_transaction_reject(transaction, HTTP_STATUS_UNSUPPORTED_MEDIA_TYPE, &error);
        return;
    }
    g_autofree char *scene = model_get_scene_name(path_suffix);
    g_auto(GStrv) query = http_copy_query(transaction->connection->wsi);
    struct upload_target target = {.path = path_suffix, .scene = scene};
    if (read_query(query, &target, &error) && staging_validate_path(path_suffix, &error) &&
        check_scene(transaction, &target, &error))
        upload_handler_start(transaction, &target);
    else
        http_transaction_reject(transaction, 0, &error);
}

void route_put_upload_file(struct http_transaction *transaction, const char *path_suffix)
{
    const char *slash = strchrnul(path_suffix, '/');
    g_autofree char *id = g_strndup(path_suffix, slash - path_suffix);
    struct upload_target target = {.id = id, .path = *slash ? slash + 1 : ""};
    struct error error;
    if (staging_validate_id(id, &error) && staging_validate_path(target.path, &error))
        upload_handler_start(transaction, &target);
    else
        http_transaction_reject(transaction, 0, &error);
}
