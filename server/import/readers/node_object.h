/* The objects of a hierarchy of named nodes. A group has no triangles, so it is not an object of the scene,
 * and its descendants carry its name, class and attributes. */
#pragma once

#include "server/import/model/model.h"

/* Adds the object of a node, and returns its handle. `parent` is the object of the nearest named ancestor, or
 * NO_OBJECT. `attributes` is a borrowed JSON object or NULL. */
uint32_t node_object_add(struct model *model, const char *name, json_t *attributes, uint32_t parent);
