#include "capture/bpf/wishes.h"

bool wishes_add(struct wishes *wishes, uint64_t address, size_t size)
{
    for (uint64_t page = address - address % COPIED_PAGE; page < address + size;
         page += COPIED_PAGE) {
        size_t place = 0;
        while (place < wishes->count && wishes->pages[place] != page)
            place++;
        if (place == MOST_WISHED_PAGES)
            return false;
        wishes->pages[place] = page;
        wishes->count = MAX(wishes->count, (uint32_t)place + 1);
    }
    return true;
}

static void wish_for_session(const struct server *server, struct process_wishes *wishes)
{
    if (server_kind(server) == SERVER_MYSQL) {
        const struct mysql_layout *layout = &server->layout->mysql;
        wishes->slot = layout->current;
        wishes->size = layout->size;
        wishes->text = layout->current ? layout->query : 0;
    } else if (server_kind(server) == SERVER_POSTGRES) {
        const struct postgres_layout *layout = &server->layout->postgres;
        wishes->text = layout->statement + server->program.bias;
        wishes->has_title = true;
        wishes_add(&wishes->pages, wishes->text, sizeof(uint64_t));
        if (layout->began)
            wishes_add(&wishes->pages, layout->began + server->program.bias, sizeof(uint64_t));
    }
}

void wishes_update(struct wished *wished, const struct bpf_side *side,
                   const struct process *process, const struct capture_settings *settings)
{
    struct process_wishes wishes = {0};
    if (settings->sessions)
        wish_for_session(&process->server, &wishes);
    wished->generation = process->space.generation;
    wished->resolved = process->space.resolved;
    wished->locks = process->contended.addresses;
    for (size_t i = 0; i < wished->locks.count; i++)
        wishes_add(&wishes.pages, wished->locks.of[i], sizeof(int32_t));
    VEC_FOR (code, process->space.code)
        if (code->module && !code->pinned && code->module->fingerprint)
            wishes_add(&wishes.pages, code->module->fingerprint_address + code->bias,
                       code->module->fingerprint_size);
    if (memcmp(&wishes, &wished->wishes, sizeof(wishes)) != 0)
        bpf_side_wish_for_process(side, process->pid, &wishes);
    wished->wishes = wishes;
}
