/* The view of a result of membench. */
#pragma once

#include "membench_result/membench_result.h"
#include "render/view.h"

void membench_describe(struct view *view, const struct result *head);

/* These two are the parts of membench_describe() that add the tables and the plots. */
void membench_add_tables(table_list *tables, const struct bench_result *bench);
void membench_add_plots(plot_list *plots, const struct bench_result *bench);
