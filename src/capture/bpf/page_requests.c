#include "capture/bpf/page_requests.h"

bool page_request_add(struct page_request *request, uint64_t address, size_t size)
{
    for (uint64_t page = address - address % COPIED_PAGE; page < address + size;
         page += COPIED_PAGE) {
        size_t place = 0;
        while (place < request->count && request->pages[place] != page)
            place++;
        if (place == MOST_REQUESTED_PAGES)
            return false;
        request->pages[place] = page;
        request->count = MAX(request->count, (uint32_t)place + 1);
    }
    return true;
}

static void request_session(const struct server *server, struct process_request *request)
{
    const struct session_location *location = &server->location;
    request->slot = location->slot;
    request->size = location->size;
    request->text = location->text;
    request->has_title = server->type && server->type->title_prefix;
    if (location->text && !location->slot)
        page_request_add(&request->pages, location->text, sizeof(uint64_t));
    for (size_t i = 0; i < MOST_SESSION_VARIABLES; i++)
        if (location->variables[i])
            page_request_add(&request->pages, location->variables[i], sizeof(uint64_t));
}

void page_requests_update(struct sent_request *sent, const struct bpf_module *bpf,
                          const struct process *process, const struct capture_settings *settings)
{
    struct process_request request = {0};
    if (settings->sessions)
        request_session(&process->server, &request);
    sent->generation = process->space.generation;
    sent->resolved = process->space.resolved;
    sent->locks = process->contended.addresses;
    for (size_t i = 0; i < sent->locks.count; i++)
        page_request_add(&request.pages, sent->locks.of[i], sizeof(int32_t));
    VEC_FOR (code, process->space.code)
        if (code->module && !code->pinned && code->module->fingerprint)
            page_request_add(&request.pages, code->module->fingerprint_address + code->bias,
                             code->module->fingerprint_size);
    if (memcmp(&request, &sent->request, sizeof(request)) != 0)
        bpf_module_request_for_process(bpf, process->pid, &request);
    sent->request = request;
}
