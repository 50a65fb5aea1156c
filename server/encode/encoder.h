/* A thread pool that encodes images. Each image is split into stripes that depend only on its size, so
 * stripes and images are encoded in parallel and the output is independent of the thread count. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"
#include "common/base/image.h"
#include "common/base/shared_buffer.h"
#include "common/view/color_scale.h"
#include "common/view/render_params.h"

enum image_format { IMAGE_JPEG, IMAGE_PNG, IMAGE_NPY, IMAGE_NPZ };
extern const char *const image_format_names[]; /* ends with NULL, to be usable as a field's `choices` */
extern const char *const image_format_types[]; /* their media types */

struct encode_result {
    struct shared_buffer *file; /* owned by the callback; NULL if out of memory */
    double encode_ms;           /* measured from submission */
};

struct encode_request {
    struct image image; /* must stay valid until `done` */
    /* For NPZ: indexed by output, with a NULL plane where absent. Must stay valid until `done`. */
    const struct image *arrays;
    enum image_format format;
    int quality;              /* JPEG only */
    struct color_scale scale; /* for PIXELS_FLOAT as JPEG or PNG */
    bool legend;              /* the view's image.legend; applies to sun hours and differences */
    json_t *view;             /* JPEG or PNG metadata, or NULL; must not change until `done` */
    bool live;                /* has priority over batch requests */
    /* Optional. Returns the value of `view`, on a pool thread, to spare the submitter that work. */
    json_t *(*get_view)(void *owner);
    /* Optional. Modifies the object indices of an NPY or NPZ file, on a pool thread. */
    void (*map_object_indices)(void *owner, uint32_t *indices, size_t count);
    /* Called once, on a pool thread. Requests may complete in any order. */
    void (*done)(void *owner, struct encode_result result);
    void *owner;
};

/* Fails with ERROR_PARAMS if `format` cannot hold `output`. */
bool encode_check_format(enum image_format format, enum render_output output, struct error *error);
/* Parses a JSON array of output names into a set of OUTPUT_BIT. Fails unless one render gives all of them,
 * and `format` is NPZ. */
bool encode_parse_outputs(enum image_format format, json_t *names, unsigned *outputs, struct error *error);
/* Returns the typical size in bytes of a file with `outputs`, a set of OUTPUT_BIT. */
size_t encode_estimate_size(enum image_format format, unsigned outputs, int width, int height);
/* Returns the layout to request from the renderer. JPEG uses 4:4:4 at quality 95 and above, and also
 * accepts PIXELS_RGBX, which the CPU compresses. */
enum pixel_layout encode_get_pixel_layout(enum image_format format, int quality);

/* If `threads` is 0, starts one thread per available core. Returns NULL on failure. */
struct encoder *encoder_create(unsigned threads, struct error *error);
/* Blocks until all submitted requests are complete. */
void encoder_destroy(struct encoder *encoder);
/* Thread-safe and non-blocking. The queue is unbounded, so the caller must limit submissions. */
void encoder_submit(struct encoder *encoder, const struct encode_request *request);
/* Like encoder_submit for an image with a JPEG layout, but does all the work, and calls the callbacks, before
 * it returns. Only one thread may call this. */
void encoder_encode_inline(struct encoder *encoder, const struct encode_request *request);
/* Submits and blocks, ignoring `request->done`. Returns NULL if out of memory. */
struct shared_buffer *encoder_run(struct encoder *encoder, const struct encode_request *request);
