#include "server/http/headers.h"

#include <glib.h>

char *http_copy_header(struct lws *wsi, enum lws_token_indexes header)
{
    int length = lws_hdr_total_length(wsi, header);
    if (length <= 0)
        return NULL;
    char *value = g_malloc0(length + 2);
    lws_hdr_copy(wsi, value, length + 2, header);
    return value;
}

char *http_copy_custom_header(struct lws *wsi, const char *name)
{
    int length = lws_hdr_custom_length(wsi, name, (int)strlen(name));
    if (length <= 0)
        return NULL;
    char *value = g_malloc0(length + 2);
    lws_hdr_custom_copy(wsi, value, length + 2, name, (int)strlen(name));
    return value;
}

bool http_has_header_value(struct lws *wsi, enum lws_token_indexes header, const char *value)
{
    g_autofree char *actual = http_copy_header(wsi, header);
    return actual && g_ascii_strcasecmp(actual, value) == 0;
}

char **http_copy_query(struct lws *wsi)
{
    g_autoptr(GStrvBuilder) parts = g_strv_builder_new();
    int size = lws_hdr_total_length(wsi, WSI_TOKEN_HTTP_URI_ARGS) + 2;
    g_autofree char *part = g_malloc0(size);
    for (int i = 0; lws_hdr_copy_fragment(wsi, part, size, WSI_TOKEN_HTTP_URI_ARGS, i) >= 0; i++)
        if (*part)
            g_strv_builder_add(parts, part);
    return g_strv_builder_end(parts);
}
