#include "tests/support/model_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_model_reader("model.glb", data, size);
}
