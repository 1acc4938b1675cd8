/* The saved results that a command is to show together. */
#pragma once

#include "cli/options.h"

/* More panels than this make a picture too tall for any viewer. */
#define GALLERY_MOST 32

/* All zeroes until gallery_load(). */
struct gallery {
	struct result results[GALLERY_MOST];
	struct plot_input inputs[GALLERY_MOST];
};

/* Loads the operands, of which none may be @output. */
FALLIBLE gallery_load(struct gallery *gallery, const struct options *options, const char *output);
void gallery_deinit(struct gallery *gallery);
