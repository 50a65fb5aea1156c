/* One interface to Embree 3 and Embree 4, which pass a query's context and filter differently. */
#pragma once

#include <stdbool.h>

#if __has_include(<embree4/rtcore.h>)
#include <embree4/rtcore.h>

#define EMBREE_SCENE_FLAG_QUERY_FILTER RTC_SCENE_FLAG_FILTER_FUNCTION_IN_ARGUMENTS

/* A filter function receives the address of this struct as its `context`. */
struct embree_query {
    struct RTCRayQueryContext context;
    struct RTCIntersectArguments intersect;
    struct RTCOccludedArguments occluded;
};

/* `filter` may be NULL. */
static inline void embree_init_query(struct embree_query *query, RTCFilterFunctionN filter)
{
    rtcInitRayQueryContext(&query->context);
    rtcInitIntersectArguments(&query->intersect);
    rtcInitOccludedArguments(&query->occluded);
    query->intersect.context = query->occluded.context = &query->context;
    query->intersect.filter = query->occluded.filter = filter;
    if (filter)
        query->intersect.flags = query->occluded.flags = RTC_RAY_QUERY_FLAG_INVOKE_ARGUMENT_FILTER;
}

static inline void embree_intersect(struct embree_query *query, RTCScene scene, struct RTCRayHit *ray)
{
    rtcIntersect1(scene, ray, &query->intersect);
}

static inline void embree_test_occlusion(struct embree_query *query, RTCScene scene, struct RTCRay *ray)
{
    rtcOccluded1(scene, ray, &query->occluded);
}

/* The rays share their origin, which makes the coherent traversal about a quarter faster. */
static inline void embree_test_packet_occlusion(struct embree_query *query, RTCScene scene, const int *valid,
                                                struct RTCRay8 *rays)
{
    query->occluded.flags |= RTC_RAY_QUERY_FLAG_COHERENT;
    rtcOccluded8(valid, scene, rays, &query->occluded);
}

#else
#include <embree3/rtcore.h>

#define EMBREE_SCENE_FLAG_QUERY_FILTER RTC_SCENE_FLAG_CONTEXT_FILTER_FUNCTION

struct embree_query {
    struct RTCIntersectContext context;
};

static inline void embree_init_query(struct embree_query *query, RTCFilterFunctionN filter)
{
    rtcInitIntersectContext(&query->context);
    query->context.filter = filter;
}

static inline void embree_intersect(struct embree_query *query, RTCScene scene, struct RTCRayHit *ray)
{
    rtcIntersect1(scene, &query->context, ray);
}

static inline void embree_test_occlusion(struct embree_query *query, RTCScene scene, struct RTCRay *ray)
{
    rtcOccluded1(scene, &query->context, ray);
}

static inline void embree_test_packet_occlusion(struct embree_query *query, RTCScene scene, const int *valid,
                                                struct RTCRay8 *rays)
{
    query->context.flags = RTC_INTERSECT_CONTEXT_FLAG_COHERENT;
    rtcOccluded8(valid, scene, &query->context, rays);
}
#endif
