#include "server/client/client.h"

#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/protocol/jsonrpc.h"
#include "common/view/input_hashes.h"
#include "server/client/private_server.h"
#include "server/client/rpc_connection.h"
#include "server/storage/token.h"

enum {
    MAX_IN_FLIGHT = 48,          /* requests per server */
    RETRY_INTERVAL_MS = 500,     /* for a server that is down or busy */
    MAX_RECONNECT_ATTEMPTS = 60, /* with every server down; long enough for a restart */
    MAX_REQUEST_DISCONNECTS = 5, /* limits retries of a request that may itself crash the server */
};

struct client_request {
    json_int_t id;
    char *method;
    json_t *params;
    client_reply_callback *on_reply;
    void *user;
    struct client_request_extras extras;
    int disconnect_count;
};

enum client_backend_state { BACKEND_CONNECTING, BACKEND_UP, BACKEND_BUSY, BACKEND_DOWN, BACKEND_FAILED };

struct client_backend {
    struct client *client;
    struct endpoint endpoint;
    struct rpc_connection *connection;
    enum client_backend_state state;
    bool outage_reported; /* the disconnection has been logged */
    GQueue in_flight;
};

struct client {
    uv_loop_t loop;
    uv_timer_t retry_timer;
    SSL_CTX *tls_context; /* NULL unless a server uses TLS */
    struct private_server *private_server;
    struct client_backend *servers;
    size_t server_count;
    GQueue pending;
    size_t outstanding_count;
    json_int_t last_id;
    json_t *input_hashes;
    bool started;
    int reconnect_attempts;
    struct error last_error; /* cause of the most recent disconnection */
};

void client_options_clear(struct client_options *options)
{
    g_strfreev(options->urls);
    g_strfreev(options->models);
    g_free(options->token_file);
    g_free(options->ca_file);
    g_free(options->data);
    g_free(options->gpu);
    g_free(options->gpu_memory);
    g_free(options->raster);
}

bool client_options_check_merge(const struct client_options *options, char **models, struct error *error)
{
    return (!options->urls && models && models[0]) ||
           error_set(error, ERROR_PARAMS, "--merge needs model files and a private server, not --url");
}

static void free_request(void *pointer)
{
    struct client_request *request = pointer;
    json_decref(request->params);
    g_free(request->method);
    g_free(request);
}

static void complete_request(struct client *client, struct client_request *request,
                             const struct client_reply *reply)
{
    client->outstanding_count--;
    request->on_reply(request->user, reply);
    free_request(request);
}

static size_t count_servers_in_state(const struct client *client, enum client_backend_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < client->server_count; i++)
        count += client->servers[i].state == state;
    return count;
}

static struct client_backend *find_least_loaded_server(struct client *client)
{
    struct client_backend *best = NULL;
    for (struct client_backend *server = client->servers; server < client->servers + client->server_count;
         server++)
        if (server->state == BACKEND_UP &&
            server->in_flight.length < (best ? best->in_flight.length : MAX_IN_FLIGHT))
            best = server;
    return best;
}

static void dispatch_requests(struct client *client)
{
    for (struct client_backend *server;
         client->pending.length && (server = find_least_loaded_server(client));) {
        struct client_request *request = g_queue_pop_head(&client->pending);
        g_queue_push_tail(&server->in_flight, request);
        rpc_connection_send_payload(server->connection, request->id, request->method, request->params,
                                    request->extras.payload);
    }
}

static void on_opened(void *user)
{
    struct client_backend *server = user;
    if (server->outage_reported)
        log_info("reconnected to %s", server->endpoint.name);
    server->outage_reported = false;
    server->state = BACKEND_UP;
    server->client->reconnect_attempts = 0;
    dispatch_requests(server->client);
}

static int compare_id(const void *request, const void *id)
{
    return ((const struct client_request *)request)->id != *(const json_int_t *)id;
}

/* Fails if `result` comes from another version of an input than an earlier result. */
static bool record_input_hashes(struct client *client, json_t *result, struct error *error)
{
    json_t *hashes = json_object_get(result, "input_hashes");
    const char *label = input_hashes_find_conflict(hashes, client->input_hashes);
    if (label)
        return error_set(error, ERROR_SYSTEM, "the %s changed during the run%s; run the command again", label,
                         client->server_count > 1 ? ", or differs between the servers" : "");
    json_object_update_missing(client->input_hashes, hashes);
    return true;
}

static void on_message(void *user, json_t *message, GBytes *payload)
{
    struct client_backend *server = user;
    bool is_progress = g_strcmp0(json_string_value(json_object_get(message, "method")), "progress") == 0;
    json_t *params = json_object_get(message, "params");
    json_int_t id = json_integer_value(json_object_get(is_progress ? params : message, "id"));
    GList *node = g_queue_find_custom(&server->in_flight, &id, compare_id);
    if (!node)
        return;
    struct client_request *request = node->data;
    if (is_progress) {
        if (request->extras.on_progress)
            request->extras.on_progress(request->extras.user,
                                        json_number_value(json_object_get(params, "fraction")));
        return;
    }
    g_queue_delete_link(&server->in_flight, node);

    struct error error;
    json_t *result = json_object_get(message, "result");
    bool has_error = jsonrpc_read_error(message, &error);
    if (has_error && error.code == ERROR_BUSY) {
        server->state = BACKEND_BUSY;
        g_queue_push_head(&server->client->pending, request);
    } else if (!record_input_hashes(server->client, result, &error)) {
        complete_request(server->client, request, &(struct client_reply){.error = &error, .is_fatal = true});
    } else {
        if (has_error && error.code == ERROR_NOT_FOUND && server->client->server_count > 1)
            error_set(&error, error.code, "%s: %s", server->endpoint.name, error.message);
        complete_request(
            server->client, request,
            &(struct client_reply){.error = has_error ? &error : NULL, .result = result, .payload = payload});
    }
    dispatch_requests(server->client);
}

static void on_disconnected(void *user, const struct error *error)
{
    struct client_backend *server = user;
    struct client *client = server->client;
    error_set(&client->last_error, ERROR_SYSTEM, "%s: %s",
              client->private_server ? "the private server" : server->endpoint.name, error->message);
    if (!server->outage_reported && !client->private_server && (client->started || client->server_count > 1))
        log_warning("%s", client->last_error.message);
    server->outage_reported = true;
    server->state = error->code == ERROR_FORBIDDEN || client->private_server ? BACKEND_FAILED : BACKEND_DOWN;
    g_clear_pointer(&server->connection, rpc_connection_close);
    for (struct client_request *request; (request = g_queue_pop_tail(&server->in_flight));)
        if (++request->disconnect_count < MAX_REQUEST_DISCONNECTS)
            g_queue_push_head(&client->pending, request);
        else
            complete_request(client, request, &(struct client_reply){.error = &client->last_error});
    dispatch_requests(client);
}

static void connect_server(struct client_backend *server)
{
    static const struct rpc_connection_handler handler = {on_opened, on_message, on_disconnected};
    server->state = BACKEND_CONNECTING;
    server->connection = rpc_connection_open(&server->client->loop, &server->endpoint,
                                             server->client->tls_context, &handler, server);
}

static void on_retry(uv_timer_t *timer)
{
    struct client *client = timer->data;
    for (struct client_backend *server = client->servers; server < client->servers + client->server_count;
         server++)
        if (server->state == BACKEND_BUSY)
            server->state = BACKEND_UP;
        else if (server->state == BACKEND_DOWN && client->started)
            connect_server(server);
    client->reconnect_attempts += count_servers_in_state(client, BACKEND_UP) == 0;
    dispatch_requests(client);
}

static bool init_servers(struct client *client, const struct client_options *options, struct error *error)
{
    g_autofree char *token = NULL;
    if (options->urls && (options->gpu || options->gpu_memory || options->raster || options->data))
        return error_set(error, ERROR_PARAMS,
                         "--data, --gpu, --gpu-memory and --raster are for a private server, not for --url");
    if (options->merge && !client_options_check_merge(options, options->models, error))
        return false;
    for (char **model = options->models; options->urls && model && *model; model++)
        if (g_file_test(*model, G_FILE_TEST_IS_REGULAR))
            log_warning("%s is not read or uploaded: with --url it only names a scene of the server", *model);
    if (options->urls ? !token_read(options->token_file, "SHADECAST_TOKEN", &token, error)
                      : !(client->private_server = private_server_start(&client->loop, options, error)))
        return false;
    client->server_count = options->urls ? g_strv_length(options->urls) : 1;
    client->servers = g_new0(struct client_backend, client->server_count);
    for (size_t i = 0; i < client->server_count; i++) {
        client->servers[i].client = client;
        const char *url = options->urls ? options->urls[i] : private_server_get_url(client->private_server);
        if (!endpoint_parse(&client->servers[i].endpoint, url, token, error))
            return false;
    }
    return true;
}

static bool connect_all_servers(struct client *client, const char *ca_file, struct error *error)
{
    bool tls = false;
    for (size_t i = 0; i < client->server_count; i++)
        tls |= client->servers[i].endpoint.tls;
    client->tls_context = tls ? tcp_connection_create_tls_context(ca_file, error) : NULL;
    if (tls && !client->tls_context)
        return false;
    for (size_t i = 0; i < client->server_count; i++)
        connect_server(&client->servers[i]);
    while (count_servers_in_state(client, BACKEND_CONNECTING) && !count_servers_in_state(client, BACKEND_UP))
        uv_run(&client->loop, UV_RUN_ONCE);
    client->started = count_servers_in_state(client, BACKEND_UP);
    return client->started || error_set(error, ERROR_SYSTEM, "%s", client->last_error.message);
}

struct client *client_open(const struct client_options *options, struct error *error)
{
    struct client *client = g_new0(struct client, 1);
    client->input_hashes = json_object();
    uv_loop_init(&client->loop);
    uv_timer_init(&client->loop, &client->retry_timer);
    client->retry_timer.data = client;
    uv_timer_start(&client->retry_timer, on_retry, RETRY_INTERVAL_MS, RETRY_INTERVAL_MS);
    if (!init_servers(client, options, error) || !connect_all_servers(client, options->ca_file, error)) {
        client_close(client);
        return NULL;
    }
    return client;
}

void client_close(struct client *client)
{
    if (!client)
        return;
    uv_close((uv_handle_t *)&client->retry_timer, NULL);
    for (struct client_backend *server = client->servers; server < client->servers + client->server_count;
         server++) {
        g_clear_pointer(&server->connection, rpc_connection_close);
        g_queue_clear_full(&server->in_flight, free_request);
        endpoint_clear(&server->endpoint);
    }
    g_queue_clear_full(&client->pending, free_request);
    g_clear_pointer(&client->private_server, private_server_stop);
    SSL_CTX_free(client->tls_context);
    uv_run(&client->loop, UV_RUN_DEFAULT);
    uv_loop_close(&client->loop);
    json_decref(client->input_hashes);
    g_free(client->servers);
    g_free(client);
}

static void enqueue_request(struct client *client, const char *method, struct client_request fields)
{
    struct client_request *request = g_memdup2(&fields, sizeof fields);
    request->id = ++client->last_id;
    request->method = g_strdup(method);
    client->outstanding_count++;
    g_queue_push_tail(&client->pending, request);
    dispatch_requests(client);
}

void client_send(struct client *client, const char *method, json_t *params, client_reply_callback *on_reply,
                 void *user)
{
    enqueue_request(client, method,
                    (struct client_request){.params = params, .on_reply = on_reply, .user = user});
}

size_t client_get_capacity(const struct client *client)
{
    return MAX_IN_FLIGHT * client->server_count;
}

json_t *client_get_input_hashes(const struct client *client)
{
    return client->input_hashes;
}

bool client_run_once(struct client *client, struct error *error)
{
    if (count_servers_in_state(client, BACKEND_FAILED) < client->server_count &&
        client->reconnect_attempts < MAX_RECONNECT_ATTEMPTS) {
        uv_run(&client->loop, UV_RUN_ONCE);
        return true;
    }
    uv_run(&client->loop, UV_RUN_NOWAIT); /* the caller may have queued other work on this loop */
    error_set(error, ERROR_SYSTEM, "no server is available; %s", client->last_error.message);
    for (struct client_request *request; (request = g_queue_pop_head(&client->pending));)
        complete_request(client, request, &(struct client_reply){.error = error, .is_fatal = true});
    return false;
}

bool client_wait(struct client *client, size_t max_outstanding, struct error *error)
{
    while (client->outstanding_count > max_outstanding)
        if (!client_run_once(client, error))
            return false;
    return true;
}

struct client_call_result {
    bool completed;
    json_t *result;
    GBytes *payload;
    struct error *error;
};

static void on_call_reply(void *user, const struct client_reply *reply)
{
    struct client_call_result *call_result = user;
    call_result->completed = true;
    call_result->result = json_incref(reply->result);
    call_result->payload = reply->payload ? g_bytes_ref(reply->payload) : NULL;
    if (reply->error)
        *call_result->error = *reply->error;
}

json_t *client_call(struct client *client, const char *method, json_t *params, GBytes **payload,
                    struct error *error)
{
    return client_call_with_extras(client, method, params, &(struct client_request_extras){0}, payload,
                                   error);
}

json_t *client_call_with_extras(struct client *client, const char *method, json_t *params,
                                const struct client_request_extras *extras, GBytes **payload,
                                struct error *error)
{
    struct client_call_result call_result = {.error = error};
    enqueue_request(
        client, method,
        (struct client_request){
            .params = params, .on_reply = on_call_reply, .user = &call_result, .extras = *extras});
    while (!call_result.completed)
        client_run_once(client, error);
    if (payload)
        *payload = call_result.payload;
    else
        g_bytes_unref(call_result.payload);
    return call_result.result;
}

uv_loop_t *client_get_loop(struct client *client)
{
    return &client->loop;
}

struct rpc_connection *client_open_connection(struct client *client,
                                              const struct rpc_connection_handler *handler, void *user)
{
    return rpc_connection_open(&client->loop, &client->servers[0].endpoint, client->tls_context, handler,
                               user);
}
