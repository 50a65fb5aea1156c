/* Reads MTL material libraries. */
#include "server/import/readers/cad_material.h"
#include "server/import/readers/file_resolver.h"
#include "server/import/readers/obj.h"
#include "server/import/readers/texture_set.h"
#include "server/import/readers/tinyobj.h"

struct library_context {
    struct model_file *file;
    bool has_vertex_colors;
    GHashTable *materials;
};

static void on_material(void *context, const struct tinyobj_material *source)
{
    const struct library_context *library = context;
    struct cad_material material = CAD_DEFAULT_MATERIAL;
    material.color = source->color[0] >= 0 ? source->color : NULL;
    material.opacity = source->opacity;
    if (*source->texture)
        material.texture = texture_set_add_file(library->file, source->texture);
    if (*source->mask)
        material.mask = texture_set_add_file(library->file, source->mask);
    if (source->is_clamped)
        material.wrap_u = material.wrap_v = WRAP_CLAMP;
    uint32_t index = cad_material_add_to_model(library->file->import, material, library->has_vertex_colors);
    g_hash_table_insert(library->materials, g_strdup(source->name), GUINT_TO_POINTER(index + 1));
}

/* Keeps the statements that are used, in the letter case and number format that tinyobjloader requires. */
static void append_statement(GString *out, char *line)
{
    static const char *const KEYWORDS[] = {"newmtl", "map_Kd", "map_d", "Kd", "d", "Tr"};
    enum { NEW_MATERIAL, FIRST_NUMERIC = 3 };
    char *arguments = strchr(line, ' ');
    if (!arguments)
        return;
    *arguments++ = '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(KEYWORDS); i++) {
        if (g_ascii_strcasecmp(line, KEYWORDS[i]) != 0)
            continue;
        /* A negative color marks a material without Kd. */
        g_string_append_printf(out, "%s %s\n%s", KEYWORDS[i],
                               i >= FIRST_NUMERIC ? g_strdelimit(arguments, ",", '.') : arguments,
                               i == NEW_MATERIAL ? "Kd -1 -1 -1\n" : "");
    }
}

/* Exporters do not escape spaces in the library's name, but the format separates several names by spaces. */
void obj_read_material_library(struct model_file *file, const char *name, bool has_vertex_colors,
                               GHashTable *materials)
{
    struct error cause;
    g_autofree char *path = file_resolver_resolve_path(file->import, file->path, name);
    g_autoptr(GBytes) bytes = file_resolver_open_file(file->import, path, &cause);
    if (!bytes && strstr(name, ".mtl ")) {
        g_auto(GStrv) names = g_strsplit(name, " ", -1);
        for (char **other = names; *other; other++)
            obj_read_material_library(file, *other, has_vertex_colors, materials);
        return;
    }
    if (!bytes) {
        model_add_warning(file->import->model, "materials skipped: %.150s: %s", name, cause.message);
        return;
    }
    size_t length;
    const char *raw = text_skip_bom(bytes, &length);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) statements = g_string_new(NULL);
    text_normalize_whitespace(text, raw, length);
    for (char *state, *line = strtok_r(text->str, "\n", &state); line; line = strtok_r(NULL, "\n", &state))
        append_statement(statements, line);
    tinyobj_parse_library(statements->str, statements->len, on_material,
                          &(struct library_context){file, has_vertex_colors, materials});
}
