/* Fuzzes the rewriting that runs before Assimp. Each input is tried as both formats. */
#include "server/import/readers/assimp_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const enum model_format FORMATS[] = {FORMAT_FBX, FORMAT_COLLADA};
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    for (size_t i = 0; size > 0 && i < G_N_ELEMENTS(FORMATS); i++) {
        struct assimp_input input;
        assimp_input_prepare(FORMATS[i], bytes, &input, &(struct error){0});
        assimp_input_clear(&input);
    }
    return 0;
}
