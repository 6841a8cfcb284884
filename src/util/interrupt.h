/* Ctrl-C, SIGTERM and SIGHUP as a request to finish, and Ctrl-Z as a request to get ready. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From now on the first such signal is only noted. One that comes a second later is fatal. */
void interrupt_catch(void);
/* Ctrl-C at the terminal reaches a child too. After this, it is the child's alone to act on. */
void interrupt_leave_terminal_to_child(void);
bool interrupt_requested(void);
/* Forgets a Ctrl-C, so that work can go on. The other signals stay requested. */
void interrupt_forgive(void);
/* Returns early if a signal comes, and at times for no reason. */
void interrupt_sleep(int64_t span);

/* While held, SIGTSTP is only noted. Letting go suspends the program if one came. */
void interrupt_hold_suspension(bool hold);
bool interrupt_suspension_requested(void);

/* Becomes readable when either is requested. It is an eventfd that others may write to as well. */
int interrupt_descriptor(void);
