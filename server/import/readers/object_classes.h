/* Derives an object's class from what a file says about it. */
#pragma once

#include "server/import/model/model.h"

/* `type` is a CityGML or CityJSON feature type, or an IFC entity name. */
enum object_class object_classes_classify_type(const char *type);

/* Whether the geometry of a CityGML or CityJSON feature or surface `type` is a zone or a virtual boundary. */
bool object_classes_is_virtual_type(const char *type);

/* Guesses from the English words of a node or group name, such as "Tree_012" or "terrain-3-4". */
enum object_class object_classes_classify_name(const char *name);

/* Uses the "class" or else the "type" in `attributes`, which may be NULL, and otherwise guesses from `name`.
 */
enum object_class object_classes_classify_node(const char *name, const json_t *attributes);

/* Whether the IFC entity `type` is a building element that may be entirely of glass. */
bool object_classes_is_glazing_type(const char *type);
