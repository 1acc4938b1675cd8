/* How a result is told, for the kinds whose table, plot and page come from one description. */
#pragma once

#include "render/plot.h"
#include "render/table.h"
#include "result/result.h"

/* Texts are raw, and whoever prints them escapes them. */
struct view {
	char *heading;
	word_list findings, methods; /* sentences */
	grid_list grids;
	graph_list graphs;
};

/* For a result that has a form. */
struct view view_of(const struct result *result);
void view_deinit(struct view *view);
void view_say(word_list *sentences, const char *format, ...) PRINTF_LIKE(2);

/* A share in percent, with its sign if it is @signed_too, or nothing. */
struct label view_percent(double share, bool signed_too);
/* Of bytes or of events, or nothing. */
struct label view_rate(double per_s, bool bytes);
struct graph_axis view_rate_axis(const char *name, bool bytes, bool logarithmic);
struct estimate view_scaled(struct estimate estimate, double factor);
/* These add a cell, which is empty for NAN. A share gets a second for its bounds. */
void view_put_bandwidth(struct grid *grid, double bytes_per_s);
void view_put_time(struct grid *grid, double ns);
void view_put_share(struct grid *grid, struct estimate share, bool signed_too);

void view_counters(struct view *view, const struct result *result);
void view_regulation(struct view *view, const struct result *result);
void view_injection(struct view *view, const struct result *result);
