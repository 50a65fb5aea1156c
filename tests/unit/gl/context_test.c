#include "tests/support/unit.h"

#include <epoxy/gl.h>
#include <glib.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "server/gl/context.h"
#include "server/gl/device_diagnostics.h"

static void test_software_context_is_current_and_reports_resets(void **state)
{
    (void)state;
    struct error error;
    struct gl_context *context = gl_context_create(&(struct gl_context_options){.gpu = "software"}, &error);
    assert_non_null(context);
    assert_true(gl_context_get_info(context)->software);
    assert_string_equal(gl_context_get_info(context)->renderer, glGetString(GL_RENDERER));
    assert_true(epoxy_gl_version() >= 45);
    GLint strategy = 0;
    glGetIntegerv(GL_RESET_NOTIFICATION_STRATEGY, &strategy);
    assert_int_equal(strategy, GL_LOSE_CONTEXT_ON_RESET);
    assert_false(gl_context_is_lost(context));
    assert_true(gl_context_present(context, NULL));
    gl_context_destroy(context);
}

static void test_unknown_device_fails_without_fallback(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"63", "no GPU 63"},
        {"GPU-12345678-1234-1234-1234-123456789abc", "UUID 12345678-1234-1234-1234-123456789abc"},
        {"-1", "takes an index"},
        {"", "takes an index"},
        {"nvidia", "takes an index"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct error error;
        assert_null(gl_context_create(&(struct gl_context_options){.gpu = cases[i][0]}, &error));
        assert_non_null(strstr(error.message, cases[i][1]));
    }
}

static void test_host_diagnosis_reports_unusable_device_nodes(void **state)
{
    (void)state;
    struct error error;
    g_autofree char *device_directory = g_dir_make_tmp(NULL, NULL);
    g_autofree char *dri = g_build_filename(device_directory, "dri", NULL);
    g_autofree char *render = g_build_filename(dri, "renderD128", NULL);
    g_autofree char *nvidia = g_build_filename(device_directory, "nvidiactl", NULL);
    assert_true(gl_device_diagnose_host(device_directory, &error));

    /* Opening a directory for writing fails even for root. */
    assert_int_equal(g_mkdir_with_parents(render, 0700), 0);
    assert_false(gl_device_diagnose_host(device_directory, &error));
    assert_non_null(strstr(error.message, "no access to"));
    assert_non_null(strstr(error.message, render));

    assert_true(g_file_set_contents(nvidia, "", 0, NULL));
    assert_false(gl_device_diagnose_host(device_directory, &error));
    assert_non_null(strstr(error.message, "libEGL_nvidia.so.0"));

    assert_int_equal(g_remove(nvidia) | g_remove(render) | g_remove(dri) | g_remove(device_directory), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_software_context_is_current_and_reports_resets),
        cmocka_unit_test(test_unknown_device_fails_without_fallback),
        cmocka_unit_test(test_host_diagnosis_reports_unusable_device_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
