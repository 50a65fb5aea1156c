#include "server/gl/device_diagnostics.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

static bool check_node_access(const char *node, struct error *error)
{
    int descriptor = open(node, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return error_set(
            error, ERROR_DEVICE,
            "no access to %s (%s): add this user to the node's group (usually render or video), and "
            "allow the device in the container or service",
            node, g_strerror(errno));
    close(descriptor);
    return true;
}

static bool diagnose_nvidia_driver(const char *node, struct error *error)
{
    if (!check_node_access(node, error))
        return false;
    if (!dlopen("libEGL_nvidia.so.0", RTLD_LAZY))
        return error_set(
            error, ERROR_DEVICE,
            "this host has an NVIDIA GPU but not its graphics driver (libEGL_nvidia.so.0): in a container "
            "set NVIDIA_DRIVER_CAPABILITIES=graphics,utility; on a host install libegl-nvidia0 (Debian) or "
            "libnvidia-gl-VERSION (Ubuntu)");
    return error_set(
        error, ERROR_DEVICE,
        "NVIDIA's driver is installed but offers no GPU: check that nvidia-smi works, that MIG is off, and "
        "that the vendor file /usr/share/glvnd/egl_vendor.d/10_nvidia.json holds "
        "{\"file_format_version\":\"1.0.0\",\"ICD\":{\"library_path\":\"libEGL_nvidia.so.0\"}}");
}

bool gl_device_diagnose_host(const char *device_directory, struct error *error)
{
    g_autofree char *nvidia = g_build_filename(device_directory, "nvidiactl", NULL);
    if (g_file_test(nvidia, G_FILE_TEST_EXISTS))
        return diagnose_nvidia_driver(nvidia, error);

    g_autofree char *dri_directory = g_build_filename(device_directory, "dri", NULL);
    g_autoptr(GDir) nodes = g_dir_open(dri_directory, 0, NULL);
    for (const char *name; nodes && (name = g_dir_read_name(nodes));) {
        g_autofree char *node = g_build_filename(dri_directory, name, NULL);
        if (g_str_has_prefix(name, "renderD") && !check_node_access(node, error))
            return false;
    }
    return true;
}
