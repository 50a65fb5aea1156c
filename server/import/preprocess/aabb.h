/* Axis-aligned bounding boxes (AABBs) and bounding spheres. */
#pragma once

#include <cglm/struct/vec3.h>
#include <float.h>

struct aabb {
    vec3s min, max;
};

#define EMPTY_AABB ((struct aabb){{{FLT_MAX, FLT_MAX, FLT_MAX}}, {{-FLT_MAX, -FLT_MAX, -FLT_MAX}}})

static inline vec3s vec3_load(const float v[3])
{
    return (vec3s){{v[0], v[1], v[2]}};
}

static inline struct aabb aabb_merge(struct aabb a, struct aabb b)
{
    return (struct aabb){glms_vec3_minv(a.min, b.min), glms_vec3_maxv(a.max, b.max)};
}

static inline struct aabb aabb_add_point(struct aabb box, vec3s point)
{
    return aabb_merge(box, (struct aabb){point, point});
}

static inline struct aabb aabb_expand(struct aabb box, float margin)
{
    return (struct aabb){glms_vec3_subs(box.min, margin), glms_vec3_adds(box.max, margin)};
}

static inline vec3s aabb_get_center(struct aabb box)
{
    return glms_vec3_center(box.min, box.max);
}

static inline float aabb_get_diagonal(struct aabb box)
{
    return glms_vec3_distance(box.min, box.max);
}

static inline float aabb_compute_squared_distance(struct aabb a, struct aabb b)
{
    vec3s separation = glms_vec3_maxv(glms_vec3_sub(a.min, b.max), glms_vec3_sub(b.min, a.max));
    return glms_vec3_norm2(glms_vec3_maxv(separation, glms_vec3_zero()));
}

/* The maximum distance along an axis by which `inner` extends beyond `outer`; negative if contained. */
static inline float aabb_compute_protrusion(struct aabb inner, struct aabb outer)
{
    return glms_vec3_max(
        glms_vec3_maxv(glms_vec3_sub(outer.min, inner.min), glms_vec3_sub(inner.max, outer.max)));
}

/* Converts `box` to the center and half extent of the GPU records, rounded conservatively. */
static inline void aabb_store_center_extent(struct aabb box, vec3 center, vec3 extent)
{
    for (int i = 0; i < 3; i++) {
        center[i] = (box.min.raw[i] + box.max.raw[i]) / 2;
        extent[i] = glm_max(box.max.raw[i] - center[i], center[i] - box.min.raw[i]) * (1 + 2 * FLT_EPSILON);
    }
}

struct bounding_sphere {
    vec3s center;
    float radius;
};

/* Returns a sphere that encloses `spheres`, with a margin so that rounding on the GPU cannot make a child
 * nearer than its parent. */
static inline struct bounding_sphere bounding_sphere_merge(const struct bounding_sphere *spheres,
                                                           size_t count)
{
    struct aabb box = EMPTY_AABB;
    for (size_t i = 0; i < count; i++)
        box = aabb_merge(box,
                         aabb_expand((struct aabb){spheres[i].center, spheres[i].center}, spheres[i].radius));
    struct bounding_sphere merged = {aabb_get_center(box), 0};
    for (size_t i = 0; i < count; i++)
        merged.radius =
            glm_max(merged.radius, glms_vec3_distance(merged.center, spheres[i].center) + spheres[i].radius);
    merged.radius *= 1.0001F;
    return merged;
}
