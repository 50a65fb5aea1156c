#include "server/raytrace/occluder_cone.h"

#include "common/base/dvec3.h"

#define ROUNDING_MARGIN 1e-5 /* covers the float error of a dot product of unit vectors */

typedef float float4 __attribute__((vector_size(16), aligned(4), may_alias));
typedef int32_t int4 __attribute__((vector_size(16)));

bool occluder_cone_init(struct occluder_cone *cone, const double origin[3], double vertices[3][3],
                        double tolerance)
{
    double offsets[3][3], normals[3][3], plane_normal[3] = {0};
    for (int i = 0; i < 3; i++)
        dvec3_add_scaled(vertices[i], origin, -1, offsets[i]);
    for (int i = 0; i < 3; i++) {
        dvec3_cross(offsets[i], offsets[(i + 1) % 3], normals[i]);
        dvec3_add_scaled(plane_normal, normals[i], 1, plane_normal);
    }
    /* No edge is nearer than the triangle's plane. */
    double determinant = dvec3_dot(normals[0], offsets[2]);
    double plane_distance = fabs(determinant) / dvec3_length(plane_normal);
    if (!(plane_distance > tolerance))
        return false;
    cone->margin = (float)(tolerance / plane_distance + ROUNDING_MARGIN);
    for (int i = 0; i < 3; i++) {
        double scale = copysign(1 / dvec3_length(normals[i]), determinant);
        for (int axis = 0; axis < 3; axis++)
            cone->normals[i][axis] = (float)(scale * normals[i][axis]);
    }
    return true;
}

static bool is_group_outside(const struct occluder_cone *cone, const struct ray_packet *packet)
{
    const float *center = packet->group_center;
    bool is_outside = false;
    for (int edge = 0; edge < 3; edge++) {
        const float *normal = cone->normals[edge];
        is_outside |=
            normal[0] * center[0] + normal[1] * center[1] + normal[2] * center[2] < -packet->group_radius;
    }
    return is_outside;
}

void occluder_cone_cull_packets(const struct occluder_cone *cone, const struct ray_packet *packets,
                                size_t count, uint8_t *masks)
{
    const struct occluder_cone local = *cone; /* `masks` cannot alias it, so it stays in registers */
    for (size_t i = 0; i < count; i++) {
        if (packets[i].group_size > 0 && is_group_outside(&local, &packets[i])) {
            i += packets[i].group_size - 1;
            continue;
        }
        if (!masks[i])
            continue;
        int4 culled_bits = {0};
        for (int lane = 0; lane < PACKET_SIZE; lane += 4) {
            float4 x = *(const float4 *)&packets[i].directions[0][lane],
                   y = *(const float4 *)&packets[i].directions[1][lane],
                   z = *(const float4 *)&packets[i].directions[2][lane];
            int4 bits = (int4){1, 2, 4, 8} << lane;
#pragma GCC unroll 3
            for (int edge = 0; edge < 3; edge++) {
                const float *normal = local.normals[edge];
                bits &= normal[0] * x + normal[1] * y + normal[2] * z > local.margin;
            }
            culled_bits |= bits;
        }
        masks[i] &= (uint8_t) ~(culled_bits[0] | culled_bits[1] | culled_bits[2] | culled_bits[3]);
    }
}
