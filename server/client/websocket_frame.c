#include "server/client/websocket_frame.h"

#include <inttypes.h>

#include "common/base/limits.h"

enum { FIN_BIT = 0x80, RESERVED_BITS = 0x70, OPCODE_BITS = 0x0f, CONTROL_BIT = 0x08 };
enum { MASK_BIT = 0x80, LENGTH_16 = 126, LENGTH_64 = 127 };

/* Twice the largest image, at four bytes per pixel. */
#define MAX_MESSAGE_BYTES (UINT64_C(8) * LIMIT_IMAGE_SIDE * LIMIT_IMAGE_SIDE)

static size_t get_header_size(const struct websocket_parser *parser)
{
    uint8_t length = parser->header_size < 2 ? 0 : parser->header[1];
    return length == LENGTH_64 ? 10 : length == LENGTH_16 ? 4 : 2;
}

static bool begin_frame(struct websocket_parser *parser, struct error *error)
{
    const uint8_t *header = parser->header;
    enum websocket_opcode opcode = header[0] & OPCODE_BITS;
    parser->remaining_bytes = parser->header_size == 2 ? header[1] : 0;
    for (size_t i = 2; i < parser->header_size; i++)
        parser->remaining_bytes = parser->remaining_bytes << 8 | header[i];

    /* No extension is negotiated, and a server must not mask its frames. */
    bool valid = !(header[0] & RESERVED_BITS) && !(header[1] & MASK_BIT);
    if (opcode & CONTROL_BIT) {
        /* A control frame is unfragmented and has at most 125 bytes. */
        valid =
            valid && opcode <= OPCODE_PONG && (header[0] & FIN_BIT) && parser->remaining_bytes < LENGTH_16;
    } else {
        /* A continuation frame is required inside a fragmented message, and invalid outside one. */
        bool in_sequence = (opcode == OPCODE_CONTINUE) == (parser->message != NULL);
        uint64_t buffered_bytes = parser->message ? parser->message->len : 0;
        valid = valid && opcode <= OPCODE_BINARY && in_sequence &&
                parser->remaining_bytes <= MAX_MESSAGE_BYTES - buffered_bytes;
    }
    if (!valid)
        return error_set(error, ERROR_PARSE,
                         "invalid WebSocket frame: header %02x %02x, payload length %" PRIu64, header[0],
                         header[1], parser->remaining_bytes);

    if (opcode & CONTROL_BIT) {
        parser->control = g_byte_array_new();
    } else if (opcode != OPCODE_CONTINUE) {
        parser->message_opcode = opcode;
        parser->message = g_byte_array_sized_new(MIN(parser->remaining_bytes, MIB));
    }
    return true;
}

static void end_frame(struct websocket_parser *parser)
{
    parser->header_size = 0;
    if (parser->control)
        parser->on_frame(parser->user, parser->header[0] & OPCODE_BITS,
                         g_byte_array_free_to_bytes(g_steal_pointer(&parser->control)));
    else if (parser->header[0] & FIN_BIT)
        parser->on_frame(parser->user, parser->message_opcode,
                         g_byte_array_free_to_bytes(g_steal_pointer(&parser->message)));
}

bool websocket_parser_feed(struct websocket_parser *parser, const uint8_t *data, size_t size,
                           struct error *error)
{
    for (const uint8_t *end = data + size; data < end;) {
        if (parser->header_size < get_header_size(parser)) {
            parser->header[parser->header_size++] = *data++;
            if (parser->header_size < get_header_size(parser))
                continue;
            if (!begin_frame(parser, error))
                return false;
        }
        size_t chunk_size = MIN(parser->remaining_bytes, (uint64_t)(end - data));
        g_byte_array_append(parser->control ? parser->control : parser->message, data, chunk_size);
        data += chunk_size;
        parser->remaining_bytes -= chunk_size;
        if (parser->remaining_bytes == 0)
            end_frame(parser);
    }
    return true;
}

void websocket_parser_clear(struct websocket_parser *parser)
{
    g_clear_pointer(&parser->message, g_byte_array_unref);
    g_clear_pointer(&parser->control, g_byte_array_unref);
}

void websocket_append_frame(GByteArray *stream, enum websocket_opcode opcode, const void *data, size_t size)
{
    size_t length_bytes = size < LENGTH_16 ? 0 : size <= UINT16_MAX ? 2 : 8;
    uint8_t header[] = {FIN_BIT | opcode, MASK_BIT | (length_bytes == 8 ? LENGTH_64
                                                      : length_bytes    ? LENGTH_16
                                                                        : size)};
    uint64_t length = GUINT64_TO_BE(size);
    uint32_t masking_key = g_random_int();
    g_byte_array_append(stream, header, sizeof header);
    g_byte_array_append(stream, (uint8_t *)&length + sizeof length - length_bytes, length_bytes);
    g_byte_array_append(stream, (uint8_t *)&masking_key, sizeof masking_key);
    g_byte_array_append(stream, data, size);
    uint8_t *masked = stream->data + stream->len - size;
    for (size_t i = 0; i < size; i++)
        masked[i] ^= ((uint8_t *)&masking_key)[i % sizeof masking_key];
}
