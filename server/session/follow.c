#include "server/session/follow.h"

#include "server/session/presence.h"
#include "server/session/session_view.h"

static bool is_following(const struct session *session, const struct session *leader)
{
    while (session->leader && session->leader != leader)
        session = session->leader;
    return session->leader;
}

static void copy_leader_view(struct session *follower, const struct session *leader)
{
    struct view shallow_copy = leader->view;
    shallow_copy.image = follower->view.image;
    session_view_set(follower, &shallow_copy, leader->scene, follower->tag);
}

void follow_propagate_view(struct session *session)
{
    if (session->follower_count == 0)
        return;
    for (GList *link = session->service->sessions.head; link; link = link->next)
        if (is_following(link->data, session))
            copy_leader_view(link->data, session);
}

static struct session *find_member(const struct service *service, int64_t id)
{
    for (GList *link = service->sessions.head; link; link = link->next)
        if (((struct session *)link->data)->id == id)
            return link->data;
    return NULL;
}

bool follow_attach_leader(struct session *session, int64_t leader_id, struct error *error)
{
    struct session *leader = find_member(session->service, leader_id);
    if (!leader)
        return error_set(error, ERROR_NOT_FOUND, "id %" G_GINT64_FORMAT " matches no connected session",
                         leader_id);
    if (leader == session || is_following(leader, session))
        return error_set(error, ERROR_PARAMS,
                         "id %" G_GINT64_FORMAT " is this session or one of its followers", leader_id);
    follow_detach_leader(session);
    session->leader = leader;
    leader->follower_count++;
    copy_leader_view(session, leader);
    follow_propagate_view(session);
    presence_schedule_broadcast(session->service);
    return true;
}

void follow_detach_leader(struct session *session)
{
    if (!session->leader)
        return;
    session->leader->follower_count--;
    session->leader = NULL;
    presence_schedule_broadcast(session->service);
}

void follow_detach_followers(struct session *session)
{
    for (GList *link = session->service->sessions.head; link && session->follower_count > 0;
         link = link->next) {
        struct session *member = link->data;
        if (member->leader == session)
            follow_detach_leader(member);
    }
}
