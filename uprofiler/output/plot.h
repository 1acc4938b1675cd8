/* Pictures of results: two panels for each profile, and one that overlays all ranking curves. */
#pragma once

#include "result/result.h"
#include "util/signals.h"

enum plot_view {
	VIEW_BOTH,
	VIEW_IMPORTANCE,
	VIEW_ADDRESS,
};

/* Ends with NULL. */
extern const char *const plot_view_names[];

struct plot_input {
	const struct result *result;
	const char *label; /* tells one curve from another */
};

/* For gnuplot, and for the caller to free. */
char *plot_script(const struct plot_input *inputs, size_t count, enum plot_view view,
		  double *height_inches);
FALLIBLE plot_draw(const struct plot_input *inputs, size_t count, enum plot_view view,
		   const char *path, const struct signal_state *signals);
/* One result as *@svg, for the caller to free. */
FALLIBLE plot_render(const struct plot_input *input, const struct signal_state *signals, char **svg,
		     size_t *bytes);
