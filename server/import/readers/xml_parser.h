/* Streams an XML document through expat. Entity declarations are an error, so no other file is read and
 * nothing expands. */
#pragma once

#include "server/import/readers/import_context.h"

#define XML_MAX_DEPTH 256

/* Names are passed without their namespace prefix. `depth` is 0 for the root element, and below
 * XML_MAX_DEPTH. A handler that returns false has set `error`, and stops the parse. */
struct xml_handlers {
    bool (*on_start)(void *context, const char *name, const char **attributes, size_t depth,
                     struct error *error);
    /* `text` is the trimmed, NUL-terminated text of an element without children, and is otherwise empty. */
    bool (*on_end)(void *context, const char *name, char *text, size_t length, size_t depth,
                   struct error *error);
};

/* The error message starts with the line number. */
bool xml_parse_document(GBytes *bytes, const struct xml_handlers *handlers, void *context,
                        struct error *error);

/* Returns the value of the attribute `name`, with any prefix, or NULL. */
const char *xml_get_attribute(const char **attributes, const char *name);
