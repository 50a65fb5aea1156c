#include "server/http/request_target.h"

#include <dlfcn.h>
#include <glib.h>

/* Returns the length of the scheme and the authority, or 0 if `target` is not in absolute form. lws has
 * already collapsed the "//" into one slash. */
static size_t get_origin_length(const char *target)
{
    static const char *const prefixes[] = {"http:/", "https:/"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        size_t length = strlen(prefixes[i]);
        if (g_ascii_strncasecmp(target, prefixes[i], length) == 0)
            return length + strcspn(target + length, "/");
    }
    return 0;
}

/* Interposes the function through which lws reads the target, because lws responds with 403 to any that does
 * not start with a slash, before it runs a callback. */
int lws_http_get_uri_and_method(struct lws *wsi, char **puri_ptr, int *puri_len)
{
    static __typeof__(lws_http_get_uri_and_method) *original;
    static char root_path[] = "/";
    if (!original)
        *(void **)&original = dlsym(RTLD_NEXT, "lws_http_get_uri_and_method");
    int method = original(wsi, puri_ptr, puri_len);
    int origin_length = method >= 0 && *puri_ptr ? (int)get_origin_length(*puri_ptr) : 0;
    if (origin_length > 0) {
        *puri_ptr = origin_length < *puri_len ? *puri_ptr + origin_length : root_path;
        *puri_len = MAX(*puri_len - origin_length, 1);
    }
    return method;
}

int request_target_get_method_and_path(struct lws *wsi, char **path)
{
    char *target = NULL;
    int length = 0;
    int method = lws_http_get_uri_and_method(wsi, &target, &length);
    *path = g_strndup(target ? target : "", (size_t)length);
    return method;
}
