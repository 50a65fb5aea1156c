#include "tests/support/reference_raytracer.h"

#include <math.h>

#include "common/base/dvec3.h"
#include "server/raytrace/embree.h"
#include "tests/support/pinhole.h"

#define SUN_RAYS 32
#define INTERIOR_RADIUS                                                                                      \
    2 /* a sample is interior if all samples within this distance have equal visibility                      \
       */

struct raytracer {
    RTCDevice device;
    RTCScene scene;
};

struct raytracer *raytracer_create(const struct test_scene *fixture)
{
    struct raytracer *raytracer = g_new(struct raytracer, 1);
    raytracer->device = rtcNewDevice("threads=1");
    raytracer->scene = rtcNewScene(raytracer->device);
    rtcSetSceneFlags(raytracer->scene, RTC_SCENE_FLAG_ROBUST);
    RTCGeometry mesh = rtcNewGeometry(raytracer->device, RTC_GEOMETRY_TYPE_TRIANGLE);
    guint count = fixture->vertices->len;
    memcpy(
        rtcSetNewGeometryBuffer(mesh, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, sizeof(float[3]), count),
        fixture->vertices->data, count * sizeof(float[3]));
    uint32_t *indices = rtcSetNewGeometryBuffer(mesh, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3,
                                                sizeof(uint32_t[3]), count / 3);
    for (guint i = 0; i < count; i++)
        indices[i] = i;
    rtcCommitGeometry(mesh);
    rtcAttachGeometry(raytracer->scene, mesh);
    rtcReleaseGeometry(mesh);
    rtcCommitScene(raytracer->scene);
    return raytracer;
}

void raytracer_free(struct raytracer *raytracer)
{
    rtcReleaseScene(raytracer->scene);
    rtcReleaseDevice(raytracer->device);
    g_free(raytracer);
}

static struct RTCRayHit trace_ray(const struct raytracer *raytracer, const double origin[3],
                                  const double direction[3])
{
    struct embree_query query;
    embree_init_query(&query, NULL);
    struct RTCRayHit ray = {.ray = {.org_x = (float)origin[0],
                                    .org_y = (float)origin[1],
                                    .org_z = (float)origin[2],
                                    .dir_x = (float)direction[0],
                                    .dir_y = (float)direction[1],
                                    .dir_z = (float)direction[2],
                                    .tfar = INFINITY,
                                    .mask = ~0U},
                            .hit.geomID = RTC_INVALID_GEOMETRY_ID};
    embree_intersect(&query, raytracer->scene, &ray);
    return ray;
}

/* The direction to the sun, and two axes in the plane of its disc. */
static void compute_sun_basis(const struct render_params *params, double axes[3][3])
{
    double azimuth = RADIANS(params->sun.azimuth), elevation = RADIANS(params->sun.elevation);
    memcpy(axes[0], (double[]){sin(azimuth) * cos(elevation), sin(elevation), -cos(azimuth) * cos(elevation)},
           sizeof *axes);
    memcpy(axes[1], (double[]){cos(azimuth), 0, sin(azimuth)}, sizeof *axes);
    dvec3_cross(axes[0], axes[1], axes[2]);
}

double raytracer_trace_sun_visibility(const struct raytracer *raytracer, const struct render_params *params,
                                      const double point[3])
{
    double axes[3][3];
    compute_sun_basis(params, axes);
    int ray_count = params->sun_diameter > 0 ? SUN_RAYS : 1, unoccluded_count = 0;
    for (int k = 0; k < ray_count; k++) {
        double radius = tan(RADIANS(params->sun_diameter) / 2) * sqrt((k + 0.5) / ray_count),
               angle = 2.399963 * k, direction[3];
        for (int i = 0; i < 3; i++)
            direction[i] = axes[0][i] + radius * (cos(angle) * axes[1][i] + sin(angle) * axes[2][i]);
        unoccluded_count += isinf(trace_ray(raytracer, point, direction).ray.tfar) != 0;
    }
    return (double)unoccluded_count / ray_count;
}

double raytracer_trace_depth(const struct raytracer *raytracer, const struct render_params *params, int x,
                             int y)
{
    double direction[3];
    pinhole_compute_ray(params, x + 0.5, y + 0.5, direction);
    return trace_ray(raytracer, params->camera.position, direction).ray.tfar;
}

/* NaN for the sky, and for surfaces that face away from the sun. */
static double trace_pixel_visibility(const struct raytracer *raytracer, const struct render_params *params,
                                     int x, int y)
{
    double direction[3], sun[3][3], point[3];
    pinhole_compute_ray(params, x + 0.5, y + 0.5, direction);
    struct RTCRayHit intersection = trace_ray(raytracer, params->camera.position, direction);
    if (isinf(intersection.ray.tfar))
        return NAN;
    double normal[3] = {intersection.hit.Ng_x, intersection.hit.Ng_y, intersection.hit.Ng_z};
    dvec3_normalize(normal);
    double normal_sign = dvec3_dot(normal, direction) < 0 ? 1 : -1;
    compute_sun_basis(params, sun);
    if (normal_sign * dvec3_dot(normal, sun[0]) < 0.02)
        return NAN;
    for (int i = 0; i < 3; i++)
        point[i] = params->camera.position[i] + intersection.ray.tfar * direction[i] +
                   normal_sign * normal[i] * (2e-4 + 4e-6 * intersection.ray.tfar);
    return raytracer_trace_sun_visibility(raytracer, params, point);
}

double raytracer_trace_sun_hours(const struct raytracer *raytracer, const struct render_params *params, int x,
                                 int y)
{
    struct render_params step_params = *params;
    double hours = 0;
    for (size_t i = 0; i < params->step_count; i++) {
        step_params.sun = params->steps[i].sun;
        hours += params->steps[i].hours * fmax(trace_pixel_visibility(raytracer, &step_params, x, y), 0);
    }
    return hours;
}

static bool is_interior_sample(const double *visibility, int columns, int rows, int column, int row)
{
    for (int y = row - INTERIOR_RADIUS; y <= row + INTERIOR_RADIUS; y++)
        for (int x = column - INTERIOR_RADIUS; x <= column + INTERIOR_RADIUS; x++)
            if (x < 0 || y < 0 || x >= columns || y >= rows ||
                visibility[y * columns + x] != visibility[row * columns + column])
                return false;
    return true;
}

struct shadow_score raytracer_score_shadows(const struct raytracer *raytracer,
                                            const struct test_image *capture, int stride)
{
    int columns = capture->width / stride, rows = capture->height / stride;
    g_autofree double *visibility = g_new(double, columns *rows);
    for (int i = 0; i < columns * rows; i++)
        visibility[i] = trace_pixel_visibility(raytracer, &capture->resolved.params, i % columns * stride,
                                               i / columns * stride);

    struct shadow_score sums = {0};
    double sample_count = 0, umbra_count = 0, lit_count = 0;
    for (int i = 0; i < columns * rows; i++) {
        if (isnan(visibility[i]))
            continue;
        float value = capture->values[i / columns * stride * capture->width + i % columns * stride];
        bool is_interior = is_interior_sample(visibility, columns, rows, i % columns, i / columns);
        sample_count++;
        umbra_count += is_interior && visibility[i] == 0;
        lit_count += is_interior && visibility[i] == 1;
        sums.error += fabs(value - visibility[i]);
        sums.shaded += 1 - visibility[i];
        sums.leak += is_interior && visibility[i] == 0 && value > 0.1;
        sums.acne += is_interior && visibility[i] == 1 && value < 0.9;
    }
    return (struct shadow_score){100 * sums.error / sample_count, 100 * sums.leak / fmax(umbra_count, 1),
                                 100 * sums.acne / fmax(lit_count, 1), 100 * sums.shaded / sample_count};
}
