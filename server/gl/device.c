#include "server/gl/device.h"

#include <dlfcn.h>
#include <epoxy/egl.h>
#include <epoxy/gl.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CONTAINER_VENDORS "/usr/local/nvidia/share/glvnd/egl_vendor.d"

/* Some container hosts mount NVIDIA's driver outside the EGL loader's search path. This runs before main,
 * because setenv is unsafe once threads exist. */
__attribute__((constructor)) static void add_container_vendor_directories(void)
{
    if (g_file_test(CONTAINER_VENDORS, G_FILE_TEST_IS_DIR))
        setenv("__EGL_VENDOR_LIBRARY_DIRS",
               CONTAINER_VENDORS ":/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d", false);
}

/* libepoxy aborts on a missing library, so probe with dlopen first. */
static bool has_egl_loader(void)
{
    return dlopen("libEGL.so.1", RTLD_LAZY) &&
           (dlopen("libOpenGL.so.0", RTLD_LAZY) || dlopen("libGL.so.1", RTLD_LAZY));
}

static const char *get_drm_file(EGLDeviceEXT device)
{
    if (!epoxy_extension_in_string(eglQueryDeviceStringEXT(device, EGL_EXTENSIONS), "EGL_EXT_device_drm"))
        return NULL;
    return eglQueryDeviceStringEXT(device, EGL_DRM_DEVICE_FILE_EXT);
}

/* Mesa enumerates NVIDIA devices a second time, although it has no driver for them. */
static bool is_listed(const struct gl_device_list *list, EGLDeviceEXT device)
{
    const char *file = get_drm_file(device);
    for (int i = 0; file && i < list->gpu_count; i++)
        if (g_strcmp0(file, get_drm_file(list->gpus[i])) == 0)
            return true;
    return false;
}

bool gl_device_enumerate(struct gl_device_list *list, struct error *error)
{
    *list = (struct gl_device_list){0};
    if (!has_egl_loader())
        return error_set(error, ERROR_DEVICE,
                         "no EGL loader (libEGL.so.1 and libOpenGL.so.0): install libegl1 and libopengl0");

    EGLDeviceEXT devices[DEVICE_MAX_GPUS];
    EGLint count = 0;
    if (!epoxy_has_egl_extension(EGL_NO_DISPLAY, "EGL_EXT_platform_device") ||
        !eglQueryDevicesEXT(DEVICE_MAX_GPUS, devices, &count) || count == 0)
        return error_set(error, ERROR_DEVICE,
                         "no EGL driver: install your GPU's, or libegl-mesa0 and libgl1-mesa-dri for Mesa's");

    for (int i = 0; i < count; i++) {
        const char *extensions = eglQueryDeviceStringEXT(devices[i], EGL_EXTENSIONS);
        if (epoxy_extension_in_string(extensions, "EGL_MESA_device_software"))
            list->software = devices[i];
        else if (!is_listed(list, devices[i]))
            list->gpus[list->gpu_count++] = devices[i];
    }
    return true;
}

static EGLContext create_context(EGLDisplay display, EGLint reset_strategy)
{
    const EGLint attributes[] = {EGL_CONTEXT_MAJOR_VERSION,
                                 4,
                                 EGL_CONTEXT_MINOR_VERSION,
                                 5,
                                 EGL_CONTEXT_OPENGL_PROFILE_MASK,
                                 EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT,
                                 EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY,
                                 reset_strategy,
                                 EGL_NONE};
    const EGLint config_attributes[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
                                        EGL_OPENGL_BIT, EGL_NONE};
    EGLConfig config = NULL;
    EGLint count = 0;
    if (!eglBindAPI(EGL_OPENGL_API) || !eglChooseConfig(display, config_attributes, &config, 1, &count) ||
        count == 0)
        return EGL_NO_CONTEXT;
    return eglCreateContext(display, config, EGL_NO_CONTEXT, attributes);
}

static void read_uuid(char text[static 37])
{
    GLubyte bytes[GL_UUID_SIZE_EXT] = {0};
    glGetUnsignedBytei_vEXT(GL_DEVICE_UUID_EXT, 0, bytes);
    for (int i = 0; i < GL_UUID_SIZE_EXT; i++)
        text += g_snprintf(text, 4, i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x", bytes[i]);
}

static void query_device_info(struct gl_device *device)
{
    g_strlcpy(device->renderer, (const char *)glGetString(GL_RENDERER), sizeof device->renderer);
    g_strlcpy(device->version, (const char *)glGetString(GL_VERSION), sizeof device->version);
    device->software = strstr(device->renderer, "llvmpipe") != NULL;
    if (epoxy_has_gl_extension("GL_EXT_memory_object"))
        read_uuid(device->uuid);
}

static bool open_handle(EGLDeviceEXT handle, struct gl_device *device, struct error *error)
{
    device->display = eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, handle, NULL);
    if (!eglInitialize(device->display, NULL, NULL))
        return error_set(
            error, ERROR_DEVICE,
            "eglInitialize failed (EGL error 0x%x): install the complete driver (Mesa's is libgl1-mesa-dri)",
            eglGetError());
    device->context = create_context(device->display, EGL_LOSE_CONTEXT_ON_RESET);
    if (!device->context)
        device->context = create_context(device->display, EGL_NO_RESET_NOTIFICATION);
    if (!device->context || !gl_device_set_current(device, true)) {
        error_set(error, ERROR_DEVICE,
                  "cannot create an OpenGL 4.5 context (EGL error 0x%x): update the driver", eglGetError());
        gl_device_close(device);
        return false;
    }
    query_device_info(device);
    return true;
}

bool gl_device_open(const struct gl_device_list *list, int index, struct gl_device *device,
                    struct error *error)
{
    *device = (struct gl_device){0};
    if (index == DEVICE_SOFTWARE) {
        if (!list->software)
            return error_set(error, ERROR_DEVICE,
                             "no software renderer: install libegl-mesa0 and libgl1-mesa-dri");
        return open_handle(list->software, device, error) ||
               error_set(error, ERROR_DEVICE, "the software renderer is unusable: %s", error->message);
    }
    if (index >= list->gpu_count)
        return error_set(error, ERROR_DEVICE, "there is no GPU %d (%d found; `shadecast doctor` lists them)",
                         index, list->gpu_count);
    return open_handle(list->gpus[index], device, error) ||
           error_set(error, ERROR_DEVICE, "GPU %d is unusable: %s", index, error->message);
}

void gl_device_close(struct gl_device *device)
{
    gl_device_set_current(device, false);
    if (device->context)
        eglDestroyContext(device->display, device->context);
    /* eglTerminate releases GPU memory. The software driver stays loaded, because unloading it leaks. */
    if (!device->software)
        eglTerminate(device->display);
    eglReleaseThread();
}

bool gl_device_set_current(const struct gl_device *device, bool current)
{
    return eglBindAPI(EGL_OPENGL_API) &&
           eglMakeCurrent(device->display, EGL_NO_SURFACE, EGL_NO_SURFACE, current ? device->context : NULL);
}
