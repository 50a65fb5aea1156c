/* The analysis methods. Each function runs on its request's thread, and returns a new result, or NULL with
 * task.error set. */
#pragma once

#include "server/analysis/task.h"

struct analysis_request {
    struct analysis_task task;
    struct view view;                    /* valid for task.scene */
    json_t *params;                      /* valid for the method's descriptors */
    struct shared_buffer *payload;       /* the call's binary input, or NULL */
    struct shared_buffer *reply_payload; /* an optional output */
};

extern const struct field_descriptor sensors_params[], sun_area_params[], ground_params[];

json_t *analysis_evaluate_sensors(struct analysis_request *request);
json_t *analysis_measure_sun_area(struct analysis_request *request);
json_t *analysis_sample_ground(struct analysis_request *request);

/* An upper bound of the bytes that analysis_evaluate_sensors needs. */
size_t analysis_estimate_sensor_memory(json_t *params, const struct shared_buffer *payload);

/* Computes the directions that `view` and its comparison need, and attaches them. */
bool analysis_attach_directions(struct analysis_task *task, struct view *view);
/* Whether the view lacks directions that are too expensive to compute on the event loop. */
bool analysis_needs_directions(const struct view *view, const struct scene_metadata *metadata);

/* Initializes the descriptor of a JSON member. */
// NOLINTNEXTLINE(bugprone-sizeof-expression): the size of the pointer is intended
#define DESCRIBE_JSON(structure, member) DESCRIBE_FIELD(structure, member, FIELD_JSON)
