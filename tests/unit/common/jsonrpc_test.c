#include "tests/support/unit.h"

#include <glib.h>

#include "common/base/limits.h"
#include "common/protocol/jsonrpc.h"

static void test_request_rejects_every_truncation(G_GNUC_UNUSED void **state)
{
    const char text[] = "{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"view.set\",\"params\":{\"tag\":\"é\"}}";
    for (size_t size = 0; size <= strlen(text); size++) {
        g_autofree char *exact = g_memdup2(text, size);
        struct error error;
        json_auto_t *root = jsonrpc_parse_json(exact, size, &error);
        assert_int_equal(root != NULL, size == strlen(text));
    }
}

static void test_error_response_has_request_id(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *text, *expected_id;
        enum error_code code;
    } cases[] = {
        {"{\"jsonrpc\":\"2.0\",\"id\":1,\"id\":2}", "\"id\":null", ERROR_PARSE},
        {"[]", "\"id\":null", ERROR_REQUEST},
        {"{\"jsonrpc\":\"2.0\"}", "\"id\":null", ERROR_REQUEST},
        {"{\"jsonrpc\":\"2.0\",\"id\":[],\"method\":\"m\"}", "\"id\":null", ERROR_REQUEST},
        {"{\"id\":3,\"method\":\"m\"}", "\"id\":3", ERROR_REQUEST},
        {"{\"jsonrpc\":\"2.0\",\"id\":\"a\",\"method\":\"m\",\"parms\":{}}", "\"id\":\"a\"", ERROR_REQUEST},
        {"{\"jsonrpc\":\"2.0\",\"method\":\"m\",\"params\":[1]}", "\"method\":\"error\"", ERROR_PARAMS},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct jsonrpc_request request;
        struct error error, parsed_error;
        json_t *root = jsonrpc_parse_json(cases[i].text, strlen(cases[i].text), &error);
        assert_false(jsonrpc_read_request(&request, root, root ? &error : &parsed_error));
        struct jsonrpc_message *response = jsonrpc_create_error(request.id, &error);
        assert_non_null(strstr(response->json, cases[i].expected_id));
        json_auto_t *parsed = json_loads(response->json, 0, NULL);
        assert_true(jsonrpc_read_error(parsed, &parsed_error));
        assert_int_equal(parsed_error.code, cases[i].code);
        jsonrpc_free_message(response);
        jsonrpc_clear_request(&request);
    }
}

static void test_parser_enforces_depth_limit(G_GNUC_UNUSED void **state)
{
    for (size_t depth = LIMIT_JSON_DEPTH; depth <= LIMIT_JSON_DEPTH + 1; depth++) {
        g_autofree char *text = g_strnfill(2 * depth, ']');
        memset(text, '[', depth);
        struct error error;
        json_auto_t *value = jsonrpc_parse_json(text, 2 * depth, &error);
        assert_int_equal(value != NULL, depth == LIMIT_JSON_DEPTH);
    }
}

static void test_binary_message_validates_length_prefix(G_GNUC_UNUSED void **state)
{
    const uint8_t message[] = {2, 0, 0, 0, '{', '}', 0xff},
                  oversized_prefix[] = {0xff, 0xff, 0xff, 0xff, '{'};
    const char *json;
    size_t json_size;
    struct error error;
    for (size_t size = 0; size <= sizeof message; size++)
        assert_int_equal(jsonrpc_split_binary(message, size, &json, &json_size, &error), size >= 6);
    assert_int_equal(json_size, 2);
    assert_memory_equal(json, "{}", 2);
    assert_false(jsonrpc_split_binary(oversized_prefix, sizeof oversized_prefix, &json, &json_size, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_request_rejects_every_truncation),
        cmocka_unit_test(test_error_response_has_request_id),
        cmocka_unit_test(test_parser_enforces_depth_limit),
        cmocka_unit_test(test_binary_message_validates_length_prefix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
