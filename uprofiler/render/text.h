/* Draws a view as text. Control characters in it are escaped. */
#pragma once

#include "render/view.h"

struct text_style {
	bool color;
	bool unicode;
};

void text_render(const struct view *view, struct text_style style, FILE *file);
/* Prints one table in aligned columns, without its caption. */
void text_render_table(const struct table *table, struct text_style style, FILE *file);
