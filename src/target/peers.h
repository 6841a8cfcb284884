/* Which processes are at the other end of a pipe, a socket, a file's lock or a wait for a child. */
#pragma once

#include "target/procfs.h"
#include "util/intern.h"

/* Who has which pipe or socket open, on the whole host. All zeros at first. */
struct descriptor_index {
    struct intern users; /* from what a descriptor reads as, to a list of struct descriptor */
    int64_t time, cost;
};
void descriptor_index_deinit(struct descriptor_index *index);

/* Appends the processes that can read from it, or else write to it. It reads all of /proc, but
 * seldom. */
void descriptor_find_users(struct descriptor_index *index, const char *link, bool reads,
                           pid_list *users);

/* Calls `visit` for each descriptor of a process, with what it reads as. */
typedef void descriptor_visitor(void *arg, pid_t pid, int fd, const char *link);
void descriptors_visit(pid_t pid, descriptor_visitor *visit, void *arg);

/* Appends those whose lock keeps out a thread of `pid` that waits on that descriptor. */
void descriptor_find_lock_holders(pid_t pid, int fd, bool is_flock, pid_list *holders);

/* Replaces `children` with those of any of the process's threads. */
void process_list_children(pid_t pid, pid_list *children);
/* Whether the process can write to that pipe. */
bool process_writes_to(pid_t pid, const char *link);

/* The id that a thread has in its own namespace, or 0. */
pid_t inner_id_of(pid_t tid);
/* Whether one of the process's threads has that id there. If that cannot be told, it is true. */
bool process_has_thread(pid_t pid, pid_t inner_id);
