#include "tests/support/unit.h"

#include "server/client/websocket_frame.h"

static void record_message(void *user, enum websocket_opcode opcode, GBytes *data)
{
    g_autoptr(GBytes) bytes = data;
    size_t size;
    const char *text = g_bytes_get_data(bytes, &size);
    g_string_append_printf(user, "%d:%zu:%.*s ", opcode, size, (int)MIN(size, 5), size ? text : "");
}

static void append_long_frame(GString *stream, const char *header, size_t header_size, size_t size)
{
    g_autofree char *payload = g_strnfill(size, 'x');
    g_string_append(g_string_append_len(stream, header, (gssize)header_size), payload);
}

/* The examples of RFC 6455, section 5.7, with a ping between the fragments and an empty message. */
static void test_parser_accepts_any_chunking(G_GNUC_UNUSED void **state)
{
    static const char start[] = "\x01\x03Hel\x89\x05Hello\x80\x02lo\x81\x00";
    g_autoptr(GString) stream = g_string_new_len(start, sizeof start - 1);
    append_long_frame(stream, "\x82\x7e\x01\x00", 4, 256);
    append_long_frame(stream, "\x82\x7f\0\0\0\0\0\x01\0\0", 10, 65536);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int max_chunk_size = 1; max_chunk_size < 100; max_chunk_size++) {
        g_autoptr(GString) actual = g_string_new(NULL);
        struct websocket_parser parser = {.on_frame = record_message, .user = actual};
        struct error error;
        for (size_t offset = 0, size; offset < stream->len; offset += size) {
            size = g_rand_int_range(random, 1, max_chunk_size + 1);
            size = MIN(size, stream->len - offset);
            assert_true(websocket_parser_feed(&parser, (uint8_t *)stream->str + offset, size, &error));
        }
        assert_string_equal(actual->str, "9:5:Hello 1:5:Hello 1:0: 2:256:xxxxx 2:65536:xxxxx ");
        websocket_parser_clear(&parser);
    }
}

static void test_parser_rejects_invalid_frames(G_GNUC_UNUSED void **state)
{
    static const uint8_t cases[][10] = {
        {0xc1, 1},            /* a reserved bit */
        {0x81, 0x81},         /* masked */
        {0x83, 1},            /* an unknown opcode */
        {0x80, 1},            /* continues nothing */
        {0x01, 0, 0x81, 1},   /* starts inside another */
        {0x09, 1},            /* a fragmented ping */
        {0x89, 126, 1, 0},    /* a long ping */
        {0x82, 127, 0, 0, 1}, /* a terabyte */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct websocket_parser parser = {0}; /* a delivery would crash */
        struct error error;
        assert_false(websocket_parser_feed(&parser, cases[i], sizeof cases[i], &error));
        websocket_parser_clear(&parser);
    }
}

static void test_encoder_uses_minimal_length_and_mask(G_GNUC_UNUSED void **state)
{
    static const struct {
        size_t size, header_size;
        uint8_t header[10];
    } cases[] = {
        {125, 2, {0x81, 0xfd}},
        {126, 4, {0x81, 0xfe, 0, 126}},
        {65535, 4, {0x81, 0xfe, 0xff, 0xff}},
        {65536, 10, {0x81, 0xff, 0, 0, 0, 0, 0, 1, 0, 0}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strnfill(cases[i].size, 'x');
        g_autoptr(GByteArray) stream = g_byte_array_new();
        websocket_append_frame(stream, OPCODE_TEXT, text, cases[i].size);
        assert_int_equal(stream->len, cases[i].header_size + 4 + cases[i].size);
        assert_memory_equal(stream->data, cases[i].header, cases[i].header_size);
        const uint8_t *key = stream->data + cases[i].header_size;
        for (size_t offset = 0; offset < cases[i].size; offset++)
            assert_int_equal(key[4 + offset] ^ key[offset % 4], 'x');
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_parser_accepts_any_chunking),
        cmocka_unit_test(test_parser_rejects_invalid_frames),
        cmocka_unit_test(test_encoder_uses_minimal_length_and_mask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
