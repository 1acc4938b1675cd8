/* How much slower or faster each subject's trials were than the controls among them. */
#pragma once

#include "util/vec.h"

/* A value and its 95% interval. */
struct estimate {
	double value, low, high;
};

/* One trial, and what the controls just before and after it took. */
static inline struct estimate estimate_scale(struct estimate estimate, double factor)
{
	return (struct estimate){ factor * estimate.value, factor * estimate.low,
				  factor * estimate.high };
}

struct sample {
	double ns;
	double reference_ns;
};

typedef VEC(struct sample) sample_list;

struct comparison {
	struct estimate change; /* as a share of the controls' time */
	bool significant; /* allowing for the number of subjects */
};

enum direction {
	DIRECTION_SLOWER = 1,
	DIRECTION_FASTER = -1, /* a positive change is time saved */
};

/* A smaller change is never significant, however sure: no placement would be worth it. */
#define COMPARE_MIN_CHANGE 0.005

/* With fewer, even trials that all beat every control prove little among many subjects. */
#define COMPARE_FEW_SAMPLES 3

/* No list may be empty. */
void compare_subjects(const sample_list *subjects, size_t count, const sample_list *controls,
		      enum direction direction, struct comparison *comparisons);
/* The same, with changes as a share of @unit_ns. The samples may be counts, and may be 0. */
void compare_subjects_in(double unit_ns, const sample_list *subjects, size_t count,
			 const sample_list *controls, enum direction direction,
			 struct comparison *comparisons);

/* The time that @samples take. */
struct estimate compare_time_ns(const sample_list *samples);
/* How much @samples scatter around their references, as a share of the time. */
double compare_noise(const sample_list *samples);
