/* Draws views as one HTML page, which needs no other file and no network. */
#pragma once

#include "render/view.h"
#include "util/signals.h"

/* This is near the start of every report. */
#define HTML_MARK "<meta name=\"generator\" content=\"bbprof\">"

/* A picture that cannot be drawn is left out, and adds one of @warnings. */
void html_render(const struct view *views, size_t count, const struct signal_state *signals,
		 FILE *file, warning_list *warnings);
