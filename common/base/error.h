/* An error code with a user-facing message. Fallible functions return false or NULL and set a struct
 * error. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* The values are the JSON-RPC codes that clients see. */
enum error_code {
    ERROR_PARSE = -32700,
    ERROR_REQUEST = -32600,
    ERROR_METHOD = -32601,
    ERROR_PARAMS = -32602,
    ERROR_INTERNAL = -32603,
    ERROR_NOT_FOUND = -32001,
    ERROR_MODEL = -32002, /* a model that cannot be read */
    ERROR_LIMIT = -32003, /* a documented limit is exceeded; not retryable */
    ERROR_BUSY = -32004,  /* retry later */
    ERROR_FORBIDDEN = -32005,
    ERROR_EXISTS = -32006,
    ERROR_CANCELLED = -32007,
    ERROR_DEVICE = -32008,   /* no usable GL, or no GPU memory */
    ERROR_SYSTEM = -32009,   /* files, sockets, processes */
    ERROR_NO_SPACE = -32010, /* the disk or the upload quota is full */
};

struct error {
    enum error_code code;
    char message[512]; /* always valid UTF-8 */
};

static inline bool error_is_equal(const struct error *a, const struct error *b)
{
    return a->code == b->code && strcmp(a->message, b->message) == 0;
}

/* The code for a failed file operation: ERROR_NO_SPACE or ERROR_SYSTEM. */
enum error_code error_get_code_for_errno(int error_number);

/* Sets `error` and returns false, for `return error_set(...)`. The arguments may include error->message. */
__attribute__((format(printf, 3, 4))) bool error_set(struct error *error, enum error_code code,
                                                     const char *format, ...);
