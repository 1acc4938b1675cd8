/* Writes the gnuplot script that draws the plots of views, one below the other. */
#pragma once

#include "render/view.h"

/* The caller frees the script. */
char *plot_script(const struct view *views, size_t count, double *height_inches);
