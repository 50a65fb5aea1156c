/* Client-side WebSocket framing (RFC 6455, section 5). The client of libwebsockets parses payloads one byte
 * at a time, which is too slow for an image stream. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "common/base/error.h"

enum websocket_opcode {
    OPCODE_CONTINUE,
    OPCODE_TEXT,
    OPCODE_BINARY,
    OPCODE_CLOSE = 8,
    OPCODE_PING,
    OPCODE_PONG
};

/* Zero-initialize, then set `on_frame`, which takes ownership of each complete message or control frame. */
struct websocket_parser {
    void (*on_frame)(void *user, enum websocket_opcode opcode, GBytes *data);
    void *user;
    uint8_t header[10];
    size_t header_size;
    uint64_t remaining_bytes; /* in the current frame's payload */
    enum websocket_opcode message_opcode;
    GByteArray *message, *control;
};

/* Accepts chunks of any size. After a failure, only websocket_parser_clear() is valid. */
bool websocket_parser_feed(struct websocket_parser *parser, const uint8_t *data, size_t size,
                           struct error *error);
void websocket_parser_clear(struct websocket_parser *parser);

/* Appends one unfragmented, masked frame to `stream`. */
void websocket_append_frame(GByteArray *stream, enum websocket_opcode opcode, const void *data, size_t size);
