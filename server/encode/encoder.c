#include "server/encode/encoder.h"

#include <malloc.h>
#include <uv.h>

#include "server/encode/encode_job.h"

#define STRIPE_PIXELS 100000 /* about a quarter of a millisecond as JPEG */
#define STRIPE_ALIGNMENT 16  /* rows in a 4:2:0 JPEG MCU */
/* Waking a thread is an expensive system call, so each thread wakes at most WAKE_FAN_OUT others. Batch jobs
 * are not latency-sensitive, and wake one thread per BATCH_STRIPES_PER_THREAD stripes. */
#define WAKE_FAN_OUT 3
#define BATCH_STRIPES_PER_THREAD 4
#define MAX_HEAP_BLOCK_BYTES (12 << 20) /* fits a 1080p frame in any format */

struct encoder_queue {
    GQueue jobs; /* jobs with unclaimed stripes */
    int pending_stripes;
};

struct encoder {
    uv_mutex_t lock;
    uv_sem_t wakeup;
    struct encoder_queue live, batch;
    int sleeping_count; /* threads blocked on `wakeup` for which it has not been posted */
    int waking_count;   /* threads for which it has been posted, but which have not yet taken the lock */
    bool stopping;
    struct encoder_thread_state caller_state; /* for encoder_encode_inline */
    int thread_count;
    uv_thread_t threads[];
};

static const struct image_codec *const formats[] = {&jpeg_codec, &png_codec, &npy_codec, &npz_codec};

static struct encode_job *create_job(const struct encode_request *request)
{
    const struct image *image = &request->image;
    int row_count = MAX(STRIPE_PIXELS / image->width / STRIPE_ALIGNMENT, 1) * STRIPE_ALIGNMENT;
    if (!formats[request->format]->encode_stripe || pixel_layout_get_jpeg_sampling(image->layout))
        row_count = image->height;
    int count = (image->height + row_count - 1) / row_count;

    struct encode_job *job = g_malloc0(sizeof *job + count * sizeof *job->stripes);
    job->request = *request;
    job->submitted_ns = uv_hrtime();
    job->link.data = job;
    job->stripe_count = count;
    for (int i = 0; i < count; i++)
        job->stripes[i] = (struct encode_stripe){.top = i * row_count,
                                                 .row_count = MIN(row_count, image->height - i * row_count)};
    if (image->layout == PIXELS_FLOAT && formats[request->format]->encode_stripe) {
        job->palette = g_new(struct palette, 1);
        palette_init(job->palette, &request->scale);
    }
    return job;
}

static void finish_job(struct encode_job *job)
{
    struct encode_request *request = &job->request;
    if (request->get_view)
        request->view = request->get_view(request->owner);
    char *view =
        request->view ? json_dumps(request->view, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_SORT_KEYS) : NULL;
    struct shared_buffer *file =
        view || !request->view ? formats[request->format]->join_stripes(job, view) : NULL;
    request->done(request->owner,
                  (struct encode_result){file, (double)(uv_hrtime() - job->submitted_ns) * 1e-6});

    free(view);
    for (int i = 0; i < job->stripe_count; i++)
        g_free(job->stripes[i].bytes);
    g_free(job->palette);
    g_free(job);
}

/* Releases the lock, and wakes a number of threads proportional to the pending stripes. */
static void unlock_and_wake_workers(struct encoder *encoder)
{
    int busy = encoder->thread_count - encoder->sleeping_count - encoder->waking_count;
    int batch_demand = encoder->batch.pending_stripes / BATCH_STRIPES_PER_THREAD - busy;
    const struct encode_job *next = g_queue_peek_head(&encoder->batch.jobs);
    bool has_unstarted_job = next && next->claimed_count == 0; /* a new job must not wait for busy threads */
    int demand = encoder->live.pending_stripes + MAX(batch_demand, has_unstarted_job) - encoder->waking_count;
    int count = MIN(MAX(demand, 0), MIN(encoder->sleeping_count, WAKE_FAN_OUT));
    encoder->sleeping_count -= count;
    encoder->waking_count += count;
    uv_mutex_unlock(&encoder->lock);
    for (int i = 0; i < count; i++)
        uv_sem_post(&encoder->wakeup);
}

/* The caller holds the lock, which is released while blocking. Returns NULL once the pool is stopping and no
 * stripes are pending. */
static struct encode_job *claim_stripe(struct encoder *encoder, int *stripe)
{
    while (!encoder->live.pending_stripes && !encoder->batch.pending_stripes) {
        if (encoder->stopping)
            return NULL;
        encoder->sleeping_count++;
        uv_mutex_unlock(&encoder->lock);
        uv_sem_wait(&encoder->wakeup);
        uv_mutex_lock(&encoder->lock);
        encoder->waking_count--;
    }
    struct encoder_queue *queue = encoder->live.pending_stripes ? &encoder->live : &encoder->batch;
    struct encode_job *job = g_queue_peek_head(&queue->jobs);
    queue->pending_stripes--;
    *stripe = job->claimed_count++;
    if (job->claimed_count == job->stripe_count)
        g_queue_pop_head_link(&queue->jobs);
    return job;
}

static void run_worker(void *argument)
{
    struct encoder *encoder = argument;
    struct encoder_thread_state thread_state = {0};
    struct encode_job *job;
    int stripe;
    uv_mutex_lock(&encoder->lock);
    while ((job = claim_stripe(encoder, &stripe))) {
        unlock_and_wake_workers(encoder);
        const struct image_codec *format = formats[job->request.format];
        if (format->encode_stripe)
            format->encode_stripe(job, &job->stripes[stripe], &thread_state);
        uv_mutex_lock(&encoder->lock);
        if (++job->finished_count == job->stripe_count) {
            uv_mutex_unlock(&encoder->lock);
            finish_job(job);
            uv_mutex_lock(&encoder->lock);
        }
    }
    uv_mutex_unlock(&encoder->lock);
    encoder_thread_state_clear(&thread_state);
}

struct encoder *encoder_create(unsigned threads, struct error *error)
{
    /* By default, malloc unmaps each output buffer when it is freed, which causes page faults for the
     * next. */
    mallopt(M_MMAP_THRESHOLD, MAX_HEAP_BLOCK_BYTES);
    mallopt(M_TRIM_THRESHOLD, MAX_HEAP_BLOCK_BYTES);

    unsigned count = threads ? threads : uv_available_parallelism();
    struct encoder *encoder = g_malloc0(sizeof *encoder + count * sizeof *encoder->threads);
    uv_mutex_init(&encoder->lock);
    uv_sem_init(&encoder->wakeup, 0);
    int status = 0;
    uv_mutex_lock(&encoder->lock);
    while (status == 0 && encoder->thread_count < (int)count) {
        status = uv_thread_create(&encoder->threads[encoder->thread_count], run_worker, encoder);
        encoder->thread_count += status == 0;
    }
    uv_mutex_unlock(&encoder->lock);
    if (status == 0)
        return encoder;
    encoder_destroy(encoder);
    error_set(error, ERROR_SYSTEM, "cannot start %u encoder threads: %s", count, uv_strerror(status));
    return NULL;
}

void encoder_destroy(struct encoder *encoder)
{
    uv_mutex_lock(&encoder->lock);
    encoder->stopping = true;
    for (; encoder->sleeping_count > 0; encoder->sleeping_count--, encoder->waking_count++)
        uv_sem_post(&encoder->wakeup);
    uv_mutex_unlock(&encoder->lock);
    for (int i = 0; i < encoder->thread_count; i++)
        uv_thread_join(&encoder->threads[i]);
    encoder_thread_state_clear(&encoder->caller_state);
    uv_sem_destroy(&encoder->wakeup);
    uv_mutex_destroy(&encoder->lock);
    g_free(encoder);
}

void encoder_submit(struct encoder *encoder, const struct encode_request *request)
{
    struct encode_job *job = create_job(request);
    struct encoder_queue *queue = request->live ? &encoder->live : &encoder->batch;
    uv_mutex_lock(&encoder->lock);
    g_queue_push_tail_link(&queue->jobs, &job->link);
    queue->pending_stripes += job->stripe_count;
    unlock_and_wake_workers(encoder);
}

void encoder_encode_inline(struct encoder *encoder, const struct encode_request *request)
{
    g_assert(pixel_layout_get_jpeg_sampling(request->image.layout));
    struct encode_job *job = create_job(request);
    jpeg_codec.encode_stripe(job, job->stripes, &encoder->caller_state);
    finish_job(job);
}

struct encoder_waiter {
    uv_sem_t done;
    struct shared_buffer *file;
};

static void on_encoded(void *owner, struct encode_result result)
{
    struct encoder_waiter *waiter = owner;
    waiter->file = result.file;
    uv_sem_post(&waiter->done);
}

struct shared_buffer *encoder_run(struct encoder *encoder, const struct encode_request *request)
{
    struct encoder_waiter waiter;
    uv_sem_init(&waiter.done, 0);
    struct encode_request blocking_request = *request;
    blocking_request.done = on_encoded;
    blocking_request.owner = &waiter;
    encoder_submit(encoder, &blocking_request);
    uv_sem_wait(&waiter.done);
    uv_sem_destroy(&waiter.done);
    return waiter.file;
}
