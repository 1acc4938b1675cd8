/* Draws views as one HTML page, which needs no other file and no network. */
#pragma once

#include "render/view.h"
#include "util/signals.h"

/* Identifies a report that bbprof wrote. It is near the start of the file. */
#define HTML_MARK "<meta name=\"generator\" content=\"bbprof\">"

/*
 * Writes the report, which starts with the tables of @overview. If a plot cannot be drawn, it is
 * left out and a warning is added.
 */
void html_render(const struct view *overview, const struct view *views, size_t count,
		 const struct signal_state *signals, FILE *file, warning_list *warnings);
