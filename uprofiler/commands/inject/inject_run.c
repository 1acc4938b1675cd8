#include "commands/inject/inject_run.h"

#include <math.h>

#include "commands/inject/intensity_sweep.h"
#include "commands/inject/result_builder.h"

static bool needs_calibration(const struct brief *brief)
{
	/* A command's speed is its own, and may change. */
	bool needs = brief->sweeps || brief->searches || (brief->steers && !brief->best_effort);

	vec_each(level, &brief->levels)
		needs |= level->kind != LEVEL_INTENSITY;
	return needs;
}

static struct error *search(struct testbed *testbed, const struct calibration *calibration,
			    response_list *responses, struct injection_result *result)
{
	struct tolerance tolerance;
	struct error *error = tolerance_search(&testbed->plant, calibration, responses, &tolerance);

	if (!error || tolerance.intensity)
		dossier_add_tolerance(result, &tolerance);
	return error;
}

static struct error *steer(struct testbed *testbed, const struct calibration *calibration,
			   response_list *responses, struct injection_result *result)
{
	CLEANUP(logbook_deinit) struct logbook log = { 0 };
	struct error *error =
		testbed_steer(testbed, calibration->rates.count ? calibration : NULL, &log);
	struct error *load = escort_check(&testbed->injectors.escort);

	if (load && load->cause != CAUSE_INTERRUPTED)
		warning_add(&result->head.warnings, "load_ended", load->hint, "%s", load->message);
	error_free(load);
	if (!log.total.calls)
		return error ?:
			       error_new(STATUS_FAILED,
					 "let it run longer, or leave --steer out to repeat a "
					 "single call",
					 "%s was called only %s, too few to steer by",
					 testbed->brief->target.function,
					 text_count(testbed->task.live.calls, "time").text);
	vec_append(responses, logbook_response(&log, testbed->plant.quantile));
	logbook_timeline(&log, testbed->plant.bound, result);
	if (!testbed->out_of_time)
		return error;
	testbed->out_of_time = false;
	error_free(error);
	return NULL;
}

static struct error *experiment(struct testbed *testbed, struct calibration *calibration,
				response_list *responses, struct injection_result *result)
{
	const struct brief *brief = testbed->brief;

	if (needs_calibration(brief))
		TRY(calibration_init(calibration, &testbed->plant));
	if (brief->sweeps || brief->levels.count)
		TRY(sweep_run(&testbed->plant, calibration, brief->levels.at, brief->levels.count,
			      responses));
	if (brief->searches)
		return search(testbed, calibration, responses, result);
	return brief->steers ? steer(testbed, calibration, responses, result) : NULL;
}

static struct error *use_control(struct testbed *testbed, enum control control,
				 struct injection_result *result)
{
	CLEANUP(calibration_deinit) struct calibration calibration = { 0 };
	response_list responses AUTO_VEC = { 0 };

	TRY(testbed_start(testbed, control));

	struct error *error = experiment(testbed, &calibration, &responses, result);

	dossier_add_points(result, testbed, &responses,
			   calibration.rates.count ? calibration_full_per_s(&calibration) :
						     testbed->injectors.full_per_s);
	return error;
}

struct error *campaign_run(struct testbed *testbed, struct injection_result *result)
{
	enum control asked = testbed->brief->control;
	struct error *error = NULL;

	dossier_open(result, testbed);
	for (enum control control = CONTROL_VOLUNTARY; !error && control < CONTROL_BOTH;
	     control++) {
		if (asked == control || asked == CONTROL_BOTH)
			error = use_control(testbed, control, result);
	}
	result->head.complete = !error;
	if (!result->points.count)
		return error;
	dossier_close(result, testbed);
	if (!error || !testbed->out_of_time)
		return error;
	warning_add_time_limit(&result->head.warnings);
	error_free(error);
	return NULL;
}
