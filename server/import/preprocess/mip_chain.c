#include "server/import/preprocess/mip_chain.h"

#include <math.h>

static struct model_texture get_level_size(const struct model_texture *texture, uint32_t level)
{
    return (struct model_texture){MAX(1, texture->width >> level), MAX(1, texture->height >> level), NULL};
}

static size_t count_texels(struct model_texture texture)
{
    return (size_t)texture.width * texture.height;
}

static uint32_t count_levels(const struct model_texture *texture)
{
    return g_bit_storage(MAX(texture->width, texture->height));
}

static size_t count_alpha_mask_words(const struct mip_chain *chain)
{
    return chain->alpha_cutoff > 0 ? ALPHA_MASK_WORD_COUNT(*chain->texture) : 0;
}

size_t mip_chain_count_texels(const struct mip_chain *chain)
{
    size_t count = count_alpha_mask_words(chain);
    for (uint32_t level = 0; level < count_levels(chain->texture); level++)
        count += count_texels(get_level_size(chain->texture, level));
    return count;
}

void mip_chain_describe_material(const struct mip_chain *chain, struct Material *material)
{
    material->first_texel = (uint32_t)(chain->offset + count_alpha_mask_words(chain));
    material->width = chain->texture->width;
    material->height = chain->texture->height;
    material->mip_count = count_levels(chain->texture);
}

/* coverage_table[alpha] is the fraction of texels whose alpha is at least that value. */
static void compute_coverage_table(const uint32_t *texels, size_t count, double coverage_table[257])
{
    size_t histogram[256] = {0};
    for (size_t i = 0; i < count; i++)
        histogram[texels[i] >> 24]++;
    coverage_table[256] = 0;
    for (int alpha = 255; alpha >= 0; alpha--)
        coverage_table[alpha] = coverage_table[alpha + 1] + (double)histogram[alpha] / (double)count;
}

/* Downsampling reduces alpha-test coverage, so foliage would lose its shadow. Scales alpha to restore
 * `coverage`; at least the most opaque texel passes `cutoff`. */
static void preserve_alpha_coverage(uint32_t *texels, size_t count, int cutoff, double coverage)
{
    double coverage_table[257];
    compute_coverage_table(texels, count, coverage_table);
    /* Find the threshold whose coverage is closest to the original, then scale it to `cutoff`. */
    int best = cutoff;
    for (int alpha = 1; alpha < 256; alpha++)
        if (coverage_table[alpha] > 0 &&
            (coverage_table[best] == 0 ||
             fabs(coverage_table[alpha] - coverage) <= fabs(coverage_table[best] - coverage)))
            best = alpha;
    if (coverage_table[best] == coverage_table[cutoff])
        return;
    for (size_t i = 0; i < count; i++) {
        uint32_t alpha = MIN(255, (texels[i] >> 24) * (uint32_t)cutoff / (uint32_t)best);
        texels[i] = (texels[i] & 0xffffffU) | alpha << 24;
    }
}

static void fill_alpha_mask(const struct mip_chain *chain)
{
    memset(chain->texels, 0, count_alpha_mask_words(chain) * sizeof *chain->texels);
    for (size_t i = 0; i < count_texels(*chain->texture); i++)
        if ((float)(chain->texture->texels[i] >> 24) / 255 >= chain->alpha_cutoff)
            chain->texels[i / 32] |= 1U << i % 32;
}

void mip_chain_generate(const struct mip_chain *chain)
{
    int cutoff = (int)ceilf(fminf(chain->alpha_cutoff, 1) * 255);
    double coverage_table[257] = {0};
    if (cutoff > 0) {
        compute_coverage_table(chain->texture->texels, count_texels(*chain->texture), coverage_table);
        fill_alpha_mask(chain);
    }

    struct model_texture current = *chain->texture;
    uint32_t *output = chain->texels + count_alpha_mask_words(chain);
    for (uint32_t level = 0; level < count_levels(chain->texture); level++) {
        if (level > 0) {
            struct model_texture downsampled = model_texture_downsample(&current);
            if (level > 1)
                g_free(current.texels);
            current = downsampled;
        }
        memcpy(output, current.texels, count_texels(current) * sizeof *output);
        if (level > 0 && cutoff > 0 && coverage_table[cutoff] > 0)
            preserve_alpha_coverage(output, count_texels(current), cutoff, coverage_table[cutoff]);
        output += count_texels(current);
    }
    if (current.texels != chain->texture->texels)
        g_free(current.texels);
}
