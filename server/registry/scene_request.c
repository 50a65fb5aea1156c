#include "server/registry/scene_request.h"

struct scene_request *scene_request_create(GQueue *queue, void (*on_cancel)(void *owner), void *owner)
{
    struct scene_request *request = g_new(struct scene_request, 1);
    *request =
        (struct scene_request){.link.data = request, .queue = queue, .on_cancel = on_cancel, .owner = owner};
    g_queue_push_tail_link(queue, &request->link);
    return request;
}

void scene_request_free(struct scene_request *request)
{
    g_queue_unlink(request->queue, &request->link);
    g_free(request);
}

void scene_request_cancel(struct scene_request *request)
{
    void (*on_cancel)(void *owner) = request->on_cancel;
    void *owner = request->owner;
    scene_request_free(request);
    on_cancel(owner);
}
