/* Parses the input as a client message and validates its view. Every response must be valid JSON. */
#include <glib.h>

#include "common/protocol/jsonrpc.h"
#include "common/view/view.h"

static json_t *validate_view(const struct jsonrpc_request *request, struct error *error)
{
    struct view view;
    if (!view_merge_patch(&view, NULL, json_object_get(request->params, "view"), "demo", error))
        return NULL;
    json_t *full = view_to_json(&view);
    view_clear(&view);
    return full;
}

static void handle_request(const char *text, size_t size)
{
    struct jsonrpc_request request;
    struct error error;
    json_t *root = jsonrpc_parse_json(text, size, &error);
    json_t *result = jsonrpc_read_request(&request, root, &error) ? validate_view(&request, &error) : NULL;
    struct jsonrpc_message *message =
        result ? jsonrpc_create_result(request.id ? request.id : json_null(), result, NULL)
               : jsonrpc_create_error(request.id, &error);
    json_auto_t *sent = json_loadb(message->json, message->json_size, 0, NULL);
    g_assert(sent && jsonrpc_read_error(sent, &error) == !result);
    jsonrpc_free_message(message);
    jsonrpc_clear_request(&request);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) // NOLINT(readability-identifier-naming)
{
    const char *json;
    size_t json_size;
    struct error error;
    if (jsonrpc_split_binary(data, size, &json, &json_size, &error))
        handle_request(json, json_size);
    else
        handle_request((const char *)data, size);
    return 0;
}
