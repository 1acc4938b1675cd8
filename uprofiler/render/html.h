/* The parts of a report. Whatever comes from a result passes through html_text(). */
#pragma once

#include "result/result.h"

/* Safe between tags, and in an attribute within double quotes. */
void html_text(FILE *file, const char *text);
/* An SVG file as an image, in which nothing can run. */
void html_picture(FILE *file, const char *svg, size_t bytes, const char *description);

void html_map(FILE *file, const struct result *profile);
void html_objects(FILE *file, const struct result *profile);
void html_pages(FILE *file, const struct result *profile);
void html_points(FILE *file, const struct result *rank);
void html_scenarios(FILE *file, const struct result *result);
void html_bench(FILE *file, const struct result *result);
void html_traffic(FILE *file, const struct result *result);
void html_view(FILE *file, const struct result *result);
