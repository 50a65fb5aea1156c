/* Locates what some model formats need at run time. Each error message names the package to install. */
#pragma once

#include "common/base/error.h"

/* Returns the dlopen handle of the host's GDAL, or NULL. */
void *model_dependencies_open_gdal(struct error *error);

/* Both return a path that the caller frees with g_free, or NULL. */
char *model_dependencies_find_node(struct error *error);
/* The directory of the IFC conversion scripts and web-ifc. */
char *model_dependencies_find_ifc_scripts(struct error *error);

/* Returns `relative_path` under the directory of this executable. Free it with g_free. */
char *model_dependencies_build_program_path(const char *relative_path);
