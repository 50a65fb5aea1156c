#include "server/import/readers/texture_set.h"

#include "server/import/preprocess/parallel_for.h"
#include "server/import/readers/file_resolver.h"
#include "server/import/readers/image_decoder.h"

struct texture_entry {
    char *name;
    GBytes *encoded, *mask; /* one of them may be NULL */
    struct model_texture image;
    bool used;
    struct error error;
};

struct texture_set {
    GArray *entries;
    GHashTable *index_by_content; /* encoded bytes to entry index */
    uint32_t max_side;
};

static void clear_entry(void *item)
{
    struct texture_entry *entry = item;
    g_free(entry->name);
    g_bytes_unref(entry->encoded);
    g_bytes_unref(entry->mask);
}

/* Hashes only the size and the first 4 KiB, so that a lookup does not read a whole large file. */
static guint hash_image(const void *key)
{
    size_t size = g_bytes_get_size((GBytes *)key);
    g_autoptr(GBytes) start = g_bytes_new_from_bytes((GBytes *)key, 0, MIN(size, 4096));
    return g_bytes_hash(start) ^ (guint)size;
}

struct texture_set *texture_set_create(void)
{
    struct texture_set *textures = g_new0(struct texture_set, 1);
    textures->entries = g_array_new(FALSE, FALSE, sizeof(struct texture_entry));
    g_array_set_clear_func(textures->entries, clear_entry);
    textures->index_by_content = g_hash_table_new_full(hash_image, g_bytes_equal, NULL, g_free);
    return textures;
}

void texture_set_free(struct texture_set *textures)
{
    g_hash_table_unref(textures->index_by_content);
    g_array_unref(textures->entries);
    g_free(textures);
}

void texture_set_warn_skipped(struct import_context *import, const struct error *cause)
{
    model_add_warning(import->model, "texture skipped: %s", cause->message);
}

uint32_t texture_set_add_image(struct import_context *import, const char *name, GBytes *encoded)
{
    struct texture_set *textures = import->textures;
    const uint32_t *cached = g_hash_table_lookup(textures->index_by_content, encoded);
    if (cached)
        return *cached;
    struct texture_entry entry = {0};
    if (!image_decoder_read_size(encoded, &entry.image, &entry.error)) {
        import_prefix_error(&entry.error, "%s", name);
        texture_set_warn_skipped(import, &entry.error);
        return NO_INDEX;
    }
    uint32_t index = textures->entries->len;
    entry.name = g_strdup(name);
    /* Copy small images, because their count could exceed the process's limit on memory mappings. */
    size_t size = g_bytes_get_size(encoded);
    entry.encoded =
        size < (1 << 20) ? g_bytes_new(g_bytes_get_data(encoded, NULL), size) : g_bytes_ref(encoded);
    g_array_append_val(textures->entries, entry);
    g_hash_table_insert(textures->index_by_content, entry.encoded, g_memdup2(&index, sizeof index));
    return index;
}

uint32_t texture_set_add_file(const struct model_file *file, const char *name)
{
    struct error cause;
    g_autofree char *path = file_resolver_resolve_path(file->import, file->path, name);
    g_autoptr(GBytes) encoded = file_resolver_open_file(file->import, path, &cause);
    if (encoded)
        return texture_set_add_image(file->import, name, encoded);
    import_prefix_error(&cause, "%s", name);
    texture_set_warn_skipped(file->import, &cause);
    return NO_INDEX;
}

uint32_t texture_set_add_masked(struct import_context *import, uint32_t color, uint32_t mask)
{
    GArray *entries = import->textures->entries;
    struct texture_entry entry =
        g_array_index(entries, struct texture_entry, color == NO_INDEX ? mask : color);
    entry.name = g_strdup(entry.name);
    entry.encoded = color == NO_INDEX ? NULL : g_bytes_ref(entry.encoded);
    entry.mask = g_bytes_ref(g_array_index(entries, struct texture_entry, mask).encoded);
    return g_array_append_val(entries, entry)->len - 1;
}

static uint64_t count_texels(const GArray *entries, uint32_t max_side)
{
    uint64_t total = 0;
    for (size_t i = 0; i < entries->len; i++) {
        const struct model_texture *image = &g_array_index(entries, struct texture_entry, i).image;
        int halvings = 0;
        while (MAX(image->width, image->height) >> halvings > max_side)
            halvings++;
        if (g_array_index(entries, struct texture_entry, i).used)
            total += (uint64_t)MAX(image->width >> halvings, 1) * MAX(image->height >> halvings, 1);
    }
    return total;
}

static void apply_mask(struct model_texture *image, const struct model_texture *mask)
{
    /* Use the mask's alpha channel, or its green channel if every texel is opaque. */
    uint32_t common_bits = UINT32_MAX;
    for (size_t i = 0; i < (size_t)mask->width * mask->height; i++)
        common_bits &= mask->texels[i];
    int channel_shift = common_bits >> 24 == 0xff ? 8 : 24;

    /* Nearest-neighbor resample the mask into the image's alpha channel. */
    for (size_t y = 0; y < image->height; y++) {
        const uint32_t *row = mask->texels + y * mask->height / image->height * mask->width;
        uint32_t *texel = image->texels + y * image->width;
        for (size_t x = 0; x < image->width; x++, texel++)
            *texel = (*texel & 0xffffff) | row[x * mask->width / image->width] >> channel_shift << 24;
    }
}

static bool decode_entry(struct texture_entry *entry, uint32_t max_side)
{
    struct model_texture mask = {0};
    struct model_texture *image = &entry->image;
    bool ok =
        (!entry->mask || (image_decoder_read_size(entry->mask, &mask, &entry->error) &&
                          image_decoder_decode_texels(entry->mask, max_side, &mask, &entry->error))) &&
        (!entry->encoded || image_decoder_decode_texels(entry->encoded, max_side, image, &entry->error));
    if (ok && !entry->encoded) {
        size_t size = (size_t)mask.width * mask.height * sizeof(uint32_t);
        *image = (struct model_texture){mask.width, mask.height, memset(g_malloc(size), 0xff, size)};
    }
    if (ok && entry->mask)
        apply_mask(image, &mask);
    g_free(mask.texels);
    return ok;
}

static void decode_entry_if_used(void *context, size_t index)
{
    struct texture_set *textures = context;
    struct texture_entry *entry = &g_array_index(textures->entries, struct texture_entry, index);
    if (entry->used && !decode_entry(entry, textures->max_side))
        import_prefix_error(&entry->error, "%s", entry->name);
}

void texture_set_decode_all(struct import_context *import)
{
    struct texture_set *textures = import->textures;
    struct model *model = import->model;
    for (size_t i = 0; i < model->materials->len; i++) {
        uint32_t texture = g_array_index(model->materials, struct model_material, i).texture;
        if (texture != NO_INDEX)
            g_array_index(textures->entries, struct texture_entry, texture).used = true;
    }

    /* Halve the maximum side until the used textures fit the texel budget. */
    textures->max_side = TEXTURE_MAX_SIDE;
    while (textures->max_side > 1 && count_texels(textures->entries, textures->max_side) > TEXTURE_MAX_TEXELS)
        textures->max_side /= 2;
    if (count_texels(textures->entries, textures->max_side) < count_texels(textures->entries, UINT32_MAX))
        model_add_warning(model, "textures are downsampled to at most %u texels per side",
                          textures->max_side);

    parallel_for(textures->entries->len, decode_entry_if_used, textures);

    /* Keep only the decoded textures, and remap the materials' indices. */
    g_autofree uint32_t *remap = g_new(uint32_t, textures->entries->len + 1);
    for (size_t i = 0; i < textures->entries->len; i++) {
        struct texture_entry *entry = &g_array_index(textures->entries, struct texture_entry, i);
        remap[i] = entry->image.texels ? model->textures->len : NO_INDEX;
        if (entry->image.texels)
            g_array_append_val(model->textures, entry->image);
        else if (entry->used)
            texture_set_warn_skipped(import, &entry->error);
    }
    for (size_t i = 0; i < model->materials->len; i++) {
        uint32_t *texture = &g_array_index(model->materials, struct model_material, i).texture;
        *texture = *texture == NO_INDEX ? NO_INDEX : remap[*texture];
    }
}
