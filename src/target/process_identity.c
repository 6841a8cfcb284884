#include "target/process_identity.h"

#include "target/task.h"

static uint64_t birth_of(pid_t id)
{
    struct task_stat stat;
    return pid_read_stat(id, &stat) == 0 ? stat.start_ticks + 1 : 0;
}

void identities_take(identity_list *identities, const pid_list *pids)
{
    identities->count = 0;
    VEC_FOR (id, *pids)
        VEC_PUSH(*identities, (struct process_identity){(uint64_t)*id, birth_of(*id)});
}

void identities_drop_ended(const identity_list *identities, pid_list *pids)
{
    size_t kept = 0;
    VEC_FOR (id, *pids) {
        bool same = false;
        VEC_FOR (known, *identities)
            same =
                same || (known->id == (uint64_t)*id && known->born && known->born == birth_of(*id));
        if (same)
            pids->items[kept++] = *id;
    }
    pids->count = kept;
}
