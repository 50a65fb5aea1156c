#include "server/commands/timelapse/timelapse.h"

#include <math.h>

#include "server/commands/shared/progress_bar.h"
#include "server/commands/timelapse/keyframes.h"

enum { MAX_BUFFERED_PIXELS = 128 << 20 };

/* One frame on its way from the server, through a worker thread, to the writer. */
struct frame_task {
    struct client *client;
    enum frame_codec codec;
    char *caption;
    uv_work_t work;
    GBytes *jpeg;
    struct video_frame frame; /* its data stays NULL on failure */
    struct error error;
    bool is_done;
};

static char *format_caption(json_t *sun)
{
    const char *time = json_string_value(json_object_get(sun, "time"));
    g_autoptr(GDateTime) local_time = time ? g_date_time_new_from_iso8601(time, NULL) : NULL;
    if (local_time)
        return g_date_time_format(local_time, "%Y-%m-%d  %H:%M  UTC%:z");
    return g_strdup_printf("Sun: azimuth %.0f°, elevation %.0f°",
                           fmod(json_number_value(json_object_get(sun, "azimuth")) + 720, 360),
                           json_number_value(json_object_get(sun, "elevation")));
}

static void transcode_frame(uv_work_t *work)
{
    struct frame_task *task = work->data;
    frame_transcode(task->jpeg, task->caption, task->codec, &task->frame, &task->error);
}

static void on_transcoded(uv_work_t *work, G_GNUC_UNUSED int status)
{
    struct frame_task *task = work->data;
    task->is_done = true;
}

static void on_captured(void *user, const struct client_reply *reply)
{
    struct frame_task *task = user;
    if (reply->error) {
        task->error = *reply->error;
        task->is_done = true;
        return;
    }
    task->jpeg = reply->payload ? g_bytes_ref(reply->payload) : g_bytes_new(NULL, 0);
    uv_queue_work(client_get_loop(task->client), &task->work, transcode_frame, on_transcoded);
}

/* Video in 4:2:0 needs even dimensions. */
static void round_size_up_to_even(json_t *view)
{
    json_t *image = json_copy(json_object_get(view, "image"));
    static const char *const names[] = {"width", "height"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        json_int_t size = (json_int_t)json_number_value(json_object_get(image, names[i]));
        json_object_set_new(image, names[i], json_integer(size + size % 2));
    }
    json_object_set_new(view, "image", image);
}

static struct frame_task *start_task(struct client *client, const struct timelapse_plan *plan, size_t index,
                                     enum frame_codec codec)
{
    json_t *view =
        keyframes_interpolate_view(plan->keyframes, (double)index / (double)MAX(plan->frame_count - 1, 1));
    if (codec == FRAME_CODEC_YUV420)
        round_size_up_to_even(view);
    json_t *sun = json_object_get(view, "sun");
    if (plan->times)
        json_object_update_new(
            sun, json_pack("{sO sn sn}", "time", json_array_get(plan->times, index), "azimuth", "elevation"));
    struct frame_task *task = g_new(struct frame_task, 1);
    *task = (struct frame_task){.client = client,
                                .codec = codec,
                                .caption = plan->has_caption ? format_caption(sun) : NULL,
                                .work.data = task};
    client_send(client, "capture", json_pack("{so ss}", "view", view, "format", "jpeg"), on_captured, task);
    return task;
}

static void free_task(struct frame_task *task)
{
    g_bytes_unref(task->jpeg);
    g_bytes_unref(task->frame.data);
    g_free(task->caption);
    g_free(task);
}

bool timelapse_render(struct client *client, const struct timelapse_plan *plan, struct video_writer *writer,
                      struct error *error)
{
    GQueue tasks = G_QUEUE_INIT;
    struct progress_bar bar = {0};
    size_t started_count = 0, written_count = 0;
    /* The first frame goes alone, so that an error in the view is reported at once. */
    size_t max_task_count = 1;
    bool succeeded = true;
    progress_bar_show(&bar, 0, 0, plan->frame_count);
    /* After a failure no task is started, and those in flight are awaited, because their callbacks use them.
     */
    do {
        while (succeeded && started_count < plan->frame_count && tasks.length < max_task_count)
            g_queue_push_tail(
                &tasks, start_task(client, plan, started_count++, video_writer_get_frame_codec(writer)));
        struct frame_task *task = g_queue_pop_head(&tasks);
        /* Receives replies even while frames are ready, so that the server and the workers stay ahead. */
        uv_run(client_get_loop(client), UV_RUN_NOWAIT);
        while (!task->is_done)
            client_run_once(client, &(struct error){0});
        if (succeeded && !task->frame.data)
            succeeded =
                error_set(error, task->error.code, "frame %zu: %s", written_count, task->error.message);
        succeeded = succeeded && video_writer_append_frame(writer, &task->frame, error);
        size_t pixel_count = MAX((size_t)task->frame.width * task->frame.height, 1);
        max_task_count = MIN(client_get_capacity(client), MAX(MAX_BUFFERED_PIXELS / pixel_count, 2));
        free_task(task);
        written_count++;
        progress_bar_show(&bar, written_count, written_count, plan->frame_count);
    } while (tasks.length || (succeeded && started_count < plan->frame_count));
    progress_bar_hide(&bar);
    return succeeded;
}
