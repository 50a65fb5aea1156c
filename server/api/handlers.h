/* The method table of each *_methods.c file, and macros for their entries. */
#pragma once

#include "server/session/method.h"
#include "server/session/session_io.h"

#define MAX_SAFE_INTEGER 9007199254740991.0 /* JavaScript's Number.MAX_SAFE_INTEGER */

/* `name` is both a descriptor array and the tag of the struct that it describes. */
#define METHOD_PARAMS(name) .params = (name), .params_size = sizeof(struct name)
/* The leading initializers of a descriptor for a json_t pointer, and for a view patch. */
// NOLINTNEXTLINE(bugprone-sizeof-expression): the size of the pointer is intended
#define JSON_PARAM(structure, member) DESCRIBE_FIELD(structure, member, FIELD_JSON)
#define VIEW_PARAM(structure) JSON_PARAM(structure, view), .create_schema = view_create_schema

extern const struct rpc_method server_methods[], scene_methods[], object_methods[], view_methods[],
    render_methods[], team_methods[], saved_view_methods[], analysis_methods[], study_methods[];
