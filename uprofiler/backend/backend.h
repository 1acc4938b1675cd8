/* A way to take the cache away from chosen pages. Experiments never know which one they use. */
#pragma once

#include "trial/trial.h"
#include "util/warning.h"

enum mode {
	MODE_DEFAULT,
	MODE_KEEP, /* only the page under test is cached */
	MODE_DROP, /* only the page under test is not */
};

/* Ends with NULL. */
extern const char *const mode_names[];

/* Stands for no page, so that the pages after it keep their places. */
#define SELECTION_GAP UINT32_MAX

/* The pages that lose the cache in one trial, or that are moved. */
struct selection {
	const uint32_t *pages; /* indices into the footprint */
	size_t count;
	/* The largest count among the trials that this one is compared with. */
	size_t width;
	/* Where the move back end puts these pages, and all others. Either may be NULL. */
	struct pool *pool, *rest;
	/* What that back end calls when they are placed and cached, or NULL. */
	void (*before_call)(void *context);
	void *context;
};

/* The first member of each back end's own state. */
struct backend {
	const struct backend_ops *ops;
	const struct selection *selection; /* for the next trial */
	bool selection_lost; /* the selection did not hold throughout the last trial */
	uint64_t
		discarded_trials; /* trials that were thrown away, because it did not hold at all */
	double sweep_ns; /* in the last trial, between two evictions of a page; or 0 */
};

struct backend_ops {
	const char *name;
	enum mode default_mode; /* MODE_DEFAULT if it has to be measured */
	bool moves_pages; /* into a pool, and leaves them cached */
	bool dilutes; /* the more pages are selected, the less each is hurt */
	/* Fails with STATUS_MACHINE where the back end cannot work. */
	struct error *(*open)(const struct target *target, struct backend **backend);
	void (*close)(struct backend *backend);
	/* Why a page is left as it is even when it is selected, or NULL. May itself be NULL. */
	const char *(*refusal)(const struct backend *backend, const struct footprint *footprint,
			       size_t index);
	/* Its context is the struct backend. */
	struct trial_policy policy;
};

/* The back end X(name) is defined as name_ops. "auto" takes the first that works and moves no page.
 */
#define BACKENDS(X) X(kernel) X(evict) X(move)

#define BACKEND_DECLARE(name) extern const struct backend_ops name##_ops;
BACKENDS(BACKEND_DECLARE)
#define BACKEND_CHOICE(name) "|" #name
#define BACKEND_CHOICES "auto" BACKENDS(BACKEND_CHOICE)

/* Returns the back end of that name, in any case, or NULL. */
const struct backend_ops *backend_find(const char *name);
/* With NULL for @ops, it opens the best one that works here. */
FALLIBLE backend_open(const struct backend_ops *ops, const struct target *target,
		      struct backend **backend);
void backend_close(struct backend *backend);
