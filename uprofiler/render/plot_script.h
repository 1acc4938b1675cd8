/* Writes the gnuplot script that draws the plots of views, one below the other. */
#pragma once

#include "render/view.h"

/* Returns the script, which the caller frees, and sets *@height_inches to the picture's height. */
char *plot_script(const struct view *views, size_t count, double *height_inches);
