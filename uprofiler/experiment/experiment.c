#include "experiment/experiment.h"

#include <math.h>

#include "arch/cache.h"
#include "stats/summary.h"
#include "util/clock.h"
#include "util/text.h"

#define MOST_NAMED_PAGES 4

struct error *rig_change_backend(struct rig *rig, const struct backend_ops *ops)
{
	struct backend *backend;

	TRY(backend_open(ops, &rig->session.target, &backend));
	session_end_trials(&rig->session);
	backend_close(rig->backend);
	rig->backend = backend;
	return NULL;
}

bool rig_moves(const struct rig *rig)
{
	return rig->backend->ops->moves_pages;
}

enum direction rig_direction(const struct rig *rig)
{
	return rig->spec.mode == MODE_KEEP ? DIRECTION_FASTER : DIRECTION_SLOWER;
}

struct error *rig_init(struct rig *rig, const struct rig_spec *spec)
{
	rig->spec = *spec;
	rig->emulated = cache_is_emulated();
	if (spec->time_limit_ns)
		rig->deadline_ns = clock_now_ns() + spec->time_limit_ns;
	rig->session.deadline_ns = rig->deadline_ns;
	rig->session.census.most_ns = spec->time_limit_ns / 3;
	TRY(session_init(&rig->session, &spec->target));
	if (spec->pool)
		TRY(pool_open(spec->pool, &rig->pool));
	if (spec->rest)
		TRY(pool_open(spec->rest, &rig->rest));
	TRY(rig_change_backend(rig, spec->backend));
	if (rig->spec.mode == MODE_DEFAULT)
		rig->spec.mode = rig->backend->ops->default_mode;
	return NULL;
}

void rig_deinit(struct rig *rig)
{
	session_end_trials(&rig->session);
	backend_close(rig->backend);
	session_deinit(&rig->session);
	pool_close(&rig->pool);
	pool_close(&rig->rest);
	*rig = (struct rig){ 0 };
}

struct sampler rig_sampler(struct rig *rig,
			   struct error *(*trial)(void *, uint32_t, struct outcome *),
			   void *context)
{
	memset(&rig->tally, 0, sizeof(rig->tally));
	rig->backend->spoiled = 0;
	return (struct sampler){
		trial, context, { rig->spec.seed }, rig->deadline_ns, .progress = rig->spec.progress
	};
}

struct error *rig_trial(struct rig *rig, const struct selection *selection, struct outcome *outcome)
{
	struct trial_policy policy = rig->backend->ops->policy;
	struct timing timing;

	policy.context = rig->backend;
	rig->backend->selection = selection;
	TRY(session_trial(&rig->session, &policy, &timing));
	pool_tidy(selection->pool, rig->session.footprint.pages.count);
	pool_tidy(selection->rest, rig->session.footprint.pages.count);
	/* Where times mean nothing, only a page that was not moved is a reason to try again. */
	*outcome = (struct outcome){ timing.elapsed_ns,
				     rig->emulated ? rig_moves(rig) && rig->backend->lapsed :
						     timing.preempted || rig->backend->lapsed,
				     rig->session.meters.readings.at };

	if (!rig->tally.count++)
		rig->tally.mapped_bytes = timing.mapped_bytes;
	rig->tally.other_layouts += timing.mapped_bytes != rig->tally.mapped_bytes;
	rig->tally.elapsed_ns += timing.elapsed_ns;
	rig->tally.overhead_ns += timing.overhead_ns;
	rig->tally.sweep_ns += rig->backend->sweep_ns;
	return NULL;
}

const char *rig_refusal(const struct rig *rig, size_t index)
{
	const struct backend_ops *ops = rig->backend->ops;

	return ops->refusal ? ops->refusal(rig->backend, &rig->session.footprint, index) : NULL;
}

static void warn_of_refusals(const struct rig *rig, warning_list *warnings)
{
	const struct footprint *footprint = &rig->session.footprint;
	AUTO_FREE char *names = NULL;
	size_t count = 0, bytes;
	FILE *list = xmemstream(&names, &bytes);

	for (size_t i = 0; i < footprint->pages.count; i++) {
		const struct page *page = &footprint->pages.at[i];
		const char *reason = rig_refusal(rig, i);

		if (!reason || !(rig->spec.regions & 1U << page->region) ||
		    count++ >= MOST_NAMED_PAGES)
			continue;

		AUTO_FREE char *mapping = catalog_name(&rig->session.target.catalog, page->mapping);

		fprintf(list, "%s%s%+lld (%s)", count > 1 ? ", " : "", mapping,
			(long long)page->offset, reason);
	}
	fclose(list);
	if (count)
		warning_add(warnings, rig_moves(rig) ? "unmoved_pages" : "pages_kept_cached",
			    "--backend evict can measure such pages",
			    "%s stayed %s, unmeasured: %s%s", text_count(count, "page").text,
			    rig_moves(rig) ? "in place" : "cached", names,
			    count > MOST_NAMED_PAGES ? ", and more" : "");
	if (rig->backend->spoiled)
		warning_add(warnings, "lost_attribute",
			    "if there are many, turn NUMA balancing off",
			    "a page became cacheable again in %s, which did not count",
			    text_count(rig->backend->spoiled, "trial").text);
}

static void describe_target(const struct session *session, struct target_record *target,
			    struct method *method)
{
	const struct target_spec *spec = &session->target.spec;

	target->program = text_utf8(spec->program);
	target->function = text_utf8(spec->function);
	method->call_first = (int64_t)session->call;
	method->call_last = (int64_t)(session->call + spec->more_calls);
	word_list_add(&target->args, spec->args);
	vec_each(file, &session->target.catalog.files) {
		if (file->object)
			vec_push(&method->build_ids, xstrdup(file->name),
				 xstrdup(file->object->build_id));
	}
}

static void warn_of_method(const struct rig *rig, struct result *head, struct method *method)
{
	const struct cpus *cpus = &rig->session.target.scheduling.cpus;
	double overhead_ns = rig->tally.overhead_ns / (double)rig->tally.count;
	double call_ns = method->baseline_ns.value;
	warning_list *warnings = &head->warnings;

	machine_record_warn(&head->machine, warnings);
	if (method->sweep_ns > 0 && cpus_are_siblings(cpus->target, cpus->helper))
		warning_add(
			warnings, "shared_core", "name another core with --evictor-cpu",
			"the evictor and the target are threads of one core, and slow each other");
	if (method->sweep_ns > 0 && rig->session.target.crowds_helper)
		warning_add(warnings, "crowded_evictor",
			    "name a core that the program leaves alone with --evictor-cpu, or use "
			    "the kernel back end",
			    "the evictor has no core of its own: the program's threads may use "
			    "core %d too",
			    cpus->helper);
	if (call_ns < 5 * overhead_ns || call_ns < 100 * head->machine.clock_resolution_ns)
		warning_add(warnings, "too_short",
			    rig->spec.target.phases ? "name phases that are called less often" :
						      "profile a caller that does more work, or "
						      "give the function a larger input",
			    "the call takes %s, too little beside the %s that tracing it takes",
			    text_duration(call_ns).text, text_duration(overhead_ns).text);
	else if (method->sweep_ns > call_ns / 10)
		warning_add(warnings, "slow_sweep",
			    "select fewer pages with --regions, or use the kernel back end",
			    "the evictor needs %s to visit every page, too long to hurt a call of "
			    "%s much",
			    text_duration(method->sweep_ns).text, text_duration(call_ns).text);
	if (rig->tally.other_layouts)
		warning_add(warnings, "layout_changed",
			    "make the program allocate alike in every run, for instance with a "
			    "fixed seed",
			    "the memory layout at the return differed in %s, so some pages may be "
			    "misnamed or missed",
			    text_count(rig->tally.other_layouts, "trial").text);
}

void rig_describe(const struct rig *rig, const struct sampler *sampler, enum mode mode,
		  const sample_list *controls, struct result *head, struct method *method)
{
	const struct session *session = &rig->session;
	const struct target *target = &session->target;

	describe_target(session, &head->target, method);
	machine_record_init(&head->machine, target->counter.resolution_ns);
	method->backend = xstrdup(rig->backend->ops->name);
	method->mode = xstrdup(mode_names[mode]);
	method->pool = rig_moves(rig) && rig->pool ? text_utf8(rig->pool->name) : NULL;
	method->rest = rig_moves(rig) && rig->rest ? text_utf8(rig->rest->name) : NULL;
	method->restart = xstrdup(session->restart->name);
	method->restart_reason =
		session->restart_reason ? text_utf8(session->restart_reason) : NULL;
	method->regions = regions_format(rig->spec.regions);
	method->statistic = xstrdup(SUMMARY_STATISTIC);
	method->cpu = target->scheduling.cpus.target;
	method->realtime = target->scheduling.target_priority && !session->threaded;
	method->seed = (int64_t)rig->spec.seed;
	method->baseline_ns = compare_time_ns(controls);
	method->sweep_ns =
		rig->tally.sweep_ns ? rig->tally.sweep_ns / (double)rig->tally.count : NAN;
	method->trials += (int64_t)(sampler->trials + rig->backend->spoiled);

	warn_of_method(rig, head, method);
	warn_of_refusals(rig, &head->warnings);
	session_warn(session, &head->warnings);
	if (sampler->out_of_time)
		warning_add_time_limit(&head->warnings);
}
