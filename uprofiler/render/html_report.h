/* One HTML page about several results, which needs no other file and no network. */
#pragma once

#include "output/plot.h"

/* Near the start of every report. */
#define REPORT_MARK "<meta name=\"generator\" content=\"bbprof\">"
#include "util/warning.h"

/* A picture that cannot be drawn is left out, with one of @warnings. */
void report_write(const struct plot_input *inputs, size_t count, const struct signal_state *signals,
		  FILE *file, warning_list *warnings);
