#include "common/base/model_dependencies.h"

#include <dlfcn.h>
#include <glib.h>

/* The C API that the readers call is the same in all of these. 26 is GDAL 3.0. */
#define MIN_GDAL_SOVERSION 26
#define MAX_GDAL_SOVERSION 48

void *model_dependencies_open_gdal(struct error *error)
{
    /* The host's GDAL may need newer versions of libraries that the portable tarball has already loaded, such
     * as libtiff and PROJ. There it gets a link-map namespace of its own. */
    g_autofree char *marker_path =
        model_dependencies_build_program_path("../lib/libshadecast-plugin-path.so");
    bool is_portable = g_file_test(marker_path, G_FILE_TEST_EXISTS);
    g_autofree char *cause = NULL;
    for (int version = MAX_GDAL_SOVERSION; version >= MIN_GDAL_SOVERSION; version--) {
        g_autofree char *name = g_strdup_printf("libgdal.so.%d", version);
        void *library =
            is_portable ? dlmopen(LM_ID_NEWLM, name, RTLD_LAZY) : dlopen(name, RTLD_LAZY | RTLD_LOCAL);
        if (library)
            return library;
        const char *message = dlerror();
        if (!cause && !g_str_has_prefix(message, name))
            cause = g_strdup(message);
    }
    if (cause)
        error_set(error, ERROR_MODEL, "this format needs GDAL, which is installed but fails to load: %s",
                  cause);
    else
        error_set(error, ERROR_MODEL, "this format needs GDAL 3; install the package gdal-bin");
    return NULL;
}

char *model_dependencies_build_program_path(const char *relative_path)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *directory = g_path_get_dirname(program ? program : "/");
    return g_canonicalize_filename(relative_path, directory);
}

static char *find_first_path(const char *const *candidates, GFileTest test)
{
    for (; *candidates; candidates++) {
        g_autofree char *path = model_dependencies_build_program_path(*candidates);
        if (g_file_test(path, test))
            return g_steal_pointer(&path);
    }
    return NULL;
}

/* The importer has an empty environment, so PATH is not searched. */
char *model_dependencies_find_node(struct error *error)
{
    char *path = find_first_path(
        (const char *[]){"../libexec/shadecast/node", "/usr/bin/node", "/usr/local/bin/node", "node", NULL},
        G_FILE_TEST_IS_EXECUTABLE);
    if (!path)
        error_set(
            error, ERROR_MODEL,
            "IFC needs Node.js 18 or later as /usr/bin/node or /usr/local/bin/node; install the package "
            "nodejs");
    return path;
}

/* The second candidate is the layout of the build directory. */
char *model_dependencies_find_ifc_scripts(struct error *error)
{
    char *path = find_first_path((const char *[]){"../share/shadecast/ifc", "share/shadecast/ifc", NULL},
                                 G_FILE_TEST_IS_DIR);
    if (!path)
        error_set(error, ERROR_MODEL, "IFC needs the directory share/shadecast/ifc; reinstall shadecast");
    return path;
}
