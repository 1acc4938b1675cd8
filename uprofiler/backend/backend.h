/*
 * The interface of the back ends, which take the cache away from chosen pages or move them.
 * Experiments work with any back end.
 */
#pragma once

#include "trial/trial.h"

enum mode {
	MODE_DEFAULT,
	MODE_KEEP, /* only the page under test is cached */
	MODE_DROP, /* only the page under test is uncached */
};

/* Ends with NULL. */
extern const char *const mode_names[];

/* A placeholder for no page in a selection, so that the later pages keep their positions. */
#define SELECTION_GAP UINT32_MAX

/* Other work that runs beside the calls of a trial, or between them. */
struct disturbance {
	void (*before_call)(void *context); /* called before each call, once its pages are cached */
	struct error *(*after_trial)(void *context); /* called even after a trial has failed */
	void *context;
};

/* The pages that lose the cache in one trial, or that are moved. */
struct selection {
	const uint32_t *pages; /* indices into the footprint */
	size_t count;
	/* The largest count among the trials that this trial is compared with. */
	size_t width;
	/*
	 * If not NULL, a back end that dilutes also evicts these pages, but only once before the
	 * call. For a page that the call uses only once, that is the same as never being cached.
	 */
	const uint32_t *once;
	size_t once_count;
	/* Where the move back end puts these pages, and all others. Either may be NULL. */
	struct pool *pool, *rest;
	/*
	 * For the move and cold back ends, or NULL. With it the cold back end flushes nothing: it
	 * lets the disturbance evict what it will, and then caches again all pages but the selected
	 * ones.
	 */
	const struct disturbance *disturbance;
};

/* The first member of each back end's own state. */
struct backend {
	const struct backend_ops *ops;
	const struct selection *selection; /* pages for the next trial */
	bool selection_lost; /* the selection did not hold throughout the last trial */
	uint64_t discarded_trials; /* trials thrown away because a page became cacheable again */
	/* Why "auto" does not take it here, or NULL. Asking for it by name gives this as a warning.
	 */
	struct error *hazard;
	double pass_ns; /* time between two evictions of a page in the last trial, or 0 */
};

struct backend_ops {
	const char *name;
	enum mode default_mode; /* MODE_DEFAULT if pilot trials have to choose the mode */
	bool moves_pages; /* moves pages into a pool, and leaves them cached */
	bool evicts_once; /* pages lose the cache only before the call, so their costs add up */
	bool dilutes; /* the more pages are selected, the smaller the effect on each */
	/* Fails with STATUS_MACHINE where the back end cannot work. */
	struct error *(*open)(const struct target *target, struct backend **backend);
	void (*close)(struct backend *backend);
	/* Optional. Returns why the back end cannot act on page @index, or NULL if it can. */
	const char *(*refusal)(const struct backend *backend, const struct footprint *footprint,
			       size_t index);
	/* The hooks for a trial. Their context is the struct backend. */
	struct trial_policy policy;
};

/*
 * Lists the back ends. Each X(name) is defined as name_ops. "auto" selects the first that works and
 * does not move pages.
 */
#define BACKENDS(X) X(kernel) X(evict) X(cold) X(move)

#define BACKEND_DECLARE(name) extern const struct backend_ops name##_ops;
BACKENDS(BACKEND_DECLARE)
#define BACKEND_CHOICE(name) "|" #name
#define BACKEND_CHOICES "auto" BACKENDS(BACKEND_CHOICE)

/* Returns the back end called @name, ignoring case, or NULL. */
const struct backend_ops *backend_find(const char *name);
/* Opens the back end @ops, or if that is NULL, the best one that works on this machine. */
FALLIBLE backend_open(const struct backend_ops *ops, const struct target *target,
		      struct backend **backend);
void backend_close(struct backend *backend);
