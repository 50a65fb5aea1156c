/* Issues command lists to GL. Most dispatches of a pass are too small to fill a large GPU, which then idles
 * at each barrier. So the queue interleaves independent lists: it issues each one's commands up to its next
 * barrier, and then one barrier for all. */
#pragma once

#include <stdatomic.h>

#include "server/gl/command_list.h"
#include "server/gl/gpu_timer.h"
#include "server/gl/resources.h"

#define MAX_COMMAND_LISTS 16
#define MAX_LIST_UNIFORM_BYTES 65536
/* NVIDIA's glNamedBufferSubData can overtake queued dispatches that read the buffer. So data that is written
 * for each submission has this many copies, and a copy is rewritten only when its submission has completed.
 */
#define SUBMISSION_SLOT_COUNT 3

struct command_queue {
    struct gl_buffer uniform_buffers[SUBMISSION_SLOT_COUNT]; /* MAX_LIST_UNIFORM_BYTES for each list */
    int slot; /* of the next submission; the queue's owner sets it */
    struct gpu_timer *timer;
    const atomic_bool *cancel_flag;
    bool is_abandoned; /* commands of the current submission have been skipped */

    /* A copy of the GL state, to skip redundant calls. */
    const struct gl_program *program;
    struct resource_binding bound[BINDING_KIND_COUNT][MAX_BINDING_INDICES];
};

bool command_queue_init(struct command_queue *queue, struct error *error);
void command_queue_destroy(struct command_queue *queue);

/* Starts a submission, whose time marks go to `timer`. No GL object that it uses may be deleted until the
 * last call below. `cancel_flag` may be NULL; once it is set, the remaining dispatches are skipped. */
void command_queue_begin(struct command_queue *queue, struct gpu_timer *timer,
                         const atomic_bool *cancel_flag);
/* Returns true, and sets `is_abandoned`, if the cancel flag is set. */
bool command_queue_poll_cancel_flag(struct command_queue *queue);
/* Issues the commands that have been added to the lists since the last call. A list's dependency precedes it
 * in `lists`. */
void command_queue_issue_lists(struct command_queue *queue, struct command_list *const *lists,
                               int list_count);
/* Issues the commands of `list`, which is the submission's only one, and then applies its current program and
 * bindings for the caller's draw calls. */
void command_queue_prepare_draw(struct command_queue *queue, struct command_list *list);
