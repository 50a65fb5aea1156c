/* The rasterizer, the slice size and the driver workarounds that each kind of device gets. */
#include "tests/support/unit.h"

#include <glib.h>

#include "server/render/core/device_profile.h"

#define NVIDIA(name)                                                                                         \
    {                                                                                                        \
        "NVIDIA Corporation", name "/PCIe/SSE2", "4.5.0 NVIDIA 580.95.05", false, true                       \
    }
#define INTEL(mesa)                                                                                          \
    {                                                                                                        \
        "Intel", "Mesa Intel(R) Xe Graphics (TGL GT2)", "4.6 (Core Profile) Mesa " mesa, false, false        \
    }

static void test_profile_follows_device_and_driver(void **state)
{
    (void)state;
    static const struct {
        struct device_identity device;
        bool is_accelerator, needs_exact_draw_counts;
    } cases[] = {
        {NVIDIA("NVIDIA H200"), true, false},
        {NVIDIA("NVIDIA H100 80GB HBM3"), true, false},
        {NVIDIA("NVIDIA GH200 480GB"), true, false},
        {NVIDIA("NVIDIA A100-SXM4-40GB"), true, false},
        {NVIDIA("NVIDIA RTX A1000 Laptop GPU"), false, false},
        {NVIDIA("NVIDIA GeForce MX150"), false, false},
        {{"AMD", "AMD Radeon Graphics (radeonsi, renoir)", "4.6 (Core Profile) Mesa 22.3.6", false, true},
         false,
         false},
        {{"Mesa/X.org", "llvmpipe (LLVM 15.0.6, 256 bits)", "4.5 (Core Profile) Mesa 22.3.6", true, false},
         false,
         false},
        {INTEL("22.3.6"), false, true},
        {INTEL("24.0.9-0ubuntu0.1"), false, true},
        {INTEL("24.1.0"), false, false},
        {INTEL("25.0.7-2"), false, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct device_profile profile = device_select_profile(cases[i].device, RASTER_AUTO);
        assert_int_equal(profile.raster, cases[i].is_accelerator ? RASTER_COMPUTE : RASTER_FIXED);
        assert_int_equal(profile.max_batch_slices > 1, cases[i].is_accelerator);
        assert_int_equal(profile.max_band_pixels == MAX_BAND_PIXELS, cases[i].is_accelerator);
        assert_int_equal(profile.needs_exact_draw_counts, cases[i].needs_exact_draw_counts);
        assert_int_equal(device_select_profile(cases[i].device, RASTER_COMPUTE).raster, RASTER_COMPUTE);
        assert_int_equal(device_select_profile(cases[i].device, RASTER_FIXED).max_batch_slices, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_profile_follows_device_and_driver)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
