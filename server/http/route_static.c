/* Serves the browser client from embedded files. */
#include "common/base/embedded.h"
#include "server/http/headers.h"
#include "server/http/routes.h"

extern const struct embedded_file client_web_files[];

static const char PAGE_HEADERS[] =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'\r\n"
    "Referrer-Policy: no-referrer\r\n"
    "Cache-Control: no-cache\r\n";

static const char *get_media_type(const char *path)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"}, {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},   {".svg", "image/svg+xml"},
        {".txt", "text/plain; charset=utf-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_has_suffix(path, types[i][0]))
            return types[i][1];
    return "application/octet-stream";
}

void route_serve_static_file(struct http_transaction *transaction, const char *path_suffix)
{
    const struct embedded_file *file =
        embedded_find_file(client_web_files, *path_suffix ? path_suffix : "index.html");
    if (!file) {
        http_transaction_reject(
            transaction, 0, &(struct error){ERROR_NOT_FOUND, "no route or static file matches this path"});
        return;
    }
    g_autofree char *etag =
        g_compute_checksum_for_data(G_CHECKSUM_SHA1, (const uint8_t *)file->data, file->size);
    g_string_append_printf(transaction->headers, "%sETag: \"%s\"\r\n", PAGE_HEADERS, etag);
    g_autofree char *if_none_match =
        http_copy_header(transaction->connection->wsi, WSI_TOKEN_HTTP_IF_NONE_MATCH);
    if (if_none_match && strstr(if_none_match, etag))
        http_transaction_respond(transaction, HTTP_STATUS_NOT_MODIFIED, NULL);
    else
        http_transaction_respond_copy(transaction, HTTP_STATUS_OK, get_media_type(file->path), file->data,
                                      file->size);
}
