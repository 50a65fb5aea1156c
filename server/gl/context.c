#include "server/gl/context.h"

#include <epoxy/gl.h>
#include <glib.h>

#include "server/gl/device.h"
#include "server/gl/device_diagnostics.h"
#include "server/gl/window.h"

struct gl_context {
    struct gl_device device;
    struct gl_context_info info;
    struct gl_window *window; /* or NULL */
    bool lost;
};

/* Opens the first working GPU that matches `uuid`, or any working GPU if `uuid` is NULL. `error` receives the
 * last driver failure, if there is one. */
static bool open_first_gpu(const struct gl_device_list *list, const char *uuid, struct gl_device *device,
                           struct error *error)
{
    for (int i = 0; i < list->gpu_count; i++) {
        if (!gl_device_open(list, i, device, error))
            continue;
        if (!device->software && (!uuid || g_ascii_strcasecmp(uuid, device->uuid) == 0))
            return true;
        gl_device_close(device);
    }
    return false;
}

/* Falls back to software only if the host has no GPU. Doing so for a failing GPU would hide a 100x slowdown.
 */
static bool open_default_device(const struct gl_device_list *list, struct gl_device *device,
                                struct error *error)
{
    error->message[0] = '\0';
    if (open_first_gpu(list, NULL, device, error))
        return true;
    if (!gl_device_diagnose_host("/dev", error) || error->message[0])
        return error_set(error, ERROR_DEVICE, "%s. To render without the GPU, use --gpu software",
                         error->message);
    return gl_device_open(list, DEVICE_SOFTWARE, device, error);
}

static bool open_gpu_by_index(const struct gl_device_list *list, int index, struct gl_device *device,
                              struct error *error)
{
    if (!gl_device_open(list, index, device, error))
        return false;
    if (!device->software)
        return true;
    gl_device_close(device);
    return error_set(error, ERROR_DEVICE, "GPU %d has no 3D driver; use --gpu software", index);
}

static bool open_device_by_name(const struct gl_device_list *list, const char *name, struct gl_device *device,
                                struct error *error)
{
    guint64 index;
    if (g_ascii_strcasecmp(name, "software") == 0)
        return gl_device_open(list, DEVICE_SOFTWARE, device, error);
    if (g_ascii_string_to_unsigned(name, 10, 0, G_MAXINT, &index, NULL))
        return open_gpu_by_index(list, (int)index, device, error);

    /* nvidia-smi prefixes UUIDs with "GPU-". */
    const char *uuid = g_ascii_strncasecmp(name, "GPU-", 4) == 0 ? name + 4 : name;
    if (!g_uuid_string_is_valid(uuid))
        return error_set(error, ERROR_PARAMS, "--gpu takes an index, a UUID or \"software\", not \"%s\"",
                         name);
    return open_first_gpu(list, uuid, device, error) ||
           error_set(error, ERROR_DEVICE, "no working GPU has the UUID %s (`shadecast doctor` lists them)",
                     uuid);
}

static bool open_device(const char *gpu, struct gl_device *device, struct error *error)
{
    struct gl_device_list list;
    if (gl_device_enumerate(&list, error))
        return gpu ? open_device_by_name(&list, gpu, device, error)
                   : open_default_device(&list, device, error);
    /* The error recommends Mesa, so add the host diagnosis in case the GPU is NVIDIA's. */
    struct error cause;
    if (!gl_device_diagnose_host("/dev", &cause))
        error_set(error, ERROR_DEVICE, "%s. Also, %s", error->message, cause.message);
    return false;
}

struct gl_context *gl_context_create(const struct gl_context_options *options, struct error *error)
{
    struct gl_context *context = g_new0(struct gl_context, 1);
    if (!open_device(options->gpu, &context->device, error)) {
        g_free(context);
        return NULL;
    }
    g_strlcpy(context->info.renderer, context->device.renderer, sizeof context->info.renderer);
    context->info.software = context->device.software;
    if (!options->window)
        return context;

    gl_device_set_current(&context->device, false);
    context->window = gl_window_create(error);
    if (!context->window) {
        gl_context_destroy(context);
        return NULL;
    }
    gl_device_set_current(&context->device, true);
    return context;
}

void gl_context_destroy(struct gl_context *context)
{
    gl_device_close(&context->device);
    if (context->window)
        gl_window_destroy(context->window);
    g_free(context);
}

const struct gl_context_info *gl_context_get_info(const struct gl_context *context)
{
    return &context->info;
}

bool gl_context_is_lost(struct gl_context *context)
{
    /* The driver reports a reset only while it is in progress, so latch the status. */
    if (glGetGraphicsResetStatus() != GL_NO_ERROR)
        context->lost = true;
    return context->lost;
}

bool gl_context_present(struct gl_context *context, const struct image *image)
{
    if (!context->window)
        return true;
    gl_device_set_current(&context->device, false);
    bool is_open = gl_window_present(context->window, image);
    gl_device_set_current(&context->device, true);
    return is_open;
}
