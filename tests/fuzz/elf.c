/* An ELF file: its headers, symbols, unwind tables, instructions and lines. */
#include "fuzz.h"

#include "elf/dynamic.h"
#include "symbol/lines.h"
#include "unwind/frame_pointer.h"

static void visit(struct rules *rules, struct space *space, struct lines *lines, uint64_t pc,
                  bool exact)
{
    struct code *code = space->code.items;
    struct flow_place place = {space, code, pc, exact};
    uint64_t fp;
    module_symbol(code->module, pc, rules_find(rules, &place)->function_start);
    recover_fp(rules, space, &(struct stack_copy){0}, &place, 1 << 20, &fp);
    rules_may_reach(rules, &place, code->start);
    AUTO_FREE line_frames frames = {0};
    lines_find(lines, pc, &frames);
    INSIST(frames.count > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct debug_options options;
    message_set_quiet();
    struct image *image = size ? image_from_bytes(data, size) : NULL;
    if (!image)
        return 0;
    struct mapping mapping = {.start = 0x200, .end = 0x2000, .executable = true};
    struct file_origin origin = {AT_FDCWD, geteuid(), getegid()};
    struct code code = {.start = mapping.start,
                        .end = mapping.end,
                        .mapping = &mapping,
                        .resolved = 1,
                        .module = module_create("/nonexistent/module", image, &options, &origin)};
    struct space space = {.code = {&code, 1, 1}};
    uint64_t bias;
    image_bias(image, &mapping, &bias);
    dynamic_needs(image, image);

    struct rules rules;
    rules_init(&rules);
    struct lines *lines = lines_create(code.module);
    for (uint64_t i = 0; i < 12; i++)
        visit(&rules, &space, lines,
              code.start + (image->entry - code.start + i * 13) % (code.end - code.start), i % 2);
    lines_destroy(lines);
    rules_deinit(&rules);
    module_destroy(code.module);
    return 0;
}
