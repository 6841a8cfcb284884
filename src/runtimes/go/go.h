/* The hooks of Go's runtime. runtimes/runtime.h says what each does. */
#pragma once

#include "capture/inspector.h"
#include "capture/stack_copier.h"

extern const struct inspector go_inspector;

/* It reads the layout of Go 1.18 and later, and adds nothing for any other. */
void go_add_symbols(struct symtab *table, const struct image *image);

bool go_learn_rule(const struct flow_place *place, const struct symbol *symbol, struct rule *rule);
void go_copy_linked(const struct stack_copier *copier, struct stack_copy *copy, uint64_t link);
uint64_t go_follow_link(const struct stack_copy *copy, uint64_t link, uint64_t *missed);

/* The ending of a function that takes its arguments on the stack, as assembly code does. */
#define GO_STACK_ABI ".abi0"
