/* What every experiment on a function stands on: a session, a back end and a sampler. */
#pragma once

#include "backend/backend.h"
#include "experiment/method.h"
#include "pool/pool.h"
#include "search/sampler.h"
#include "trial/session.h"

struct experiment_spec {
	struct target_spec target;
	const struct backend_ops *backend; /* or NULL for the best one that works */
	const char *pool, *rest; /* or NULL */
	const char *rank_by; /* "time", an event or a phase */
	enum mode mode;
	unsigned int regions;
	uint64_t samples; /* or 0 to have them chosen */
	bool exhaustive;
	uint64_t seed;
	uint64_t time_limit_ns; /* or 0 */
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

	/* What the trials of the current experiment showed beside their times. */
	struct {
		uint64_t count;
		double elapsed_ns, overhead_ns, sweep_ns;
		uint64_t mapped_bytes, other_layouts;
	} tally;
};

/* Checks the request, and runs nothing. */
FALLIBLE experiment_init(struct experiment *experiment, const struct experiment_spec *spec);
void experiment_deinit(struct experiment *experiment);
FALLIBLE experiment_change_backend(struct experiment *experiment, const struct backend_ops *ops);
/* Whether the back end moves the selected pages, and leaves them cached. */
bool experiment_moves(const struct experiment *experiment);
/* Which way the time goes when a page that matters is singled out. */
enum direction experiment_direction(const struct experiment *experiment);

/* Starts an experiment, in which @trial turns a subject into a call of experiment_trial(). */
struct sampler experiment_sampler(struct experiment *experiment,
				  struct error *(*trial)(void *, uint32_t, struct outcome *),
				  void *context);
FALLIBLE experiment_trial(struct experiment *experiment, const struct selection *selection,
			  struct outcome *outcome);

/* Why the back end leaves a page of the footprint as it is, or NULL. */
const char *experiment_refusal(const struct experiment *experiment, size_t index);

/* Fills in all that a result says of the target, the machine and the method, with warnings. */
void experiment_describe(const struct experiment *experiment, const struct sampler *sampler,
			 enum mode mode, const sample_list *controls, struct result *head,
			 struct method *method);
