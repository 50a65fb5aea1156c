#include "server/import/readers/xml_parser.h"

#include <expat.h>

#define CHUNK_BYTES (1 << 20)

struct xml_parser {
    XML_Parser expat;
    const struct xml_handlers *handlers;
    void *context;
    struct error *error;
    bool has_failed;
    size_t depth;
    bool is_leaf; /* the current element has had no child */
    GString *text;
};

static const char *skip_prefix(const char *name)
{
    const char *colon = strchr(name, ':');
    return colon ? colon + 1 : name;
}

const char *xml_get_attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(skip_prefix(attributes[0]), name) == 0)
            return attributes[1];
    return NULL;
}

static void stop_parser(struct xml_parser *parser)
{
    parser->has_failed = true;
    XML_StopParser(parser->expat, XML_FALSE);
}

static void on_start_element(void *context, const char *name, const char **attributes)
{
    struct xml_parser *parser = context;
    if (parser->has_failed)
        return;
    parser->is_leaf = true;
    g_string_truncate(parser->text, 0);
    bool ok = parser->depth < XML_MAX_DEPTH ||
              error_set(parser->error, ERROR_LIMIT, "element nesting exceeds the limit of %d", XML_MAX_DEPTH);
    if (!ok || !parser->handlers->on_start(parser->context, skip_prefix(name), attributes, parser->depth++,
                                           parser->error))
        stop_parser(parser);
}

static void on_end_element(void *context, const char *name)
{
    struct xml_parser *parser = context;
    if (parser->has_failed)
        return;
    size_t length = parser->text->len;
    while (length > 0 && g_ascii_isspace(parser->text->str[length - 1]))
        length--;
    g_string_truncate(parser->text, length);
    if (!parser->handlers->on_end(parser->context, skip_prefix(name), parser->text->str, length,
                                  --parser->depth, parser->error))
        stop_parser(parser);
    parser->is_leaf = false;
    g_string_truncate(parser->text, 0);
}

static void on_character_data(void *context, const char *text, int length)
{
    struct xml_parser *parser = context;
    if (!parser->is_leaf)
        return;
    for (; parser->text->len == 0 && length > 0 && g_ascii_isspace(*text); length--)
        text++;
    if (length > 0)
        g_string_append_len(parser->text, text, length);
}

static void on_entity_declaration(void *context, const char *name, int is_parameter G_GNUC_UNUSED,
                                  const char *value G_GNUC_UNUSED, int length G_GNUC_UNUSED,
                                  const char *base G_GNUC_UNUSED, const char *system_id G_GNUC_UNUSED,
                                  const char *public_id G_GNUC_UNUSED, const char *notation G_GNUC_UNUSED)
{
    struct xml_parser *parser = context;
    error_set(parser->error, ERROR_MODEL, "the entity declaration \"%.50s\" is not allowed", name);
    stop_parser(parser);
}

bool xml_parse_document(GBytes *bytes, const struct xml_handlers *handlers, void *context,
                        struct error *error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct xml_parser parser = {XML_ParserCreate(NULL), handlers, context, error, .text = text};
    XML_SetUserData(parser.expat, &parser);
    XML_SetElementHandler(parser.expat, on_start_element, on_end_element);
    XML_SetCharacterDataHandler(parser.expat, on_character_data);
    XML_SetEntityDeclHandler(parser.expat, on_entity_declaration);
    size_t remaining;
    const char *cursor = g_bytes_get_data(bytes, &remaining);
    bool ok;
    do {
        size_t length = MIN(remaining, CHUNK_BYTES);
        remaining -= length;
        ok = XML_Parse(parser.expat, cursor, (int)length, remaining == 0) == XML_STATUS_OK;
        cursor += length;
    } while (ok && remaining > 0);
    enum XML_Error code = XML_GetErrorCode(parser.expat);
    if (!ok && !parser.has_failed)
        error_set(error, ERROR_MODEL,
                  code == XML_ERROR_UNKNOWN_ENCODING ? "%s; save the file as UTF-8"
                                                     : "truncated, or not valid XML: %s",
                  XML_ErrorString(code));
    if (!ok)
        import_prefix_error(error, "line %lu", (unsigned long)XML_GetCurrentLineNumber(parser.expat));
    XML_ParserFree(parser.expat);
    return ok;
}
