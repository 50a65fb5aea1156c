// Prepended to every shader.
#if ATOMIC_64
#extension GL_ARB_gpu_shader_int64 : require
#extension GL_NV_shader_atomic_int64 : require
#endif
#ifdef GL_KHR_shader_subgroup_arithmetic
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#endif

// Without this, NVIDIA's compiler leaves some short loops rolled and spills the arrays that they index.
#pragma optionNV(unroll all)
