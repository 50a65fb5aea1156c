/* Macros that let C and GLSL share a struct definition. Members are ordered so that std430 adds no
 * padding. */
#ifndef GPU_GLSL_TYPES_H
#define GPU_GLSL_TYPES_H

#ifdef __STDC__
#include <cglm/types.h>
#include <stdint.h>
typedef uint32_t uint;
#define GPU_ASSERT_SIZE(name, bytes) _Static_assert(sizeof(struct name) == (bytes), #name " must match GLSL");
#define GPU_STRUCT struct
#else
#define GPU_ASSERT_SIZE(name, bytes)
#define GPU_STRUCT
#endif

#endif
