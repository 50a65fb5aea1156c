/* GET /healthz and GET /metrics. */
#include <inttypes.h>

#include "server/http/routes.h"
#include "server/session/metrics.h"

void route_get_health(struct http_transaction *transaction, G_GNUC_UNUSED const char *path_suffix)
{
    struct error error;
    g_string_append(transaction->headers, "Cache-Control: no-store\r\n");
    if (service_check_health(transaction->connection->server->service, &error))
        http_transaction_respond_copy(transaction, HTTP_STATUS_OK, "text/plain", "ok\n", strlen("ok\n"));
    else
        http_transaction_reject(transaction, HTTP_STATUS_SERVICE_UNAVAILABLE, &error);
}

static void append_metric(GString *text, const char *name, const char *help, uint64_t value)
{
    g_string_append_printf(text, "# HELP %s %s\n# TYPE %s %s\n%s %" PRIu64 "\n", name, help, name,
                           g_str_has_suffix(name, "_total") ? "counter" : "gauge", name, value);
}

void route_get_metrics(struct http_transaction *transaction, G_GNUC_UNUSED const char *path_suffix)
{
    const struct http_server *server = transaction->connection->server;
    g_autoptr(GString) text = g_string_new(NULL);
    metrics_write_prometheus(server->service, text);
    append_metric(text, "shadecast_net_connections", "Open TCP connections.", server->connections.length);
    append_metric(text, "shadecast_net_sent_bytes_total", "Bytes sent to clients.",
                  server->totals.sent_bytes);
    append_metric(text, "shadecast_net_refusals_total", "HTTP requests refused.",
                  server->totals.rejected_requests);
    append_metric(text, "shadecast_net_uploads_total", "Scenes uploaded.", server->totals.uploads);
    http_transaction_respond_copy(transaction, HTTP_STATUS_OK, "text/plain; version=0.0.4; charset=utf-8",
                                  text->str, text->len);
}
