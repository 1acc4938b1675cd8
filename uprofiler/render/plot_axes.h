/* Writes the part of a gnuplot script that sets up a plot's axes, and quotes strings for it. */
#pragma once

#include "render/view_plot.h"

/* What an axis covers, and the unit that its numbers are drawn in. */
struct axis_scale {
	const struct plot_axis *axis;
	double min, max; /* range of the data, or NAN while there is no data */
	bool only_integers;
	double unit; /* values are divided by this before they are drawn */
	const char *prefix; /* SI prefix of the unit */
};

struct plot_scales {
	struct axis_scale x, y;
};

struct plot_scales plot_scales(const struct plot *plot);
/* Returns whether @value is finite and, on a logarithmic axis, positive. */
bool axis_can_show(const struct axis_scale *scale, double value);
/*
 * Writes the labels and ranges of both axes. @headroom is the fraction of the y range that is added
 * above the data for the key.
 */
void put_axes(FILE *script, const struct plot *plot, const struct plot_scales *scales,
	      double headroom);
/* Writes @text, cut to @limit characters, as a string literal that gnuplot cannot execute. */
void put_string(FILE *script, const char *text, size_t limit);
