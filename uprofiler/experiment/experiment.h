/* The state that every experiment on a function needs: a traced session, a back end and pools. */
#pragma once

#include "backend/backend.h"
#include "experiment/method_record.h"
#include "pool/pool.h"
#include "search/trial_rounds.h"
#include "trial/session.h"

struct experiment_spec {
	struct target_spec target;
	const struct backend_ops *backend; /* NULL selects the best one that works */
	const char *pool, *rest; /* or NULL */
	const char *rank_by; /* "time", an event or a phase */
	const char *input; /* the profile that -i names, or NULL */
	enum mode mode;
	unsigned int regions; /* bit mask of enum region */
	uint64_t samples; /* samples per page or point, or 0 to choose automatically */
	bool exhaustive;
	uint64_t seed;
	uint64_t time_limit_ns; /* 0 for no limit */
	struct progress progress;
};

/* All zeroes until experiment_init(). */
struct experiment {
	struct experiment_spec spec;
	struct session session;
	struct backend *backend;
	struct pool *pool, *rest; /* or NULL */
	uint64_t deadline_ns;
	bool emulated;

	/* Totals over the trials since experiment_sampler(). */
	struct {
		uint64_t count;
		double overhead_ns, pass_ns;
		uint64_t mapped_bytes; /* size of the address space after the first trial */
		uint64_t layout_mismatches; /* trials after which that size differed */
	} totals;
};

/* Validates @spec, and opens the pools and the back end. Does not run the program. */
FALLIBLE experiment_init(struct experiment *experiment, const struct experiment_spec *spec);
/* Starts the session. If that chooses live trials, the back end changes to one that has them. */
FALLIBLE experiment_start(struct experiment *experiment);
void experiment_deinit(struct experiment *experiment);
/* Replaces the back end with @ops, or with the best one that works if @ops is NULL. */
FALLIBLE experiment_change_backend(struct experiment *experiment, const struct backend_ops *ops);
/* Returns whether the back end moves the selected pages instead of uncaching them. */
bool experiment_moves(const struct experiment *experiment);
/*
 * Returns whether keep mode leaves the other pages cached. A back end that dilutes cannot keep them
 * all out of the cache, so it evicts the page under test alone, to find what caching it saves.
 */
bool experiment_keeps_others_cached(const struct experiment *experiment);
/* Returns whether the call gets slower or faster when a page that matters is under test. */
enum direction experiment_direction(const struct experiment *experiment);

/*
 * Resets the totals and returns a new sampler. Its callback @trial turns a subject into a selection
 * of pages, and calls experiment_trial().
 */
struct sampler experiment_sampler(struct experiment *experiment,
				  struct error *(*trial)(void *, uint32_t, struct outcome *),
				  void *context);
/* Ends @disturbance, which may be NULL, after a trial. Returns the trial's @error, or else its own.
 */
FALLIBLE experiment_end_disturbance(const struct disturbance *disturbance, struct error *error);
/* Times the call once, with the back end applied to the pages of @selection. */
FALLIBLE experiment_trial(struct experiment *experiment, const struct selection *selection,
			  struct outcome *outcome);

/* Returns why the back end cannot act on page @index of the footprint, or NULL if it can. */
const char *experiment_refusal(const struct experiment *experiment, size_t index);

/* Fills in the target, machine and method of a result, and adds the warnings about them. */
void experiment_describe(const struct experiment *experiment, const struct sampler *sampler,
			 enum mode mode, const sample_list *controls, struct result *head,
			 struct method *method);
