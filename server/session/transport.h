/* What a session needs from its connection. */
#pragma once

#include "common/protocol/jsonrpc.h"

enum access_level {
    ACCESS_VIEW, /* may view and capture, but not call a method with `changes_server` */
    ACCESS_FULL,
};

/* A part of an incoming message, in order. */
struct message_fragment {
    const uint8_t *data;
    size_t size;
    size_t remaining_size; /* a lower bound of the bytes that follow in this message */
    bool is_binary, is_final;
};

/* The callbacks run on the event loop, and must not call a session or service function. */
struct session_transport {
    void *user;
    /* Takes ownership of `message` and queues it in order. Other sessions may share its payload. */
    void (*send)(void *user, struct jsonrpc_message *message);
    /* Returns the size of the messages that are not yet completely written. Backpressure delays frames and
     * captures but not small responses, so the transport must disconnect a client above LIMIT_UNREAD_BYTES.
     */
    size_t (*get_unsent_bytes)(void *user);
    /* Stops or resumes reading. NULL if there is only one message. */
    void (*set_paused)(void *user, bool paused);
    /* Closes the connection in a later loop iteration, discarding what is unsent. */
    void (*disconnect)(void *user);
};
