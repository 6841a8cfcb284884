#include "runtimes/go/go.h"

extern const struct known_program go_activity;

/* The running goroutine is in x28, or in r14. */
#ifdef __aarch64__
enum { GOROUTINE_REGISTER = 28 };
#else
enum { GOROUTINE_REGISTER = 1 };
#endif

static bool recognize(const struct image *image)
{
    return image_section(image, ".go.buildinfo") || image_section(image, ".gopclntab");
}

/* The compiler joins its two calling conventions by wrappers, which have the callee's name. */
static bool is_wrapper(const char *caller, const char *callee)
{
    return strcmp(caller, callee) == 0 || ends_with(caller, GO_STACK_ABI) ||
           ends_with(callee, GO_STACK_ABI);
}

const struct runtime go_runtime = {
    .recognize = recognize,
    .build_id_note = {"Go", 4},
    .add_symbols = go_add_symbols,
    .variant_suffix = GO_STACK_ABI,
    .learn_rule = go_learn_rule,
    /* That table leaves out FP, and to open it would inflate all of the program's DWARF. */
    .ignores_debug_frame = true,
    .switches_stacks = true,
    .copy_linked = go_copy_linked,
    .follow_link = go_follow_link,
    .task_register = GOROUTINE_REGISTER,
    .is_wrapper = is_wrapper,
    .activity = &go_activity,
    .has_own_locks = true,
    .inspector = &go_inspector,
    .summary_note = "Go's parked goroutines have no thread; --goroutines shows them",
    .hides_tasks = true,
    .marker_function = "runtime.sysmon",
    .diagnosis_limit =
        "A goroutine that waits has no thread: without --goroutines, it cannot tell whether any is stuck.",
};
