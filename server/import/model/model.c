#include "server/import/model/model.h"

#include <math.h>

#include "server/import/model/spill_file.h"

#define MAX_WARNINGS_PER_KIND 5

static void clear_mesh(void *item)
{
    struct model_mesh *mesh = item;
    for (size_t i = 0; i < mesh->part_count; i++)
        model_part_destroy(&mesh->parts[i]);
    g_free(mesh->parts);
}

static void clear_texture(void *item)
{
    g_free(((struct model_texture *)item)->texels);
}

static void clear_object(void *item)
{
    struct model_object *object = item;
    g_free(object->id);
    g_free(object->attributes);
}

void model_init(struct model *model)
{
    *model = (struct model){
        .meshes = g_array_new(FALSE, FALSE, sizeof(struct model_mesh)),
        .instances = g_array_new(FALSE, FALSE, sizeof(struct model_instance)),
        .materials = g_array_new(FALSE, FALSE, sizeof(struct model_material)),
        .textures = g_array_new(FALSE, FALSE, sizeof(struct model_texture)),
        .objects = g_array_new(FALSE, FALSE, sizeof(struct model_object)),
        .object_classes = g_byte_array_new(),
        .layers = g_ptr_array_new_with_free_func(g_free),
        .sources = g_ptr_array_new_with_free_func(g_free),
        .first_layer_north = NAN,
        .report = json_pack("{s:[]}", "warnings"),
    };
    for (size_t layer = 0; layer < SCENE_MAX_LAYERS; layer++)
        model->layer_ground_heights[layer] = NAN;
    g_array_set_clear_func(model->meshes, clear_mesh);
    g_array_set_clear_func(model->textures, clear_texture);
    g_array_set_clear_func(model->objects, clear_object);
}

void model_destroy(struct model *model)
{
    g_array_unref(model->meshes);
    g_array_unref(model->instances);
    g_array_unref(model->materials);
    g_array_unref(model->textures);
    g_array_unref(model->objects);
    g_byte_array_unref(model->object_classes);
    g_ptr_array_unref(model->layers);
    g_ptr_array_unref(model->sources);
    json_decref(model->plan);
    json_decref(model->report);
}

uint32_t model_add_layer(struct model *model, const char *name)
{
    g_ptr_array_add(model->layers, g_strdup(name));
    return model->layers->len - 1;
}

uint32_t model_add_material(struct model *model, struct model_material material)
{
    return g_array_append_val(model->materials, material)->len - 1;
}

uint32_t model_add_mesh(struct model *model, struct model_mesh mesh)
{
    return g_array_append_val(model->meshes, mesh)->len - 1;
}

void model_add_instance(struct model *model, struct model_instance instance)
{
    g_array_append_val(model->instances, instance);
}

static char *sanitize_object_id(const char *id)
{
    char *text = g_utf8_make_valid(id && *id ? id : "object", -1);
    const char *end = NULL;
    g_utf8_validate_len(text, MIN(strlen(text), OBJECT_ID_MAX_BYTES), &end);
    text[end - text] = '\0';
    for (char *character = text; *character; character++)
        if (g_ascii_iscntrl(*character))
            *character = ' ';
    return text;
}

uint32_t model_add_object(struct model *model, const char *id, enum object_class object_class,
                          const json_t *attributes)
{
    struct model_object object = {
        .id = sanitize_object_id(id), .object_class = object_class, .archive_member = model->archive_member};
    /* 15 digits reproduce the decimal numbers of a source file; 17 would turn 0.1 into 0.10000000000000001.
     */
    if (json_object_size(attributes) > 0)
        object.attributes = json_dumps(attributes, JSON_COMPACT | JSON_REAL_PRECISION(15));
    return g_array_append_val(model->objects, object)->len;
}

bool model_mesh_has_objects(const struct model_mesh *mesh)
{
    for (size_t i = 0; i < mesh->part_count; i++)
        if (mesh->parts[i].objects)
            return true;
    return false;
}

uint32_t model_duplicate_object(struct model *model, uint32_t handle)
{
    struct model_object object = *model_get_object(model, handle);
    object.id = g_strdup(object.id);
    object.attributes = g_strdup(object.attributes);
    return g_array_append_val(model->objects, object)->len;
}

struct model_object *model_get_object(const struct model *model, uint32_t handle)
{
    return &g_array_index(model->objects, struct model_object, handle - 1);
}

void model_set_object_id(struct model *model, uint32_t handle, const char *id)
{
    struct model_object *object = model_get_object(model, handle);
    g_free(object->id);
    object->id = sanitize_object_id(id);
}

struct model_instance model_make_translated_instance(uint32_t mesh, uint32_t layer, const double position[3])
{
    return (struct model_instance){
        .mesh = mesh,
        .layer = layer,
        .world_from_mesh = {{1, 0, 0, position[0]}, {0, 1, 0, position[1]}, {0, 0, 1, position[2]}},
    };
}

struct model_material model_make_solid_color_material(float red, float green, float blue)
{
    return (struct model_material){.color = {red, green, blue, 1}, .alpha_cutoff = 0.5F, .texture = NO_INDEX};
}

void model_mesh_add_part(struct model_mesh *mesh, struct model_part part)
{
    if (part.triangle_count == 0) {
        model_part_destroy(&part);
        return;
    }
    part.positions = spill_file_offer_array(part.positions, part.vertex_count * sizeof *part.positions);
    part.normals = spill_file_offer_array(part.normals, part.vertex_count * sizeof *part.normals);
    part.uvs = spill_file_offer_array(part.uvs, part.vertex_count * sizeof *part.uvs);
    part.colors = spill_file_offer_array(part.colors, part.vertex_count * sizeof *part.colors);
    part.triangles = spill_file_offer_array(part.triangles, part.triangle_count * sizeof *part.triangles);
    part.objects = spill_file_offer_array(part.objects, part.triangle_count * sizeof *part.objects);
    mesh->parts = g_renew(struct model_part, mesh->parts, mesh->part_count + 1);
    mesh->parts[mesh->part_count++] = part;
}

void model_part_destroy(struct model_part *part)
{
    spill_file_free_array(part->positions);
    spill_file_free_array(part->normals);
    spill_file_free_array(part->uvs);
    spill_file_free_array(part->colors);
    spill_file_free_array(part->triangles);
    spill_file_free_array(part->objects);
    *part = (struct model_part){0};
}

uint32_t model_pack_srgb_color(const float encoded[4])
{
    uint32_t packed = 0;
    for (int i = 0; i < 4; i++)
        packed |= (encoded[i] > 0 ? (uint32_t)lrintf(MIN(encoded[i], 1) * 255) : 0) << (8 * i);
    return packed;
}

uint32_t model_pack_color(const float linear[4])
{
    float encoded[4] = {[3] = linear[3]};
    for (int i = 0; i < 3; i++)
        encoded[i] =
            linear[i] <= 0.0031308F ? 12.92F * linear[i] : 1.055F * powf(linear[i], 1 / 2.4F) - 0.055F;
    return model_pack_srgb_color(encoded);
}

float model_decode_srgb(float encoded)
{
    return encoded <= 0.04045F ? encoded / 12.92F : powf((encoded + 0.055F) / 1.055F, 2.4F);
}

/* Averages the texels in [left, right) x [top, bottom). */
static uint32_t average_texels(const struct model_texture *texture, const float linear[256], size_t left,
                               size_t right, size_t top, size_t bottom)
{
    float sum[4] = {0};
    float weight_sum = 0;
    for (size_t y = top; y < bottom; y++) {
        for (size_t x = left; x < right; x++) {
            uint32_t texel = texture->texels[y * texture->width + x];
            float alpha = (float)(texel >> 24) / 255;
            float weight = alpha + 1e-4F; /* nonzero, so that a transparent region keeps its color */
            for (int i = 0; i < 3; i++)
                sum[i] += weight * linear[texel >> (8 * i) & 0xff];
            sum[3] += alpha;
            weight_sum += weight;
        }
    }
    float count = (float)((right - left) * (bottom - top));
    return model_pack_color(
        (float[]){sum[0] / weight_sum, sum[1] / weight_sum, sum[2] / weight_sum, sum[3] / count});
}

struct model_texture model_texture_downsample(const struct model_texture *texture)
{
    float linear[256];
    for (int i = 0; i < 256; i++)
        linear[i] = model_decode_srgb((float)i / 255);
    size_t width = MAX(texture->width / 2, 1);
    size_t height = MAX(texture->height / 2, 1);
    uint32_t *texels = g_new(uint32_t, width * height);
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
            texels[y * width + x] =
                average_texels(texture, linear, x * texture->width / width, (x + 1) * texture->width / width,
                               y * texture->height / height, (y + 1) * texture->height / height);
    return (struct model_texture){(uint32_t)width, (uint32_t)height, texels};
}

void model_add_warning(struct model *model, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = g_utf8_make_valid(raw, (gssize)MIN(strlen(raw), 400));

    json_t *warnings = json_object_get(model->report, "warnings");
    size_t same_kind_count = 0;
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const char *existing_warning = json_string_value(json_array_get(warnings, i));
        if (g_str_equal(text, existing_warning))
            return;
        same_kind_count += strncmp(existing_warning, format, strcspn(format, "%")) == 0;
    }
    if (same_kind_count < MAX_WARNINGS_PER_KIND) {
        json_array_append_new(warnings, json_string(text));
        return;
    }
    json_int_t omitted_count = json_integer_value(json_object_get(model->report, "more_warnings"));
    json_object_set_new(model->report, "more_warnings", json_integer(omitted_count + 1));
}
