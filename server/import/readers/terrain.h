/* Places a file whose heights are above the ground on the terrain of the scene's other layers. */
#pragma once

#include "server/import/readers/import_context.h"

enum base_uncertainty {
    BASE_ESTIMATED,   /* the file has no elevation for the object */
    BASE_MAY_BE_ROOF, /* the object was extruded up from a Z that may be that of its roof */
};

/* Lets the terrain correct the elevation of `object`, a prism in a file with absolute heights. */
void terrain_add_uncertain_base(struct model_file *file, uint32_t object, enum base_uncertainty uncertainty);

/* `file` is in world space. It is raised so that it stands on the terrain once its layer's placement is
 * applied. Does nothing if no other layer or file has absolute heights. If `file` has them itself, only its
 * objects with an uncertain base can move. */
void terrain_place_file(struct model_file *file);
