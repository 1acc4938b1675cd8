/* The part of a gnuplot script that sets up a plot's axes, and the quoting of its texts. */
#pragma once

#include "render/plot.h"

/* What an axis covers, and the unit that its numbers are drawn in. */
struct axis_scale {
	const struct plot_axis *axis;
	double min, max; /* of the data, or NAN while there are none */
	bool only_integers;
	double unit;
	const char *prefix; /* of that unit */
};

struct plot_scales {
	struct axis_scale x, y;
};

struct plot_scales plot_scales(const struct plot *plot);
/* Whether the axis can show @value. */
bool axis_can_show(const struct axis_scale *scale, double value);
/* @headroom is the share of the y range that is added for the key. */
void put_axes(FILE *script, const struct plot *plot, const struct plot_scales *scales,
	      double headroom);
/* Writes a string literal that shows @text, cut to @limit characters, and can do nothing else. */
void put_string(FILE *script, const char *text, size_t limit);
