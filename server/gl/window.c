#include "server/gl/window.h"

#include <epoxy/gl.h>

#include <GLFW/glfw3.h>
#include <glib.h>

struct gl_window {
    GLFWwindow *handle;
    GLuint texture, framebuffer;
    int width, height; /* of the texture; 0 before the first frame */
    bool needs_redraw;
};

static void on_window_refresh(GLFWwindow *handle)
{
    struct gl_window *window = glfwGetWindowUserPointer(handle);
    window->needs_redraw = true;
}

struct gl_window *gl_window_create(struct error *error)
{
    GLFWwindow *handle = NULL;
    if (glfwInit()) {
        glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
        handle = glfwCreateWindow(1280, 720, "shadecast", NULL, NULL);
    }
    if (!handle) {
        const char *cause = NULL;
        glfwGetError(&cause);
        error_set(error, ERROR_DEVICE, "--window needs a desktop: %s", cause ? cause : "GLFW failed");
        glfwTerminate();
        return NULL;
    }
    struct gl_window *window = g_new(struct gl_window, 1);
    *window = (struct gl_window){.handle = handle, .needs_redraw = true};
    glfwSetWindowUserPointer(handle, window);
    glfwSetWindowRefreshCallback(handle, on_window_refresh);

    glfwMakeContextCurrent(handle);
    glfwSwapInterval(0); /* the render thread must not block on vsync */
    glGenTextures(1, &window->texture);
    glBindTexture(GL_TEXTURE_2D, window->texture);
    glGenFramebuffers(1, &window->framebuffer);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, window->framebuffer);
    glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, window->texture, 0);
    glfwMakeContextCurrent(NULL);
    return window;
}

void gl_window_destroy(struct gl_window *window)
{
    glfwTerminate();
    g_free(window);
}

static void upload_image(struct gl_window *window, const struct image *image)
{
    glPixelStorei(GL_UNPACK_ROW_LENGTH, (GLint)(image->strides[0] / 4));
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGB8, image->width, image->height, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                 image->planes[0]);
    window->width = image->width;
    window->height = image->height;
}

/* Centers the image, scales it to fit, and flips it, because its first row is the top one. */
static void blit_texture(const struct gl_window *window)
{
    glClear(GL_COLOR_BUFFER_BIT);
    if (window->width > 0) {
        int width, height;
        glfwGetFramebufferSize(window->handle, &width, &height);
        double scale = MIN((double)width / window->width, (double)height / window->height);
        int left = (int)((width - scale * window->width) / 2);
        int bottom = (int)((height - scale * window->height) / 2);
        glBlitFramebuffer(0, 0, window->width, window->height, left, height - bottom, width - left, bottom,
                          GL_COLOR_BUFFER_BIT, GL_LINEAR);
    }
    glfwSwapBuffers(window->handle);
}

bool gl_window_present(struct gl_window *window, const struct image *image)
{
    glfwPollEvents();
    bool has_new_image = image && image->layout == PIXELS_RGBX;
    if (has_new_image || window->needs_redraw) {
        glfwMakeContextCurrent(window->handle);
        if (has_new_image)
            upload_image(window, image);
        blit_texture(window);
        glfwMakeContextCurrent(NULL);
        window->needs_redraw = false;
    }
    return !glfwWindowShouldClose(window->handle);
}
