/* The one-sided Wilcoxon-Mann-Whitney test, which assumes nothing about the shape of the noise. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RANKSUM_TABLES 64

/* A cache of the tables for recently used sample sizes. Zero it before the first use. */
struct ranksum {
	struct ranksum_table {
		size_t samples;
		double *orders; /* orders[u]: how many orderings have at most u inversions */
	} tables[RANKSUM_TABLES];
};

void ranksum_deinit(struct ranksum *test);

/*
 * Returns one sample's contribution to the U statistic: how many of the sorted @controls are at
 * least @value if the samples are expected to be @larger, and otherwise at most @value.
 */
size_t ranksum_inversions(const double *controls, size_t count, double value, bool larger);
/*
 * Returns the probability of at most this many @inversions if samples and controls have the same
 * distribution. It errs on the high side.
 */
double ranksum_p_value(struct ranksum *test, size_t samples, size_t controls, uint64_t inversions);
