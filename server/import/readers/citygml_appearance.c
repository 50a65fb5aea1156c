/* Parses X3DMaterial and ParameterizedTexture. A surface keeps the first texture and material that name it,
 * which selects the first theme. */
#include "server/import/readers/citygml.h"
#include "server/import/readers/number_parser.h"
#include "server/import/readers/xml_parser.h"

#define DEFAULT_DIFFUSE 0.8

void citygml_start_appearance_element(struct citygml_document *document,
                                      struct citygml_appearance_state *state, const char *name,
                                      const char **attributes)
{
    if (g_str_equal(name, "textureCoordinates")) {
        state->ring = citygml_hash_id(xml_get_attribute(attributes, "ring"));
    } else if (g_str_equal(name, "TexCoordList")) {
        g_array_set_size(state->pending_uvs, 0);
        state->assigned_count = 0;
    } else if (g_str_equal(name, "X3DMaterial")) {
        state->kind = SURFACE_DATA_MATERIAL;
        struct citygml_material material = {{DEFAULT_DIFFUSE, DEFAULT_DIFFUSE, DEFAULT_DIFFUSE}, 0};
        g_array_append_val(document->materials, material);
    } else if (g_str_equal(name, "ParameterizedTexture")) {
        state->kind = SURFACE_DATA_TEXTURE;
        state->image = state->wrap_mode = NULL;
    } else if (g_str_equal(name, "GeoreferencedTexture") || g_str_equal(name, "TexCoordGen")) {
        model_add_warning(document->file->import->model, "texture skipped: %s is not supported", name);
    }
}

static void end_material_element(struct citygml_document *document, const char *name, const char *text,
                                 const char *end)
{
    struct citygml_material *material =
        &g_array_index(document->materials, struct citygml_material, document->materials->len - 1);
    if (g_str_equal(name, "target")) {
        struct citygml_material_target target = {citygml_hash_id(text), document->materials->len};
        g_array_append_val(document->material_targets, target);
        return;
    }
    bool is_color = g_str_equal(name, "diffuseColor");
    double value;
    for (int i = 0; is_color && i < 3 && (text = number_parse_double(text, end, &value)); i++)
        material->color[i] = isfinite(value) ? value : 0;
    if (g_str_equal(name, "transparency") && number_parse_double(text, end, &value) && isfinite(value))
        material->transparency = value;
}

static void assign_ring_texture(struct citygml_document *document,
                                const struct citygml_appearance_state *state, citygml_id ring,
                                struct citygml_range uvs)
{
    struct citygml_ring_texture texture = {state->image, state->wrap_mode, uvs};
    if (state->image && !g_hash_table_contains(document->texture_by_ring, ring))
        g_hash_table_insert(document->texture_by_ring, ring, g_memdup2(&texture, sizeof texture));
}

static struct citygml_range read_uvs(struct citygml_document *document, const char *text, const char *end)
{
    struct citygml_range range = {.first = document->uvs->len};
    for (double u, v;
         (text = number_parse_double(text, end, &u)) && (text = number_parse_double(text, end, &v));)
        g_array_append_vals(document->uvs, ((float[]){(float)u, (float)(1 - v)}), 1);
    range.end = document->uvs->len;
    return range;
}

static void end_texture_element(struct citygml_document *document, struct citygml_appearance_state *state,
                                const char *name, const char *text, const char *end)
{
    if (g_str_equal(name, "textureCoordinates")) {
        struct citygml_range uvs = read_uvs(document, text, end);
        if (state->ring)
            assign_ring_texture(document, state, state->ring, uvs);
        else
            g_array_append_val(state->pending_uvs, uvs);
    } else if (g_str_equal(name, "ring") && state->assigned_count < state->pending_uvs->len) {
        assign_ring_texture(document, state, citygml_hash_id(text),
                            g_array_index(state->pending_uvs, struct citygml_range, state->assigned_count++));
    } else if (g_str_equal(name, "imageURI")) {
        g_autofree char *decoded = g_uri_unescape_string(text, NULL);
        state->image = g_string_chunk_insert_const(document->strings, decoded ? decoded : text);
    } else if (g_str_equal(name, "wrapMode")) {
        state->wrap_mode = g_string_chunk_insert_const(document->strings, text);
    }
}

void citygml_end_appearance_element(struct citygml_document *document, struct citygml_appearance_state *state,
                                    const char *name, const char *text, size_t length)
{
    if (g_str_equal(name, "X3DMaterial") || g_str_equal(name, "ParameterizedTexture"))
        state->kind = SURFACE_DATA_NONE;
    else if (state->kind == SURFACE_DATA_MATERIAL)
        end_material_element(document, name, text, text + length);
    else if (state->kind == SURFACE_DATA_TEXTURE)
        end_texture_element(document, state, name, text, text + length);
}
