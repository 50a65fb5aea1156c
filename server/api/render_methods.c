/* The method capture, which renders outside a stream. */
#include "common/view/view_schema.h"
#include "server/api/analysis_call.h"
#include "server/api/handlers.h"
#include "server/api/job_call.h"

struct capture_params {
    json_t *view, *outputs;
    enum image_format format;
};

struct capture_call_state {
    enum image_format format;
    unsigned outputs; /* a set of OUTPUT_BIT */
};

static json_t *create_outputs_schema(void)
{
    return json_pack("{ss si sb so}", "type", "array", "minItems", 1, "uniqueItems", true, "items",
                     field_create_schema(&(struct field_descriptor){
                         .type = FIELD_CHOICE, .choices = view_output_names, .required = true}));
}

static const struct field_descriptor capture_params[] = {
    {VIEW_PARAM(struct capture_params), .help = "A patch over the defaults"},
    {DESCRIBE_FIELD(struct capture_params, format, FIELD_CHOICE), .choices = image_format_names,
     .help = "The image's format; npy is for one output that is numbers, and npz for several"},
    {DESCRIBE_FIELD(struct capture_params, outputs, FIELD_JSON), .create_schema = create_outputs_schema,
     .help = "For npz: the arrays to return from one render, instead of the view's output"},
    {0},
};

static void on_capture_done(struct gpu_job *job)
{
    struct rpc_call *call = call_complete_job(job);
    if (!call)
        return;
    call->session->service->counters.captures++;
    call_send_text_result(call, job->description, shared_buffer_ref(job->payload));
}

static void start_capture(struct rpc_call *call)
{
    const struct capture_call_state *state = call->state;
    struct gpu_job *job = call_create_job(call, &call->view, state->format);
    if (!job)
        return;
    if (state->format == IMAGE_NPZ && state->outputs & ARRAY_OUTPUTS)
        job_request_arrays(job, state->outputs);
    job_request_description(job, &call->view,
                            render_queue_get_renderer_name(call->session->service->render_queue));
    call_submit_job(call, job, on_capture_done);
}

static void prepare_capture(struct rpc_call *call)
{
    call_prepare_directions(call, start_capture);
}

static void enqueue_capture(struct rpc_call *call)
{
    call_enqueue(call, CALL_CLASS_IMAGE, prepare_capture);
}

/* Returns a new reference to `view`, with the first of `outputs` as its output, so that it is validated for
 * that. */
static json_t *override_view_output(json_t *view, unsigned outputs)
{
    if (!outputs || (view && !json_is_object(view)))
        return json_incref(view);
    json_t *patch = view ? json_copy(view) : json_object();
    json_object_set_new(patch, "output", json_string(view_output_names[render_get_array_output(outputs)]));
    return patch;
}

static void handle_capture(struct rpc_call *call, void *params)
{
    const struct capture_params *capture = params;
    struct capture_call_state state = {.format = capture->format};
    struct error error;
    if (capture->outputs &&
        !encode_parse_outputs(capture->format, capture->outputs, &state.outputs, &error)) {
        call_send_error(call, &error);
        return;
    }
    json_auto_t *patch = override_view_output(capture->view, state.outputs);
    if (!call_read_view(call, NULL, patch))
        return;
    if (!encode_check_format(capture->format, call->view.output, &error)) {
        call_send_error(call, &error);
        return;
    }
    state.outputs |= OUTPUT_BIT(call->view.output);
    call->reply_bytes =
        encode_estimate_size(state.format, state.outputs, call->view.image.width, call->view.image.height);
    call_set_state(call, &state, sizeof state);
    call_load_scene(call, enqueue_capture);
}

const struct rpc_method render_methods[] = {
    {"capture", "Renders any view, the same bytes every time", METHOD_PARAMS(capture_params),
     .result = "`view`, `resolved`, `stats`, `legend` for numbers, and the image as payload",
     .drain = DRAIN_FINISH, .handler = handle_capture},
    {0},
};
