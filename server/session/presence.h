/* The list of connected WebSocket sessions, for team.list and team.changed. */
#pragma once

#include "server/session/state.h"

/* Assigns the default display name and schedules a broadcast. */
void presence_add_member(struct session *session);
/* Sends team.changed to subscribers after BROADCAST_DELAY_MS or more, coalescing the changes within that
 * time. */
void presence_schedule_broadcast(struct service *service);
/* Returns the result of team.list as a new reference. */
json_t *presence_list_members(const struct session *session);
