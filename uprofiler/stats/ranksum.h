/* The one-sided Wilcoxon-Mann-Whitney test, which assumes nothing about the shape of the noise. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RANKSUM_TABLES 64

/* Keeps the tables for recent numbers of samples. All zeroes to begin with. */
struct ranksum {
	struct ranksum_table {
		size_t samples;
		double *orders;
	} tables[RANKSUM_TABLES];
};

void ranksum_deinit(struct ranksum *test);

/* How many of the sorted @controls speak against @value being @larger, or smaller. Ties do. */
size_t ranksum_inversions(const double *controls, size_t count, double value, bool larger);
/* The chance of so few inversions when samples and controls are alike. Errs on the high side. */
double ranksum_p_value(struct ranksum *test, size_t samples, size_t controls, uint64_t inversions);
