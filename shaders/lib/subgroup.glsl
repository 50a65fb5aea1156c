#ifndef SUBGROUP_GLSL
#define SUBGROUP_GLSL
// ATOMIC_MAX_UNIFORM is atomicMax for a `memory` that is the same in all active threads, whose atomics would
// serialize. Where the driver has subgroup arithmetic, a reduction replaces them by one.

#ifdef GL_KHR_shader_subgroup_arithmetic
#define ATOMIC_MAX_UNIFORM(memory, value)                                                                    \
    do {                                                                                                     \
        uint subgroup_max = subgroupMax(value);                                                              \
        if (subgroupElect())                                                                                 \
            atomicMax(memory, subgroup_max);                                                                 \
    } while (false)
#else
#define ATOMIC_MAX_UNIFORM(memory, value) atomicMax(memory, value)
#endif

#endif
