#include "server/api/io_task.h"

static void free_task(struct io_task *task)
{
    json_decref(task->view);
    json_decref(task->document);
    shared_buffer_unref(task->result);
    g_free(task);
}

static void on_call_ended(void *state)
{
    struct io_task *task = state;
    if (task->call->uncancelable)
        task->call = NULL;
    else
        free_task(task);
}

struct io_task *io_task_create(struct rpc_call *call, json_t *(*work)(struct io_task *task))
{
    struct service *service = call->session->service;
    struct io_task *task = g_new(struct io_task, 1);
    *task = (struct io_task){
        .work = work,
        .data_directory = service->options.data_directory,
        .service = service,
        .call = call,
    };
    call->state = task;
    call->free_state = on_call_ended;
    return task;
}

static void run_task(struct worker_task *worker_task, G_GNUC_UNUSED size_t chunk_index)
{
    struct io_task *task = worker_task->owner;
    if (task->serialized_work) {
        task->result = task->serialized_work(task);
        task->succeeded = true;
        return;
    }
    json_auto_t *result = task->work(task);
    task->succeeded = result;
    task->result = result ? jsonrpc_serialize_result(result) : NULL;
}

static void on_task_done(struct worker_task *worker_task)
{
    struct io_task *task = worker_task->owner;
    struct service *service = task->service;
    if (task->succeeded && task->on_success)
        task->on_success(task);
    if (task->call && task->succeeded)
        call_send_serialized_result(task->call, g_steal_pointer(&task->result));
    else if (task->call)
        call_send_error(task->call, &task->error);
    free_task(task);
    service->io_task_count--;
}

static void start_task(struct rpc_call *call)
{
    struct io_task *task = call->state;
    call->uncancelable = true;
    task->service->io_task_count++;
    task->worker_task = (struct worker_task){
        .owner = task,
        .client_id = call->session->account_id,
        .chunk_count = 1,
        .run_chunk = run_task,
        .on_done = on_task_done,
    };
    worker_pool_submit_task(task->service->workers, &task->worker_task);
}

void io_task_enqueue(struct rpc_call *call)
{
    call_enqueue(call, CALL_CLASS_IO, start_task);
}
