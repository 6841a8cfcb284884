/* The commands, each in the file of its name. Each returns the exit status; but if it leaves an
 * error, the status of that counts. */
#pragma once

#include "cli/options.h"

int record_command(struct options *options, struct error *error);
int why_command(struct options *options, struct error *error);
int report_command(struct options *options, struct error *error);
int diff_command(struct options *options, struct error *error);
int regressions_command(struct options *options, struct error *error);
int stalls_command(struct options *options, struct error *error);
int runs_command(struct options *options, struct error *error);
int search_command(struct options *options, struct error *error);
int init_command(struct options *options, struct error *error);
int watch_command(struct options *options, struct error *error);
int time_command(struct options *options, struct error *error);
int top_command(struct options *options, struct error *error);
