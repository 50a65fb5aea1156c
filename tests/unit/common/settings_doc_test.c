/* docs/settings.md ends with a reference made from the table. SHADECAST_UPDATE_DOCS=1 rewrites it. */
#include "tests/support/unit.h"

#include <glib.h>

#include "common/view/view_schema.h"

#define PAGE "docs/settings.md"
#define MARKER "<!-- What follows is generated from common/view/view_schema.c by settings_doc_test. -->\n"

static void append_row(GString *page, const char *group, const struct field_descriptor *row)
{
    json_t *schema = field_create_schema(row), *default_value = json_object_get(schema, "default");
    char *default_text = json_dumps(default_value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    g_autofree char *constraint = row->type == FIELD_TIME   ? g_strdup("an RFC 3339 time")
                                  : row->type == FIELD_TEXT ? g_strdup("a name")
                                                            : field_describe_constraint(row);
    g_string_append_printf(page, "| `%s%s%s` | `%s` | %s", group, *group ? "." : "", row->name, default_text,
                           constraint);
    if (row->unit)
        g_string_append_printf(page, " (%s)", row->unit);
    g_string_append_printf(page, " | %s |\n", row->help);
    assert_non_null(row->title);
    free(default_text);
    json_decref(schema);
}

static void start_table(GString *page, const char *title, const char *help)
{
    g_string_append_printf(
        page, "\n## %s\n\n%s\n\n| Field | Default | Accepts | Meaning |\n|---|---|---|---|\n", title, help);
}

static void append_reference(GString *page)
{
    start_table(page, "The document", "These stand beside the groups below.");
    for (const struct field_descriptor *row = view_fields; row->name; row++)
        if (row->type != FIELD_GROUP && row->type != FIELD_JSON)
            append_row(page, "", row);
    for (const struct field_descriptor *group = view_fields; group->name; group++) {
        bool is_layers = group->type == FIELD_JSON;
        if (group->type != FIELD_GROUP && !is_layers)
            continue;
        start_table(page, group->title, group->help);
        for (const struct field_descriptor *row = is_layers ? layer_fields : group->members; row->name; row++)
            if (!row->derived_from)
                append_row(page, is_layers ? "layers.NAME" : group->name, row);
    }
    g_string_replace(page, "1000000000", "10⁹", 0);
}

static void test_settings_page_matches_schema(void **state)
{
    (void)state;
    g_autofree char *stored = NULL;
    assert_true(g_file_get_contents(PAGE, &stored, NULL, NULL));
    const char *marker = strstr(stored, MARKER);
    assert_non_null(marker);
    g_autoptr(GString) page = g_string_new_len(stored, marker - stored + (gssize)strlen(MARKER));
    append_reference(page);
    if (g_getenv("SHADECAST_UPDATE_DOCS"))
        assert_true(g_file_set_contents(PAGE, page->str, -1, NULL));
    else if (strcmp(page->str, stored) != 0)
        fail_msg(PAGE " is stale; run this test with SHADECAST_UPDATE_DOCS=1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_settings_page_matches_schema)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
