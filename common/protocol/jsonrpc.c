#include "common/protocol/jsonrpc.h"

#include "common/base/limits.h"

static bool is_within_depth(json_t *value, int max_depth) // NOLINT(misc-no-recursion): bounded by max_depth
{
    if (!json_is_object(value) && !json_is_array(value))
        return true;
    if (max_depth == 0)
        return false;
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!is_within_depth(json_array_get(value, i), max_depth - 1))
            return false;
    for (void *member = json_object_iter(value); member; member = json_object_iter_next(value, member))
        if (!is_within_depth(json_object_iter_value(member), max_depth - 1))
            return false;
    return true;
}

bool jsonrpc_check_size(size_t size, struct error *error)
{
    return size <= LIMIT_MESSAGE_BYTES ||
           error_set(error, ERROR_LIMIT, "a request may have at most %d bytes, not %zu", LIMIT_MESSAGE_BYTES,
                     size);
}

json_t *jsonrpc_parse_json(const char *text, size_t size, struct error *error)
{
    if (!jsonrpc_check_size(size, error))
        return NULL;
    json_error_t parse_error;
    json_t *root = json_loadb(size ? text : "", size, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &parse_error);
    if (root && is_within_depth(root, LIMIT_JSON_DEPTH))
        return root;
    if (root || json_error_code(&parse_error) == json_error_stack_overflow)
        error_set(error, ERROR_LIMIT, "JSON may nest at most %d levels deep", LIMIT_JSON_DEPTH);
    else
        error_set(error, ERROR_PARSE, "invalid JSON at byte %d: %s", parse_error.position, parse_error.text);
    json_decref(root);
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by LIMIT_JSON_DEPTH
size_t jsonrpc_estimate_memory(json_t *value, size_t max_bytes)
{
    /* Jansson's allocations, with their malloc overhead. A container starts with room for 8 elements. */
    enum { SCALAR_BYTES = 48, STRING_BYTES = 96, CONTAINER_BYTES = 256, MEMBER_BYTES = 112 };
    if (json_is_string(value))
        return STRING_BYTES + json_string_length(value);
    size_t bytes = json_is_object(value) || json_is_array(value) ? CONTAINER_BYTES : SCALAR_BYTES;
    for (size_t i = 0; i < json_array_size(value) && bytes <= max_bytes; i++)
        bytes += jsonrpc_estimate_memory(json_array_get(value, i), max_bytes - bytes);
    for (void *member = json_object_iter(value); member && bytes <= max_bytes;
         member = json_object_iter_next(value, member))
        bytes += MEMBER_BYTES + strlen(json_object_iter_key(member)) +
                 jsonrpc_estimate_memory(json_object_iter_value(member), max_bytes - bytes);
    return bytes;
}

size_t jsonrpc_read_prefix(const uint8_t *data)
{
    uint32_t prefix;
    memcpy(&prefix, data, sizeof prefix);
    return GUINT32_FROM_LE(prefix);
}

bool jsonrpc_split_binary(const uint8_t *data, size_t size, const char **json, size_t *json_size,
                          struct error *error)
{
    *json_size = size >= JSONRPC_PREFIX_BYTES ? jsonrpc_read_prefix(data) : 0;
    if (JSONRPC_PREFIX_BYTES + *json_size > size)
        return error_set(error, ERROR_PARSE, "a binary message must start with the length of its JSON");
    *json = (const char *)data + JSONRPC_PREFIX_BYTES;
    return true;
}

bool jsonrpc_read_error(const json_t *message, struct error *error)
{
    bool is_notification = g_strcmp0(json_string_value(json_object_get(message, "method")), "error") == 0;
    const json_t *details = json_object_get(message, is_notification ? "params" : "error");
    if (!details)
        return false;
    const char *text = json_string_value(json_object_get(details, "message"));
    error_set(error, (enum error_code)json_integer_value(json_object_get(details, "code")), "%s",
              text ? text : "request rejected");
    return true;
}

static bool check_members(json_t *root, struct error *error)
{
    static const char *const known_members[] = {"jsonrpc", "id", "method", "params", NULL};
    for (void *member = json_object_iter(root); member; member = json_object_iter_next(root, member))
        if (!g_strv_contains(known_members, json_object_iter_key(member)))
            return error_set(error, ERROR_REQUEST,
                             "unknown field \"%.80s\": a request has jsonrpc, id, method and params",
                             json_object_iter_key(member));
    if (g_strcmp0(json_string_value(json_object_get(root, "jsonrpc")), "2.0") != 0)
        return error_set(error, ERROR_REQUEST, "jsonrpc must be \"2.0\"");
    return true;
}

bool jsonrpc_read_request(struct jsonrpc_request *request, json_t *root, struct error *error)
{
    *request = (struct jsonrpc_request){.root = root, .id = json_null()};
    if (!json_is_object(root))
        return error_set(error, ERROR_REQUEST,
                         "a request must be a JSON object, and a batch an array of at least one request");

    json_t *id = json_object_get(root, "id");
    if (id && !json_is_string(id) && !json_is_number(id) && !json_is_null(id))
        return error_set(error, ERROR_REQUEST, "id must be a number or a string");
    request->method = json_string_value(json_object_get(root, "method"));
    if (id || request->method)
        request->id = id;
    if (!check_members(root, error))
        return false;
    if (!request->method)
        return error_set(error, ERROR_REQUEST, "method must be a string");

    /* An empty array passes no positional parameters, which is valid for every method. */
    const json_t *params = json_object_get(root, "params");
    if (!params || (json_is_array(params) && json_array_size(params) == 0))
        json_object_set_new(root, "params", json_object());
    request->params = json_object_get(root, "params");
    return json_is_object(request->params) ||
           error_set(error, ERROR_PARAMS, "params must be an object of named parameters");
}

void jsonrpc_clear_request(struct jsonrpc_request *request)
{
    json_decref(request->root);
    *request = (struct jsonrpc_request){0};
}

static struct jsonrpc_message *create_message(json_t *body, struct shared_buffer *payload)
{
    struct jsonrpc_message *message = g_new0(struct jsonrpc_message, 1);
    message->is_reply = !json_object_get(body, "method");
    message->payload = payload;
    message->json = json_dumps(body, JSON_COMPACT);
    g_assert(message->json);
    message->json_size = strlen(message->json);
    json_decref(body);
    return message;
}

struct jsonrpc_message *jsonrpc_create_result(json_t *id, json_t *result, struct shared_buffer *payload)
{
    return create_message(json_pack("{ss sO so}", "jsonrpc", "2.0", "id", id, "result", result), payload);
}

struct jsonrpc_message *jsonrpc_create_notification(const char *method, json_t *params,
                                                    struct shared_buffer *payload)
{
    return create_message(json_pack("{ss ss so}", "jsonrpc", "2.0", "method", method, "params", params),
                          payload);
}

struct jsonrpc_message *jsonrpc_create_error(json_t *id, const struct error *error)
{
    json_t *details = json_pack("{si ss}", "code", error->code, "message", error->message);
    struct jsonrpc_message *message =
        id ? create_message(json_pack("{ss sO so}", "jsonrpc", "2.0", "id", id, "error", details), NULL)
           : jsonrpc_create_notification("error", details, NULL);
    message->error_code = error->code;
    return message;
}

struct jsonrpc_message *jsonrpc_create_serialized_result(json_t *id, struct shared_buffer *tail)
{
    struct jsonrpc_message *message = jsonrpc_create_result(id, json_null(), tail);
    message->json_size -= strlen("null}");
    message->payload_is_json = true;
    return message;
}

struct shared_buffer *jsonrpc_create_tail(const char *text)
{
    size_t size = strlen(text);
    struct shared_buffer *tail = shared_buffer_new(size + 1, NULL);
    if (!tail)
        return NULL;
    memcpy(tail->data, text, size + 1);
    tail->data[size] = '}';
    return tail;
}

struct shared_buffer *jsonrpc_serialize_result(const json_t *result)
{
    g_autofree char *text = json_dumps(result, JSON_COMPACT);
    return text ? jsonrpc_create_tail(text) : NULL;
}

/* Takes ownership of `json`. */
static struct jsonrpc_message *wrap_json(GString *json)
{
    struct jsonrpc_message *message = g_new0(struct jsonrpc_message, 1);
    message->json_size = json->len;
    message->json = g_string_free(json, FALSE);
    return message;
}

struct jsonrpc_message *jsonrpc_create_text_result(json_t *id, const char *result,
                                                   struct shared_buffer *payload)
{
    g_autofree char *id_text = json_dumps(id, JSON_COMPACT | JSON_ENCODE_ANY);
    GString *json = g_string_new(NULL);
    g_string_printf(json, "{\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":", id_text);
    struct jsonrpc_message *message = wrap_json(g_string_append_c(g_string_append(json, result), '}'));
    message->is_reply = true;
    message->payload = payload;
    return message;
}

struct jsonrpc_message *jsonrpc_format_notification(const char *method, struct shared_buffer *tail,
                                                    const char *params_format, ...)
{
    GString *json = g_string_new(NULL);
    g_string_printf(json, "{\"jsonrpc\":\"2.0\",\"method\":\"%s\",\"params\":", method);
    va_list arguments;
    va_start(arguments, params_format);
    g_string_append_vprintf(json, params_format, arguments);
    va_end(arguments);
    struct jsonrpc_message *message = wrap_json(g_string_append(json, tail ? "" : "}"));
    message->payload = tail;
    message->payload_is_json = tail;
    return message;
}

struct jsonrpc_message *jsonrpc_create_batch_response(GString *responses)
{
    struct jsonrpc_message *message = wrap_json(responses);
    message->is_reply = true;
    return message;
}

bool jsonrpc_is_binary(const struct jsonrpc_message *message)
{
    return message->payload && !message->payload_is_json;
}

size_t jsonrpc_get_message_size(const struct jsonrpc_message *message)
{
    return (jsonrpc_is_binary(message) ? JSONRPC_PREFIX_BYTES : 0) + message->json_size +
           (message->payload ? message->payload->size : 0);
}

void jsonrpc_free_message(struct jsonrpc_message *message)
{
    if (!message)
        return;
    shared_buffer_unref(message->payload);
    free(message->json);
    g_free(message);
}
