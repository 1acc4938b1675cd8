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
	bool lapsed; /* the selection did not hold throughout the last trial */
	uint64_t spoiled; /* trials that were thrown away, because it did not hold at all */
	double sweep_ns; /* in the last trial, between two evictions of a page; or 0 */
};

struct backend_ops {
	const char *name;
	enum mode default_mode; /* MODE_DEFAULT if it has to be measured */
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

/* @name is a back end's, or "auto" for the best one that works here. */
FALLIBLE backend_open(const char *name, const struct target *target, struct backend **backend);
void backend_close(struct backend *backend);

/* What --backend accepts. Ends with NULL. */
extern const char *const backend_names[];
