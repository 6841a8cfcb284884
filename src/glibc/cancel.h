/*
 * Since glibc 2.41, each call that can block goes through up to three helpers:
 *
 *     poll -> __syscall_cancel -> __internal_syscall_cancel -> __syscall_cancel_arch
 *
 * The first two take the number of the system call as their seventh argument. None is exported, so
 * in a stripped library they are told by their code.
 */
#pragma once

#include "elf/image.h"

/* The name of the helper that starts at `function`, as a static string; or NULL. */
const char *glibc_cancel_helper_at(const struct image *image, uint64_t function);
bool glibc_is_cancel_helper(const char *name);
