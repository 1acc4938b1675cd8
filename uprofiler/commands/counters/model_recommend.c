#include "commands/counters/model_recommend.h"

#include <math.h>

#include "stress/access_ops.h"

struct candidate {
	struct model model;
	struct model_score score;
	bool fitted;
};

typedef VEC(struct candidate) candidate_list;

static struct rated_event record_of(const char *name, int op, const struct core *core,
				    struct estimate ratio)
{
	return (struct rated_event){ .name = text_utf8(name),
				     .op = xstrdup(access_op_names[op]),
				     .core_type = xstrdup(core->type.text),
				     .cpu = core->cpu,
				     .ratio = ratio.value,
				     .ratio_low = ratio.low,
				     .ratio_high = ratio.high,
				     .fraction = NAN };
}

static void add_events(const struct event_accuracy *accuracy, const struct core *core,
		       struct counters_result *counters)
{
	vec_each(row, &accuracy->rows) {
		for (int op = 0; op < EVENT_ACCURACY_OPS; op++) {
			struct estimate none = { NAN, NAN, NAN };

			if (isnan(row->ratios[op].value))
				continue;

			struct rated_event event = record_of(
				row->event.name, op, core, row->available ? row->ratios[op] : none);

			if (row->available)
				event.fraction = event_accuracy_steady_fraction(row->ratios[op]);
			event.verdict = xstrdup(!row->available	      ? "unavailable" :
						isnan(event.fraction) ? "unreliable" :
									"reliable");
			vec_append(&counters->events, event);
		}
	}
}

static void add_candidate(candidate_list *candidates, const struct event_accuracy *accuracy,
			  const struct model *model, bool fitted)
{
	struct candidate candidate = { *model, .fitted = fitted };

	if (event_accuracy_score(accuracy, model, &candidate.score))
		vec_append(candidates, candidate);
}

/* Returns the safe candidate that overestimates least, or NULL. With @single, it has one event. */
static const struct candidate *best_of(const candidate_list *candidates, bool single)
{
	const struct candidate *best = NULL;

	vec_each(candidate, candidates) {
		if (candidate->score.safe && (!single || candidate->model.count == 1) &&
		    (!best || candidate->score.overestimate < best->score.overestimate))
			best = candidate;
	}
	return best;
}

/* Adds fitted models, but only for a policy that no other candidate is safe for. */
static void add_fitted_candidates(candidate_list *candidates, const struct event_accuracy *accuracy)
{
	bool has_single = best_of(candidates, true), has_any = best_of(candidates, false);
	struct model model;

	if (!has_single && event_accuracy_fit(accuracy, true, &model)) {
		model.name = "fitted-single";
		add_candidate(candidates, accuracy, &model, true);
	}
	if (!has_any && event_accuracy_fit(accuracy, false, &model) && model.count > 1) {
		model.name = "fitted-pair";
		add_candidate(candidates, accuracy, &model, true);
	}
}

static void add_model(const struct candidate *candidate, const struct core *core,
		      const char *recommended, struct counters_result *counters)
{
	const struct model_score *score = &candidate->score;
	AUTO_FREE char *formula = model_formula(&candidate->model);

	vec_push(&counters->models, xstrdup(candidate->model.name), text_utf8(formula),
		 xstrdup(core->type.text), core->cpu, (int64_t)candidate->model.count,
		 candidate->fitted, score->safe, score->min, score->max, score->cached,
		 recommended ? xstrdup(recommended) : NULL);
	for (int op = 0; op < EVENT_ACCURACY_OPS; op++) {
		if (!isnan(score->ratios[op]))
			vec_append(&counters->estimates,
				   record_of(candidate->model.name, op, core,
					     (struct estimate){ score->ratios[op], NAN, NAN }));
	}
}

void model_recommend(const struct event_accuracy *accuracy, const struct core *core,
		     const struct model_family *family, const struct model *user_model,
		     struct counters_result *result)
{
	candidate_list candidates AUTO_VEC = { 0 };

	add_events(accuracy, core, result);
	for (const struct known_model *known = model_table; known->name; known++) {
		struct model model;

		if (!model_is_of(known, family) ||
		    (user_model && strcmp(user_model->name, known->name) == 0))
			continue;
		error_free(model_parse(known->name, false, &model));
		add_candidate(&candidates, accuracy, &model, false);
	}
	if (user_model)
		add_candidate(&candidates, accuracy, user_model, false);
	add_fitted_candidates(&candidates, accuracy);

	const struct candidate *single = best_of(&candidates, true),
			       *any = best_of(&candidates, false);

	vec_each(candidate, &candidates)
		add_model(candidate, core,
			  candidate == single ? (single == any ? "both" : "memguard") :
			  candidate == any    ? "mempol" :
						NULL,
			  result);
	if (!any)
		warning_add(&result->head.warnings, "no_safe_model",
			    "try more events with --events, or use --source roi",
			    "on core %d no model counts all the traffic of every operation",
			    core->cpu);
}
