#include "server/render/job_partition.h"

#include <glib.h>
#include <math.h>

#include "server/render/output/output_stage.h"

#define BAND_ALIGNMENT OUTPUT_ROW_ALIGNMENT
#define BAND_MAX_ROWS 2304
#define MAX_WHOLE_DISC_DEGREES 1.0
#define MIN_SAMPLE_PASSES 4

/* Whether one pass resolves the sun's whole disc: the caster grid has every caster, and its lists are short.
 */
static bool resolves_whole_disc(const struct render_params *params, const struct gpu_scene *scene)
{
    return render_params_has_exact_edges(params) && params->sun_diameter <= MAX_WHOLE_DISC_DEGREES &&
           !(scene && scene->scene->metadata->has_masked_materials);
}

/* The passes for one sun position. With exact edges a pass takes 64 samples of the disc, so fewer passes than
 * image.samples converge. */
static size_t get_sample_count(const struct render_params *params, const struct gpu_scene *scene)
{
    if (output_is_surface(params->output) || params->output == OUTPUT_MAPS)
        return 1;
    if (!render_params_has_exact_edges(params))
        return params->samples;
    double pass_count = (resolves_whole_disc(params, scene) ? 1 : 2) * sqrt(params->samples);
    return MIN(params->samples, MAX((int)ceil(pass_count), MIN_SAMPLE_PASSES));
}

/* The passes of color are jittered and those of the shadow output are not, so both take two series. */
static bool has_shadow_series(const struct render_params *params, unsigned arrays)
{
    return (arrays & SHADED_OUTPUTS) == SHADED_OUTPUTS && params->samples > 1;
}

static size_t get_pass_count(const struct render_params *params, const struct render_request *request)
{
    return (1 + has_shadow_series(params, request->arrays)) * get_sample_count(params, request->scene) *
           (output_is_accumulated(params->output) ? MAX(params->step_count, 1) : 1);
}

struct job_partition job_partition_create(const struct render_request *request, size_t max_band_pixels)
{
    struct job_partition partition = {.request = *request, .layout = request->layout};
    if (request->comparison && request->comparison->mode == COMPARE_NONE)
        partition.request.comparison = NULL;

    const struct render_params *params = request->params;
    if (output_is_scalar(params->output))
        partition.layout = PIXELS_FLOAT;
    if (request->arrays)
        partition.layout = params->output == OUTPUT_COLOR ? PIXELS_RGBX : PIXELS_FLOAT;
    else if (partition.layout == PIXELS_FLOAT && !output_is_scalar(params->output) &&
             output_is_surface(params->output))
        partition.request.arrays = OUTPUT_BIT(params->output);

    /* Use the fewest bands that respect the limit, and balance their heights. */
    int max_band_blocks =
        CLAMP((int)(max_band_pixels / params->width), BAND_ALIGNMENT, BAND_MAX_ROWS) / BAND_ALIGNMENT;
    int block_count = (params->height + BAND_ALIGNMENT - 1) / BAND_ALIGNMENT;
    int band_count = (block_count + max_band_blocks - 1) / max_band_blocks;
    partition.band_rows = (block_count + band_count - 1) / band_count * BAND_ALIGNMENT;
    partition.band_count = (params->height + partition.band_rows - 1) / partition.band_rows;

    partition.primary_pass_count = get_pass_count(params, request);
    partition.pass_count = partition.primary_pass_count;
    if (partition.request.comparison)
        partition.pass_count += get_pass_count(&partition.request.comparison->other, request);
    return partition;
}

size_t job_partition_count_slices(const struct job_partition *partition)
{
    return partition->pass_count * partition->band_count;
}

static struct pixel_rect get_band_rect(const struct job_partition *partition, int band)
{
    const struct render_request *request = &partition->request;
    int top = band * partition->band_rows;
    return (struct pixel_rect){top, request->params->width,
                               MIN(partition->band_rows, request->params->height - top)};
}

/* Rotates the whole disc by the golden angle for each sample, or moves a sub-disc along Vogel's spiral. */
static void set_disc_sample(struct pass_params *pass, size_t sample_count, bool is_whole_disc)
{
    double angle = pass->sample_index * G_PI * (3 - sqrt(5));
    if (is_whole_disc || sample_count == 1) {
        pass->sun_radius_fraction = 1;
        pass->disc_rotation = angle;
        return;
    }
    double radius = sqrt((pass->sample_index + 0.5) / (double)sample_count);
    pass->sun_radius_fraction = 1 / sqrt((double)sample_count);
    pass->sun_offset[0] = radius * cos(angle);
    pass->sun_offset[1] = radius * sin(angle);
}

/* Samples the pixel with Roberts's R2 sequence. */
static void set_pixel_jitter(struct pass_params *pass)
{
    pass->jitter[0] = fmod(0.5 + 0.7548776662466927 * pass->sample_index, 1) - 0.5;
    pass->jitter[1] = fmod(0.5 + 0.5698402909980532 * pass->sample_index, 1) - 0.5;
}

static void apply_comparison(struct pass_params *pass, const struct job_partition *partition,
                             bool is_comparison_pass)
{
    const struct comparison *comparison = partition->request.comparison;
    if (comparison->mode == COMPARE_SPLIT) {
        *(is_comparison_pass ? &pass->first_column : &pass->end_column) =
            (int)lround(comparison->divider * pass->camera_params->width);
        return;
    }
    pass->camera_params = partition->request.params;
    pass->tints_difference = true;
    if (is_comparison_pass)
        pass->color_weight = 0;
    else
        pass->value_weight = -pass->value_weight;
}

struct pass_params job_partition_get_pass(const struct job_partition *partition, size_t slice_index)
{
    size_t index = slice_index % partition->pass_count;
    bool is_comparison_pass = index >= partition->primary_pass_count;
    const struct render_params *params =
        is_comparison_pass ? &partition->request.comparison->other : partition->request.params;
    size_t view_pass_index = is_comparison_pass ? index - partition->primary_pass_count : index,
           sample_count = get_sample_count(params, partition->request.scene);
    unsigned arrays = partition->request.arrays;
    bool is_shadow_series = has_shadow_series(params, arrays) && view_pass_index >= sample_count;
    bool is_jittered = sample_count > 1 && partition->layout != PIXELS_FLOAT && !is_shadow_series;

    struct pass_params pass = {
        .camera_params = params,
        .shadow_params = params,
        .rect = get_band_rect(partition, (int)(slice_index / partition->pass_count)),
        .sun = params->sun,
        .sample_index = (int)(view_pass_index % sample_count),
        .color_weight = 1 / (double)sample_count,
        .value_weight = 1 / (double)sample_count,
        .end_column = params->width,
        .is_first = index == 0,
        .is_last = index + 1 == partition->pass_count,
        .can_reuse_gbuffer = view_pass_index > (is_shadow_series ? sample_count : 0) && !is_jittered,
        .job_arrays = arrays,
    };
    if (output_is_accumulated(params->output)) {
        struct sun_step night = {.sun.elevation = -90};
        const struct sun_step *step =
            params->step_count ? &params->steps[view_pass_index / sample_count] : &night;
        pass.sun = step->sun;
        pass.value_weight *= step->hours;
    }
    if (has_shadow_series(params, arrays))
        *(is_shadow_series ? &pass.color_weight : &pass.value_weight) = 0;
    /* A view's first sample is at the pixel centers. */
    pass.exported_arrays =
        arrays & ((view_pass_index == 0 ? SURFACE_OUTPUTS : 0) | (pass.is_last ? SHADED_OUTPUTS : 0));
    set_disc_sample(&pass, sample_count, resolves_whole_disc(params, partition->request.scene));
    if (is_jittered)
        set_pixel_jitter(&pass);
    if (partition->request.comparison)
        apply_comparison(&pass, partition, is_comparison_pass);
    return pass;
}
