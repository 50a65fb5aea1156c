/* Reader for IFC2X3, IFC4 and IFC4X3. ifc_process.h converts the geometry to GLB; this places it on the map.
 */
#pragma once

#include "server/import/readers/import_context.h"

bool ifc_read_file(struct model_file *file, struct error *error);
