/* Runs gnuplot on a script. No path reaches it, and names reach it only through gnuplot_text(). */
#pragma once

#include "util/error.h"
#include "util/signals.h"

/* Writes a string literal that shows @text, cut to @limit characters, and can do nothing else. */
void gnuplot_text(FILE *script, const char *text, size_t limit);
/* The same, for the label of a tic. */
void gnuplot_tic(FILE *script, const char *text, size_t limit);

/* Fails unless @path ends in a picture format's extension. */
FALLIBLE gnuplot_check_path(const char *path);
/* Draws @script into @path, in a picture that is @height_inches tall. */
FALLIBLE gnuplot_draw(const char *script, double height_inches, const char *path,
		      const struct signal_state *signals);
/* As gnuplot_draw(), into *@svg, for the caller to free. */
FALLIBLE gnuplot_render(const char *script, double height_inches,
			const struct signal_state *signals, char **svg, size_t *bytes);
