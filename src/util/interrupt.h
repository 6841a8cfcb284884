/*
 * Turns signals into requests, which the program acts on where that is safe. Ctrl-C, SIGTERM and
 * SIGHUP ask it to finish. Ctrl-Z asks it to release the target's threads, and then be suspended.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* The set of these signals. The list ends with 0. */
sigset_t signal_set(int number, ...);

/* From now on, the first request to finish is only noted. One that comes a second later kills. */
void interrupt_catch(void);
/* Ctrl-C at the terminal reaches a child too. After this, pmp ignores it, and the child decides. */
void interrupt_leave_terminal_to_child(void);
bool interrupt_requested(void);
/* Forgets a Ctrl-C, so that work can go on. SIGTERM and SIGHUP stay requested. */
void interrupt_forgive(void);
/* Sleeps that long. It returns early if a signal comes, and sometimes for no reason. */
void interrupt_sleep(int64_t span);

/* While this is held, SIGTSTP is only noted. Letting go suspends the program if one came. */
void interrupt_hold_suspension(bool hold);
bool interrupt_suspension_requested(void);

/* An eventfd that becomes readable with each request. Others may write to it, to wake its reader.
 */
int interrupt_descriptor(void);
