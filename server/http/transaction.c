#include "server/http/transaction.h"

#include <jansson.h>
#include <poll.h>

#include "server/http/headers.h"
#include "server/http/request_target.h"

enum {
    WRITE_TIMEOUT_SECONDS = 30,
    STALL_POLL_MICROSECONDS = 20000,
    /* The last write of a response is small enough to complete at once. If lws buffered it, the next request
     * could arrive before the write completes, and lws would parse that request as body data. */
    LAST_CHUNK_BYTES = 1024,
};

static const char *const METHODS[] = {
    [LWSHUMETH_GET] = "GET",   [LWSHUMETH_POST] = "POST",       [LWSHUMETH_OPTIONS] = "OPTIONS",
    [LWSHUMETH_PUT] = "PUT",   [LWSHUMETH_PATCH] = "PATCH",     [LWSHUMETH_DELETE] = "DELETE",
    [LWSHUMETH_HEAD] = "HEAD", [LWSHUMETH_CONNECT] = "CONNECT",
};

static int get_http_status(enum error_code code)
{
    switch (code) {
    case ERROR_PARSE:
    case ERROR_REQUEST:
    case ERROR_PARAMS:
        return HTTP_STATUS_BAD_REQUEST;
    case ERROR_METHOD:
    case ERROR_NOT_FOUND:
        return HTTP_STATUS_NOT_FOUND;
    case ERROR_MODEL:
        return HTTP_UNPROCESSABLE;
    case ERROR_LIMIT:
        return HTTP_STATUS_REQ_ENTITY_TOO_LARGE;
    case ERROR_FORBIDDEN:
        return HTTP_STATUS_FORBIDDEN;
    case ERROR_EXISTS:
        return HTTP_STATUS_CONFLICT;
    case ERROR_NO_SPACE:
        return HTTP_INSUFFICIENT_STORAGE;
    case ERROR_BUSY:
    case ERROR_CANCELLED:
        return HTTP_STATUS_SERVICE_UNAVAILABLE;
    default:
        return HTTP_STATUS_INTERNAL_SERVER_ERROR;
    }
}

static const char *get_reason_phrase(int status)
{
    static const struct {
        int status;
        const char *reason;
    } reasons[] = {
        {200, "OK"},
        {201, "Created"},
        {204, "No Content"},
        {304, "Not Modified"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {409, "Conflict"},
        {411, "Length Required"},
        {413, "Content Too Large"},
        {415, "Unsupported Media Type"},
        {422, "Unprocessable Content"},
        {503, "Service Unavailable"},
        {507, "Insufficient Storage"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (reasons[i].status == status)
            return reasons[i].reason;
    return "Internal Server Error";
}

/* lws cannot decode a chunked body, and assumes 100 MB for a PUT or POST without Content-Length. */
static void read_body_size(struct http_transaction *transaction, struct lws *wsi)
{
    g_autofree char *length = http_copy_header(wsi, WSI_TOKEN_HTTP_CONTENT_LENGTH);
    bool expects_body = transaction->method[0] == 'P'; /* POST, PUT and PATCH */
    transaction->body_size_known = !lws_hdr_total_length(wsi, WSI_TOKEN_HTTP_TRANSFER_ENCODING) &&
                                   (length ? g_ascii_string_to_signed(g_strstrip(length), 10, 0, INT64_MAX,
                                                                      &transaction->body_size, NULL)
                                           : !expects_body);
    transaction->close_after = !transaction->body_size_known;
    if (!transaction->body_size_known)
        transaction->body_size =
            expects_body && !length ? INT64_MAX : 0; /* lws will keep reading this much */
    transaction->body_remaining = transaction->body_size;
}

struct http_transaction *http_transaction_begin(struct http_connection *connection)
{
    struct http_transaction *transaction = g_new0(struct http_transaction, 1);
    int method = request_target_get_method_and_path(connection->wsi, &transaction->path);
    transaction->connection = connection;
    transaction->method =
        method >= 0 && method < (int)G_N_ELEMENTS(METHODS) && METHODS[method] ? METHODS[method] : "";
    transaction->headers = g_string_new("X-Content-Type-Options: nosniff\r\n");
    read_body_size(transaction, connection->wsi);
    connection->transaction = transaction;
    return transaction;
}

void http_transaction_set_handler(struct http_transaction *transaction,
                                  const struct http_transaction_handler *handler, void *state)
{
    transaction->handler = handler;
    transaction->state = state;
    if (transaction->body_size == 0) {
        http_connection_set_timeout(transaction->connection, 0);
        if (handler->on_body_end)
            handler->on_body_end(state);
    } else if (http_has_header_value(transaction->connection->wsi, WSI_TOKEN_HTTP_EXPECT, "100-continue")) {
        char continue_response[] = "HTTP/1.1 100 Continue\r\n\r\n";
        http_connection_write(transaction->connection, continue_response, strlen(continue_response),
                              LWS_WRITE_HTTP_HEADERS);
    }
}

void http_transaction_set_paused(struct http_transaction *transaction, bool paused)
{
    http_connection_set_paused(transaction->connection, paused);
}

bool http_transaction_receive_body(struct http_transaction *transaction, const void *data, size_t size)
{
    /* lws 4.3 passes a pipelined request on as part of the previous body. */
    if (transaction->body_size_known && (int64_t)size > transaction->body_remaining)
        return false;
    transaction->body_remaining -= (int64_t)size;
    if (size && !transaction->status && transaction->handler && transaction->handler->on_body_chunk)
        transaction->handler->on_body_chunk(transaction->state, data, size);
    return true;
}

bool http_transaction_finish_body(struct http_transaction *transaction)
{
    /* lws repeats BODY_COMPLETION indefinitely if the client pipelines a request before the response. */
    if (transaction->body_ended || transaction->lingering)
        return false;
    transaction->body_ended = true;
    if (transaction->body_size && !transaction->status && transaction->handler &&
        transaction->handler->on_body_end)
        transaction->handler->on_body_end(transaction->state);
    return true;
}

static void reset_write_timeout(struct http_transaction *transaction)
{
    bool stopping = transaction->connection->server->state != HTTP_SERVER_SERVING;
    http_connection_set_timeout(transaction->connection,
                                stopping ? SHUTDOWN_WRITE_TIMEOUT_SECONDS : WRITE_TIMEOUT_SECONDS);
}

void http_transaction_respond(struct http_transaction *transaction, int status, struct shared_buffer *payload)
{
    transaction->status = status;
    transaction->payload = payload;
    http_transaction_set_paused(transaction, false); /* lws does not write to a paused connection */
    reset_write_timeout(transaction);
    lws_callback_on_writable(transaction->connection->wsi);
}

void http_transaction_respond_copy(struct http_transaction *transaction, int status, const char *media_type,
                                   const char *data, size_t size)
{
    struct shared_buffer *payload = shared_buffer_new(size, media_type);
    if (payload)
        memcpy(payload->data, data, size);
    http_transaction_respond(transaction, payload ? status : HTTP_STATUS_SERVICE_UNAVAILABLE, payload);
}

void http_transaction_reject(struct http_transaction *transaction, int status, const struct error *error)
{
    status = status ? status : get_http_status(error->code);
    if (status == HTTP_STATUS_UNAUTHORIZED)
        g_string_append(transaction->headers, "WWW-Authenticate: Bearer\r\n");
    if (status == HTTP_STATUS_SERVICE_UNAVAILABLE)
        g_string_append(transaction->headers, "Retry-After: 1\r\n");
    json_auto_t *body = json_pack("{s{si ss}}", "error", "code", error->code, "message", error->message);
    g_autofree char *json = json_dumps(body, 0);
    g_autofree char *line = g_strconcat(json, "\n", NULL);
    transaction->connection->server->totals.rejected_requests++;
    http_transaction_respond_copy(transaction, status, "application/json", line, strlen(line));
}

/* RFC 9110, section 5.6.7. The names come from tables, because strftime follows the locale. */
static void append_date_header(GString *head)
{
    static const char weekdays[][4] = {"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};
    static const char months[][4] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                     "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_string_append_printf(
        head, "Date: %s, %02d %s %d %02d:%02d:%02d GMT\r\n", weekdays[g_date_time_get_day_of_week(now) - 1],
        g_date_time_get_day_of_month(now), months[g_date_time_get_month(now) - 1], g_date_time_get_year(now),
        g_date_time_get_hour(now), g_date_time_get_minute(now), g_date_time_get_second(now));
}

static bool write_headers(struct http_transaction *transaction)
{
    struct http_connection *connection = transaction->connection;
    const struct shared_buffer *payload = transaction->payload;
    transaction->headers_sent = true;
    transaction->close_after |= transaction->body_remaining > 0 || connection->over_limit ||
                                connection->server->state != HTTP_SERVER_SERVING;
    g_autoptr(GString) head = g_string_new(NULL);
    g_string_printf(head, "HTTP/1.1 %d %s\r\n%s", transaction->status, get_reason_phrase(transaction->status),
                    transaction->headers->str);
    append_date_header(head);
    if (payload)
        g_string_append_printf(head, "Content-Type: %s\r\n", payload->media_type);
    if (transaction->status != HTTP_STATUS_NO_CONTENT && transaction->status != HTTP_STATUS_NOT_MODIFIED)
        g_string_append_printf(head, "Content-Length: %zu\r\n", payload ? payload->size : 0);
    g_string_append(head, transaction->close_after ? "Connection: close\r\n\r\n" : "\r\n");
    if (g_str_equal(transaction->method, "HEAD"))
        g_clear_pointer(&transaction->payload, shared_buffer_unref);
    return http_connection_write(connection, head->str, head->len, LWS_WRITE_HTTP_HEADERS);
}

static size_t get_remaining_bytes(const struct http_transaction *transaction)
{
    return transaction->payload ? transaction->payload->size - transaction->payload_sent : 0;
}

static bool write_chunk(struct http_transaction *transaction)
{
    if (!transaction->headers_sent && !write_headers(transaction))
        return false;
    size_t remaining = get_remaining_bytes(transaction);
    size_t size =
        remaining > LAST_CHUNK_BYTES ? MIN(remaining - LAST_CHUNK_BYTES, MAX_WRITE_BYTES) : remaining;
    size_t offset = transaction->payload_sent;
    transaction->payload_sent += size;
    if (transaction->handler && transaction->handler->on_sent)
        transaction->handler->on_sent(transaction->state, size);
    return !size || http_connection_write(transaction->connection, transaction->payload->data + offset, size,
                                          LWS_WRITE_HTTP);
}

/* If a response ends with the send buffer full, lws busy-loops on the next pipelined request until the client
 * reads. There is no transaction in between for http_transaction_poll_stall to pause, so a client without a
 * token is disconnected instead. */
static bool is_blocked_without_token(const struct http_transaction *transaction)
{
    return !transaction->has_token && lws_send_pipe_choked(transaction->connection->wsi);
}

bool http_transaction_write_response(struct http_transaction *transaction)
{
    struct http_connection *connection = transaction->connection;
    if (!transaction->status || transaction->lingering)
        return true;
    if (!write_chunk(transaction))
        return false;
    size_t remaining = get_remaining_bytes(transaction);
    if (remaining > 0 && remaining <= LAST_CHUNK_BYTES && !lws_partial_buffered(connection->wsi)) {
        /* The last chunk need not wait if no request will follow it. */
        transaction->close_after |= is_blocked_without_token(transaction);
        if ((transaction->close_after || !lws_send_pipe_choked(connection->wsi)) && !write_chunk(transaction))
            return false;
    }
    reset_write_timeout(transaction);
    if (get_remaining_bytes(transaction) || lws_partial_buffered(connection->wsi)) {
        lws_set_timer_usecs(connection->wsi, STALL_POLL_MICROSECONDS);
        return lws_callback_on_writable(connection->wsi) >= 0;
    }

    http_transaction_set_paused(transaction, false);
    /* Lingering close: closing with unread body data would send a TCP reset and discard the response. */
    transaction->lingering = transaction->body_remaining > 0;
    if (transaction->lingering)
        return true;
    bool keep_alive = !transaction->close_after && !is_blocked_without_token(transaction) &&
                      connection->server->state == HTTP_SERVER_SERVING;
    http_transaction_end(transaction);
    return keep_alive && lws_http_transaction_completed(connection->wsi) == 0;
}

void http_transaction_poll_stall(struct http_transaction *transaction)
{
    if (!transaction->headers_sent || transaction->lingering)
        return;
    struct lws *wsi = transaction->connection->wsi;
    bool is_stalled = poll(&(struct pollfd){.fd = lws_get_socket_fd(wsi), .events = POLLOUT}, 1, 0) == 0;
    http_transaction_set_paused(transaction, is_stalled);
    lws_set_timer_usecs(wsi, STALL_POLL_MICROSECONDS);
}

void http_transaction_write_unbuffered(struct http_transaction *transaction)
{
    transaction->close_after = true;
    write_chunk(transaction);
}

void http_transaction_end(struct http_transaction *transaction)
{
    if (!transaction)
        return;
    if (transaction->handler)
        transaction->handler->on_release(transaction->state);
    transaction->connection->transaction = NULL;
    shared_buffer_unref(transaction->payload);
    g_string_free(transaction->headers, TRUE);
    g_free(transaction->path);
    g_free(transaction);
}
