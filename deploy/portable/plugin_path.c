/* libwebsockets searches for its libuv plugin only in a directory fixed at build time. The tarball loads this
 * library first, to redirect that search to the bundled copy. */
#include <dlfcn.h>
#include <libgen.h>
#include <libwebsockets.h>
#include <limits.h>
#include <stdio.h>

static const char anchor = 0; /* any address inside this library */

int lws_plugins_init(struct lws_plugin **pplugin, const char *const *d, const char *_class,
                     const char *filter, each_plugin_cb_t each, void *each_user)
{
    (void)d;
    Dl_info self;
    __typeof__(lws_plugins_init) *real = dlsym(RTLD_NEXT, "lws_plugins_init");
    if (!real || !dladdr(&anchor, &self))
        return 1;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", self.dli_fname);
    return real(pplugin, (const char *const[]){dirname(path), NULL}, _class, filter, each, each_user);
}
