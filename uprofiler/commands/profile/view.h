/* Builds the view of a profile: its text, tables and plots. */
#pragma once

#include "experiment/profile_totals.h"

void profile_describe(struct view *view, const struct result *result);

/* Each of these adds one part of the view, for profile_describe(). */
void profile_add_cold_start(struct view *view, const struct profile *profile);
void profile_add_page_table(struct view *view, const struct profile *profile);
void profile_add_totals_table(struct view *view, const total_list *totals, enum grouping grouping);
void profile_add_plots(struct view *view, const struct profile *profile);
void profile_add_address_map(struct view *view, const struct profile *profile);

/* A page whose interval lies above this impact is shown even if it is not significant. */
#define LARGE_IMPACT 0.05
