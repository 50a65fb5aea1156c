#include "server/import/preprocess/material_table.h"

#include "server/import/preprocess/mip_chain.h"
#include "server/import/preprocess/parallel_for.h"
#include "server/import/preprocess/remap.h"

#define MAX_SOLID_COLOR_MATERIALS 16
#define BATCH_TEXELS (32U << 20)

static void generate_mip_chain(void *chains, size_t index)
{
    const struct mip_chain *chain = (struct mip_chain *)chains + index;
    if (chain->texture)
        mip_chain_generate(chain);
}

/* Returns the minimum texel alpha that passes the alpha test, or 0 if there is no test. */
static float get_texel_cutoff(const struct model_material *material)
{
    bool is_alpha_tested = material->flags & MATERIAL_MASKED && material->color[3] > 0;
    return is_alpha_tested ? material->alpha_cutoff / material->color[3] : 0;
}

/* Lays out a mip chain for each texture. An unused texture's chain has a NULL `texture`. */
static struct mip_chain *create_mip_chains(const struct model *model)
{
    struct mip_chain *chains = g_new0(struct mip_chain, model->textures->len);
    for (uint32_t i = 0; i < model->materials->len; i++) {
        const struct model_material *material = &g_array_index(model->materials, struct model_material, i);
        if (material->texture == NO_INDEX)
            continue;
        struct mip_chain *chain = &chains[material->texture];
        chain->texture = &g_array_index(model->textures, struct model_texture, material->texture);
        if (get_texel_cutoff(material) > 0)
            chain->alpha_cutoff = get_texel_cutoff(material);
    }
    for (size_t i = 0, offset = 0; i < model->textures->len; i++) {
        chains[i].offset = offset;
        offset += chains[i].texture ? mip_chain_count_texels(&chains[i]) : 0;
    }
    return chains;
}

/* Generates and writes the chains in batches, so that memory holds no second copy of all textures. */
static void write_mip_chains(struct mip_chain *chains, size_t chain_count, struct format_writer *writer)
{
    g_autoptr(GArray) texels = g_array_new(FALSE, FALSE, sizeof(uint32_t)); /* those not yet written */
    uint64_t *written_count = &writer->footer.texel_count;
    for (size_t first = 0, end = 0; first < chain_count; first = end) {
        for (; end < chain_count && texels->len < BATCH_TEXELS; end++)
            if (chains[end].texture)
                g_array_set_size(texels, texels->len + (guint)mip_chain_count_texels(&chains[end]));
        for (size_t i = first; i < end; i++)
            if (chains[i].texture)
                chains[i].texels = &g_array_index(texels, uint32_t, chains[i].offset - *written_count);
        parallel_for(end - first, generate_mip_chain, chains + first);

        /* Only the stream's last block may be partial. */
        guint count = texels->len - (end < chain_count ? texels->len % TEXELS_PER_PAGE : 0);
        format_writer_add_stream(writer, TABLE_TEXEL_BLOCKS, texels->data, count * sizeof(uint32_t));
        g_array_remove_range(texels, 0, count);
        *written_count += count;
    }
}

static struct Material convert_material(const struct model_material *source, const struct mip_chain *chains)
{
    struct Material material = {.flags = source->flags, .first_texel = NO_INDEX};
    memcpy(material.color, source->color, sizeof material.color);
    if (source->flags & MATERIAL_MASKED)
        material.alpha_cutoff = source->alpha_cutoff;
    if (source->texture != NO_INDEX) {
        const struct mip_chain *chain = &chains[source->texture];
        mip_chain_describe_material(chain, &material);
        /* A texture has one alpha mask, even if its materials have different cutoffs. */
        if (chain->alpha_cutoff > 0 && chain->alpha_cutoff == get_texel_cutoff(source))
            material.flags |= MATERIAL_HAS_ALPHA_MASK;
        material.wrap_u = source->wrap_u;
        material.wrap_v = source->wrap_v;
    }
    return material;
}

static bool is_solid_color(const struct Material *material)
{
    return material->flags == 0 && material->first_texel == NO_INDEX;
}

static uint32_t count_solid_color_materials(const struct Material *materials, uint32_t count, uint32_t *remap)
{
    remap_generate(remap, materials, count, sizeof *materials, sizeof *materials);
    uint32_t solid_color_count = 0;
    for (uint32_t i = 0, unique_count = 0; i < count; i++)
        if (remap[i] == unique_count) {
            unique_count++;
            solid_color_count += is_solid_color(&materials[i]);
        }
    return solid_color_count;
}

struct material_mapping *material_table_pack(const struct model *model, struct format_writer *writer)
{
    g_autofree struct mip_chain *chains = create_mip_chains(model);
    write_mip_chains(chains, model->textures->len, writer);
    uint32_t count = model->materials->len;
    g_autofree struct Material *materials = g_new(struct Material, count);
    for (uint32_t i = 0; i < count; i++)
        materials[i] = convert_material(&g_array_index(model->materials, struct model_material, i), chains);

    /* With too many solid colors, replace them with white and store the color per vertex. */
    g_autofree uint32_t *remap = g_new(uint32_t, count);
    bool use_vertex_colors = count_solid_color_materials(materials, count, remap) > MAX_SOLID_COLOR_MATERIALS;
    struct material_mapping *material_mappings = g_new0(struct material_mapping, count);
    for (uint32_t i = 0; i < count; i++) {
        material_mappings[i].textured = materials[i].first_texel != NO_INDEX;
        material_mappings[i].tinted = use_vertex_colors && is_solid_color(&materials[i]);
        if (material_mappings[i].tinted)
            materials[i] = (struct Material){.color = {1, 1, 1, 1}, .first_texel = NO_INDEX};
    }

    /* Deduplicate the materials. */
    remap_generate(remap, materials, count, sizeof *materials, sizeof *materials);
    for (uint32_t i = 0; i < count; i++) {
        material_mappings[i].material = remap[i];
        if (remap[i] == writer->tables[TABLE_MATERIALS]->len)
            g_array_append_val(writer->tables[TABLE_MATERIALS], materials[i]);
    }
    return material_mappings;
}
