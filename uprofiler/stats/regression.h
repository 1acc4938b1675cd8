/*
 * Robust linear regression (Huber's M-estimator) without an intercept, for designs whose entries
 * are all +1 or -1. Outliers must be equally likely in both directions.
 */
#pragma once

#include <stdint.h>

#include "stats/compare.h"

#define REGRESSION_MAX_COLUMNS 160

struct regression_row {
	int8_t signs[REGRESSION_MAX_COLUMNS];
	double value;
};

typedef VEC(struct regression_row) regression_rows;

/* A zeroed struct is ready for regression_fit(). */
struct regression {
	size_t columns;
	double coefficients[REGRESSION_MAX_COLUMNS];
	double *inverse; /* (X'X)^-1, with columns * columns entries */
	double margin_squared; /* times an entry of inverse gives a squared 95% margin; or NAN */
};

/* Fits the first @columns columns of @rows. With too few rows, the intervals are NAN. */
void regression_fit(struct regression *fit, const regression_rows *rows, size_t columns);
/* Returns the sum of the coefficients for which @chosen is true, with its 95% interval. */
struct estimate regression_sum(const struct regression *fit, const bool *chosen);
/* Returns one coefficient, with its 95% interval. */
struct estimate regression_coefficient(const struct regression *fit, size_t column);
void regression_deinit(struct regression *fit);
