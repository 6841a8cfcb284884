/* The names of system calls. */
#pragma once

/* A static string: "unknown" for a number that the build's kernel headers did not have. */
const char *syscall_name(long number);
