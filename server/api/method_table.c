#include "server/api/method_table.h"

#include "server/api/handlers.h"

const struct rpc_method *const api_method_tables[] = {
    server_methods,   scene_methods, object_methods, view_methods,       render_methods,
    analysis_methods, study_methods, team_methods,   saved_view_methods, NULL,
};
