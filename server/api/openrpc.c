#include "server/api/openrpc.h"

#include "common/base/version.h"

/* The view schema is large, so it is included once and referenced with $ref. */
static json_t *build_param_schema(const struct field_descriptor *param)
{
    if (param->create_schema == view_create_schema)
        return json_pack("{ss}", "$ref", "#/components/schemas/view");
    return field_create_schema(param);
}

static json_t *serialize_params(const struct rpc_method *method)
{
    json_t *params = json_array();
    for (const struct field_descriptor *param = method->params; param && param->name; param++)
        json_array_append_new(params,
                              json_pack("{ss ss* sb so}", "name", param->name, "description", param->help,
                                        "required", param->required, "schema", build_param_schema(param)));
    return params;
}

static json_t *serialize_method(const struct rpc_method *method)
{
    json_t *result = json_pack("{ss ss* s{ss}}", "name", "result", "description", method->result, "schema",
                               "type", method->returns_array ? "array" : "object");
    return json_pack("{ss ss ss so so sb}", "name", method->name, "summary", method->summary,
                     "paramStructure", "by-name", "params", serialize_params(method), "result", result,
                     "x-changes-server", method->changes_server);
}

json_t *openrpc_build_document(const struct rpc_method *const *method_tables)
{
    json_t *methods = json_array();
    for (const struct rpc_method *const *table = method_tables; *table; table++)
        for (const struct rpc_method *method = *table; method->name; method++)
            json_array_append_new(methods, serialize_method(method));
    return json_pack("{ss s{ss ss} so s{s{so}}}", "openrpc", "1.3.2", "info", "title", "shadecast", "version",
                     shadecast_version, "methods", methods, "components", "schemas", "view",
                     view_create_schema());
}
