#ifndef SORT_KEY_GLSL
#define SORT_KEY_GLSL
// An order-preserving map from float to uint, for min/max reductions with atomicMax. Key 0 means empty.

uint encode_sort_key(float value)
{
    uint bits = floatBitsToUint(value);
    return bits ^ (uint(int(bits) >> 31) | 0x80000000u);
}

float decode_sort_key(uint key) { return uintBitsToFloat(key ^ (uint(int(~key) >> 31) | 0x80000000u)); }

#endif
