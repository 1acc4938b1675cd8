/* Draws the plots of views as a picture by running gnuplot, which is never given a file name. */
#pragma once

#include "render/view.h"
#include "util/signals.h"

/* Fails unless @path ends in a picture format's extension. */
FALLIBLE gnuplot_check_path(const char *path);
/* Saves the plots of all @views as one picture, in the format that the extension of @path names. */
FALLIBLE gnuplot_save(const struct view *views, size_t count, const char *path,
		      const struct signal_state *signals);
/* Draws one view into *@svg, for the caller to free. */
FALLIBLE gnuplot_render_svg(const struct view *view, const struct signal_state *signals, char **svg,
			    size_t *bytes);
