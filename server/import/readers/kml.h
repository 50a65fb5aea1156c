/* Reader for the georeferenced models of a KML file, which is usually in a KMZ archive. */
#pragma once

#include "server/import/readers/import_context.h"

bool kml_read_file(struct model_file *file, struct error *error);

/* Whether the text has a Model element. A KML file without one only annotates other files. */
bool kml_has_model(GBytes *bytes);
/* Returns the set of the file names, in lower case and without directories, that its href elements have. */
GHashTable *kml_list_linked_names(GBytes *bytes);
