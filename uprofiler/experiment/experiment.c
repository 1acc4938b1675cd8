#include "experiment/experiment.h"

#include <math.h>

#include "arch/flush_check.h"
#include "memmap/symbol_warnings.h"
#include "stats/summary.h"
#include "util/clock.h"
#include "util/text.h"

/* A warning names at most this many pages, so that it stays short. */
#define MAX_NAMED_PAGES 4

struct error *experiment_change_backend(struct experiment *experiment,
					const struct backend_ops *ops)
{
	struct backend *backend;

	TRY(backend_open(ops, &experiment->session.target, &backend));
	session_end_trials(&experiment->session);
	backend_close(experiment->backend);
	experiment->backend = backend;
	return NULL;
}

bool experiment_moves(const struct experiment *experiment)
{
	return experiment->backend->ops->moves_pages;
}

bool experiment_keeps_others_cached(const struct experiment *experiment)
{
	return experiment->spec.mode == MODE_KEEP && experiment->backend->ops->dilutes;
}

enum direction experiment_direction(const struct experiment *experiment)
{
	return experiment->spec.mode == MODE_KEEP && !experiment_keeps_others_cached(experiment) ?
		       DIRECTION_FASTER :
		       DIRECTION_SLOWER;
}

/* Opens the back end that the user has named, or else the best one for the restart method. */
static struct error *open_first_backend(struct experiment *experiment, enum mode mode)
{
	const struct backend_ops *ops = experiment->spec.backend;

	if (!ops && experiment->session.restart->uses_real_calls)
		ops = &cold_ops;
	TRY(experiment_change_backend(experiment, ops));
	experiment->spec.mode =
		mode == MODE_DEFAULT ? experiment->backend->ops->default_mode : mode;
	return NULL;
}

struct error *experiment_init(struct experiment *experiment, const struct experiment_spec *spec)
{
	experiment->spec = *spec;
	experiment->emulated = cache_is_emulated();
	if (spec->time_limit_ns)
		experiment->deadline_ns = clock_now_ns() + spec->time_limit_ns;
	experiment->session.deadline_ns = experiment->deadline_ns;
	experiment->session.regions = spec->regions;
	experiment->session.tracker.max_ns = spec->time_limit_ns / 3;
	TRY(session_init(&experiment->session, &spec->target));
	if (spec->pool)
		TRY(pool_open(spec->pool, &experiment->pool));
	if (spec->rest)
		TRY(pool_open(spec->rest, &experiment->rest));
	return open_first_backend(experiment, spec->mode);
}

struct error *experiment_start(struct experiment *experiment)
{
	const struct restart_ops *restart = experiment->session.restart;

	TRY(session_start(&experiment->session));
	if (restart->uses_real_calls || !experiment->session.restart->uses_real_calls)
		return NULL;
	return open_first_backend(experiment, MODE_DEFAULT);
}

void experiment_deinit(struct experiment *experiment)
{
	session_end_trials(&experiment->session);
	backend_close(experiment->backend);
	session_deinit(&experiment->session);
	pool_close(&experiment->pool);
	pool_close(&experiment->rest);
	*experiment = (struct experiment){ 0 };
}

struct sampler experiment_sampler(struct experiment *experiment,
				  struct error *(*trial)(void *, uint32_t, struct outcome *),
				  void *context)
{
	memset(&experiment->totals, 0, sizeof(experiment->totals));
	experiment->backend->discarded_trials = 0;
	return (struct sampler){ trial,
				 context,
				 { experiment->spec.seed },
				 experiment->deadline_ns,
				 .progress = experiment->spec.progress };
}

struct error *experiment_end_disturbance(const struct disturbance *disturbance, struct error *error)
{
	struct error *own = disturbance ? disturbance->after_trial(disturbance->context) : NULL;

	if (!error)
		return own;
	error_free(own);
	return error;
}

struct error *experiment_trial(struct experiment *experiment, const struct selection *selection,
			       struct outcome *outcome)
{
	struct trial_policy policy = experiment->backend->ops->policy;
	struct timing timing;

	policy.context = experiment->backend;
	experiment->backend->selection = selection;
	TRY(experiment_end_disturbance(selection->disturbance,
				       session_trial(&experiment->session, &policy, &timing)));
	pool_reset_allocator(selection->pool, experiment->session.footprint.pages.count);
	pool_reset_allocator(selection->rest, experiment->session.footprint.pages.count);
	/*
	 * Times mean nothing under emulation, so there a trial is repeated only if a page was not
	 * moved.
	 */
	*outcome =
		(struct outcome){ timing.elapsed_ns,
				  experiment->emulated ?
					  experiment_moves(experiment) &&
						  experiment->backend->selection_lost :
					  timing.preempted || experiment->backend->selection_lost,
				  experiment->session.meters.readings.at };

	if (!experiment->totals.count++)
		experiment->totals.mapped_bytes = timing.mapped_bytes;
	experiment->totals.layout_mismatches +=
		timing.mapped_bytes != experiment->totals.mapped_bytes;
	experiment->totals.overhead_ns += timing.overhead_ns;
	experiment->totals.pass_ns += experiment->backend->pass_ns;
	return NULL;
}

const char *experiment_refusal(const struct experiment *experiment, size_t index)
{
	const struct backend_ops *ops = experiment->backend->ops;

	return ops->refusal ?
		       ops->refusal(experiment->backend, &experiment->session.footprint, index) :
		       NULL;
}

/* Warns of the pages that the back end could not act on, and of discarded trials. */
static void warn_of_refusals(const struct experiment *experiment, warning_list *warnings)
{
	const struct footprint *footprint = &experiment->session.footprint;
	AUTO_FREE char *names = NULL;
	size_t count = 0, bytes;
	FILE *list = xmemstream(&names, &bytes);

	for (size_t i = 0; i < footprint->pages.count; i++) {
		const struct page *page = &footprint->pages.at[i];
		const char *reason = experiment_refusal(experiment, i);

		if (!reason || !(experiment->spec.regions & 1U << page->region) ||
		    count++ >= MAX_NAMED_PAGES)
			continue;

		AUTO_FREE char *mapping =
			mapping_table_name(&experiment->session.target.mappings, page->mapping);

		fprintf(list, "%s%s%+lld (%s)", count > 1 ? ", " : "", mapping,
			(long long)page->offset, reason);
	}
	fclose(list);
	if (count)
		warning_add(warnings,
			    experiment_moves(experiment) ? "unmoved_pages" : "pages_kept_cached",
			    "--backend evict can measure such pages",
			    "%s stayed %s and could not be measured: %s%s",
			    text_count(count, "page").text,
			    experiment_moves(experiment) ? "in place" : "cached", names,
			    count > MAX_NAMED_PAGES ? ", and more" : "");
	if (experiment->backend->discarded_trials)
		warning_add(warnings, "lost_attribute",
			    "if this happens often, turn NUMA balancing off",
			    "a page became cacheable again in %s, which had to be repeated",
			    text_count(experiment->backend->discarded_trials, "trial").text);
}

static void describe_target(const struct session *session, struct target_record *target,
			    struct method *method)
{
	const struct target_spec *spec = &session->target.spec;

	target->program = text_utf8(spec->program);
	target->function = text_utf8(spec->function);
	method->call_first = (int64_t)session->call;
	method->call_last = (int64_t)(session->call + spec->more_calls);
	string_list_add(&target->args, spec->args);
	vec_each(file, &session->target.mappings.files) {
		if (file->ordinal)
			vec_push(&method->temporary_files, xstrdup(file->name));
		if (file->object)
			vec_push(&method->build_ids, xstrdup(file->name),
				 xstrdup(file->object->build_id));
	}
}

/* Warns of conditions that make the measured times unreliable. */
static void warn_of_method(const struct experiment *experiment, struct result *head,
			   struct method *method)
{
	const struct cpus *cpus = &experiment->session.target.scheduling.cpus;
	double overhead_ns = experiment->totals.overhead_ns / (double)experiment->totals.count;
	double call_ns = method->baseline_ns.value;
	warning_list *warnings = &head->warnings;

	machine_record_warn(&head->machine, warnings);
	if (method->sweep_ns > 0 && cpus_are_siblings(cpus->target, cpus->helper))
		warning_add(
			warnings, "shared_core", "name another core with --evictor-cpu",
			"the evictor and the target are threads of one core, and slow each other");
	if (method->sweep_ns > 0 && experiment->session.target.crowds_helper)
		warning_add(warnings, "crowded_evictor",
			    "name a core that the program leaves alone with --evictor-cpu, or use "
			    "the kernel back end",
			    "the evictor has no core of its own: the program's threads may use "
			    "core %d too",
			    cpus->helper);
	/* A live trial reads the clock in the target, and thousands of them average its steps out.
	 */
	if (call_ns < MIN_CALL_PER_OVERHEAD * overhead_ns ||
	    call_ns < (experiment->session.restart->uses_real_calls ? 3 : 100) *
			      head->machine.clock_resolution_ns)
		warning_add(warnings, "too_short",
			    experiment->spec.target.phases ?
				    "name phases that are called less often" :
				    "profile a caller that does more work, or "
				    "give the function a larger input",
			    "the call takes %s, which is too short compared with the %s that "
			    "tracing it takes",
			    text_duration(call_ns).text, text_duration(overhead_ns).text);
	else if (method->sweep_ns > call_ns / 10)
		warning_add(warnings, "slow_sweep",
			    "select fewer pages with --regions, or use the kernel back end",
			    "the evictor needs %s for one pass over its pages, too long to have "
			    "much effect on a call of %s",
			    text_duration(method->sweep_ns).text, text_duration(call_ns).text);
	if (experiment->totals.layout_mismatches)
		warning_add(warnings, "layout_changed",
			    "make the program allocate the same way in every run, for instance "
			    "with a fixed seed",
			    "the memory layout at the return differed in %s, so some pages may be "
			    "misnamed or missed",
			    text_count(experiment->totals.layout_mismatches, "trial").text);
}

void experiment_describe(const struct experiment *experiment, const struct sampler *sampler,
			 enum mode mode, const sample_list *controls, struct result *head,
			 struct method *method)
{
	const struct session *session = &experiment->session;
	const struct target *target = &session->target;

	describe_target(session, &head->target, method);
	machine_record_init(&head->machine, target->counter.resolution_ns);
	method->backend = xstrdup(experiment->backend->ops->name);
	method->mode = xstrdup(mode_names[mode]);
	method->pool = experiment_moves(experiment) && experiment->pool ?
			       text_utf8(experiment->pool->name) :
			       NULL;
	method->rest = experiment_moves(experiment) && experiment->rest ?
			       text_utf8(experiment->rest->name) :
			       NULL;
	method->restart = xstrdup(session->restart->name);
	method->restart_reason =
		session->restart_reason ? text_utf8(session->restart_reason) : NULL;
	method->then = target->spec.then_kill ? xstrdup("kill") : NULL;
	method->input = experiment->spec.input ? text_utf8(experiment->spec.input) : NULL;
	method->regions = regions_format(experiment->spec.regions);
	method->statistic = xstrdup(SUMMARY_STATISTIC);
	method->cpu = target->scheduling.cpus.target;
	method->realtime = target->scheduling.target_priority && !session->threaded;
	method->pid = target->spec.pid;
	method->seed = (int64_t)experiment->spec.seed;
	method->baseline_ns = compare_time_ns(controls);
	method->sweep_ns = experiment->totals.pass_ns ?
				   experiment->totals.pass_ns / (double)experiment->totals.count :
				   NAN;
	method->trials += (int64_t)(sampler->trials + experiment->backend->discarded_trials);

	warn_of_method(experiment, head, method);
	warn_of_refusals(experiment, &head->warnings);
	if (target->location.match.entries.count)
		symbol_warnings_add(&target->mappings, target->location.mapping,
				    target->location.match.entries.at[0], target->spec.function,
				    &head->warnings);
	if (sampler->out_of_time)
		warning_add_time_limit(&head->warnings);
	session_warn(session, &head->warnings);
}
