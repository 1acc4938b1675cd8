#include "stats/regression.h"

#include <math.h>

#include "stats/summary.h"

/* Residuals are clipped at this many standard deviations, which is 95% efficient on normal data. */
#define HUBER_LIMIT 1.345
/* The standard deviation of normal data, in median absolute deviations. */
#define MAD_TO_SIGMA 1.4826
#define MAX_ITERATIONS 60
/* The iteration ends when no coefficient moves by more than this share of the residuals' scale. */
#define CONVERGED 1e-3
/* Added to the diagonal of X'X, so that equal columns get a huge variance and not a division by 0.
 */
#define RIDGE 1e-6
/*
 * The scale of the residuals is itself uncertain. The median absolute deviation is 37% as efficient
 * as the standard deviation, so it has that share of the degrees of freedom.
 */
#define FREEDOM_SHARE 0.37
/* An interval needs at least this many more rows than columns. */
#define MIN_FREEDOM 2

/* Returns (X'X)^-1. The matrix is positive definite, so Gauss-Jordan needs no pivoting. */
static double *invert_design(const regression_rows *rows, size_t columns)
{
	double *matrix = xcalloc(columns * columns, sizeof(*matrix));
	AUTO_FREE int32_t *sums = xcalloc(columns * columns, sizeof(*sums));

	vec_each(row, rows) {
		for (size_t i = 0; i < columns; i++) {
			for (size_t j = 0; j <= i; j++)
				sums[i * columns + j] += row->signs[i] * row->signs[j];
		}
	}
	for (size_t i = 0; i < columns; i++) {
		for (size_t j = 0; j <= i; j++)
			matrix[i * columns + j] = matrix[j * columns + i] =
				sums[i * columns + j] + (i == j ? RIDGE : 0);
	}
	for (size_t k = 0; k < columns; k++) {
		double *pivot_row = &matrix[k * columns], pivot = pivot_row[k];

		pivot_row[k] = 1;
		for (size_t j = 0; j < columns; j++)
			pivot_row[j] /= pivot;
		for (size_t i = 0; i < columns; i++) {
			double *row = &matrix[i * columns], factor = row[k];

			if (i == k)
				continue;
			row[k] = 0;
			for (size_t j = 0; j < columns; j++)
				row[j] -= factor * pivot_row[j];
		}
	}
	return matrix;
}

/* Fills in @residuals, and returns their robust standard deviation. */
static double find_residuals(const struct regression *fit, const regression_rows *rows,
			     double *residuals)
{
	AUTO_FREE double *sizes = xcalloc(rows->count, sizeof(*sizes));
	double count = (double)rows->count;

	for (size_t i = 0; i < rows->count; i++) {
		residuals[i] = rows->at[i].value;
		for (size_t j = 0; j < fit->columns; j++)
			residuals[i] -= rows->at[i].signs[j] * fit->coefficients[j];
		sizes[i] = fabs(residuals[i]);
	}
	/* Residuals are smaller than the errors, since the fit has absorbed some of those. */
	return MAD_TO_SIGMA * summary_median(sizes, rows->count) *
	       sqrt(count / fmax(count - (double)fit->columns, 1));
}

/*
 * Adds (X'X)^-1 X' clip(residuals) to the coefficients, and returns the largest change. This is
 * Huber's method of modified residuals, which needs the inverse only once.
 */
static double step(struct regression *fit, const regression_rows *rows, const double *residuals,
		   double limit)
{
	double gradient[REGRESSION_MAX_COLUMNS] = { 0 }, largest = 0;

	for (size_t i = 0; i < rows->count; i++) {
		double clipped = fmax(-limit, fmin(residuals[i], limit));

		for (size_t j = 0; j < fit->columns; j++)
			gradient[j] += rows->at[i].signs[j] * clipped;
	}
	for (size_t i = 0; i < fit->columns; i++) {
		double change = 0;

		for (size_t j = 0; j < fit->columns; j++)
			change += fit->inverse[i * fit->columns + j] * gradient[j];
		fit->coefficients[i] += change;
		largest = fmax(largest, fabs(change));
	}
	return largest;
}

/*
 * Returns t^2 K^2 (sum of clipped^2 / (n - p)) / m^2, where m is the share of the residuals that
 * are not clipped, and K = 1 + (p / n) (1 - m) / m is Huber's correction for small samples.
 */
static double margin_squared(size_t columns, const double *residuals, size_t count, double limit)
{
	double squares = 0, inside = 0, n = (double)count, p = (double)columns;

	if (count < columns + MIN_FREEDOM)
		return NAN;
	for (size_t i = 0; i < count; i++) {
		squares += pow(fmin(fabs(residuals[i]), limit), 2);
		inside += (fabs(residuals[i]) <= limit) / n;
	}

	double correction = 1 + p / n * (1 - inside) / inside;

	return pow(summary_student_t(fmax(FREEDOM_SHARE * (n - p), MIN_FREEDOM)) * correction /
			   inside,
		   2) *
	       squares / (n - p);
}

void regression_fit(struct regression *fit, const regression_rows *rows, size_t columns)
{
	AUTO_FREE double *residuals = xcalloc(rows->count, sizeof(*residuals));

	regression_deinit(fit);
	*fit = (struct regression){ columns, .inverse = invert_design(rows, columns),
				    .margin_squared = NAN };
	if (!rows->count)
		return;

	/* The first step clips nothing, and so gives the least-squares fit. */
	find_residuals(fit, rows, residuals);
	step(fit, rows, residuals, INFINITY);

	double scale = find_residuals(fit, rows, residuals);

	for (int i = 0; i < MAX_ITERATIONS; i++) {
		double change = step(fit, rows, residuals, HUBER_LIMIT * scale);

		scale = find_residuals(fit, rows, residuals);
		if (change <= CONVERGED * scale)
			break;
	}
	fit->margin_squared = margin_squared(columns, residuals, rows->count, HUBER_LIMIT * scale);
}

struct estimate regression_sum(const struct regression *fit, const bool *chosen)
{
	double sum = 0, weight = 0;

	for (size_t i = 0; i < fit->columns; i++) {
		sum += chosen[i] ? fit->coefficients[i] : 0;
		for (size_t j = 0; chosen[i] && j < fit->columns; j++)
			weight += chosen[j] ? fit->inverse[i * fit->columns + j] : 0;
	}

	double margin = sqrt(fit->margin_squared * fmax(weight, 0));

	return (struct estimate){ sum, sum - margin, sum + margin };
}

struct estimate regression_coefficient(const struct regression *fit, size_t column)
{
	bool chosen[REGRESSION_MAX_COLUMNS] = { 0 };

	chosen[column] = true;
	return regression_sum(fit, chosen);
}

void regression_deinit(struct regression *fit)
{
	free(fit->inverse);
	fit->inverse = NULL;
}
