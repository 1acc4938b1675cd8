#include "commands/inject/inject_run.h"

#include <math.h>

#include "commands/inject/intensity_sweep.h"
#include "commands/inject/result_builder.h"

static bool needs_calibration(const struct inject_config *config)
{
	/* Steering a best-effort command is not calibrated, since its speed may change. */
	bool needs = config->sweeps || config->searches || (config->steers && !config->best_effort);

	vec_each(level, &config->levels)
		needs |= level->kind != LEVEL_INTENSITY;
	return needs;
}

static struct error *search(struct testbed *testbed, const struct calibration *calibration,
			    intensity_point_list *points, struct injection_result *result)
{
	struct tolerance tolerance;
	struct error *error = intensity_search(&testbed->ops, calibration, points, &tolerance);

	if (!error || tolerance.intensity)
		inject_result_add_tolerance(result, &tolerance);
	return error;
}

static struct error *steer(struct testbed *testbed, const struct calibration *calibration,
			   intensity_point_list *points, struct injection_result *result)
{
	CLEANUP(control_log_deinit) struct control_log log = { 0 };
	struct error *error =
		testbed_steer(testbed, calibration->rates.count ? calibration : NULL, &log);
	struct error *command_error = supervised_command_check(&testbed->injectors.supervised);

	if (command_error && command_error->cause != CAUSE_INTERRUPTED)
		warning_add(&result->head.warnings, "load_ended", command_error->hint, "%s",
			    command_error->message);
	error_free(command_error);
	if (!log.total.calls)
		return error ?:
			       error_new(STATUS_FAILED,
					 "let it run longer, or leave --steer out to repeat a "
					 "single call",
					 "%s was called only %s, too few to steer by",
					 testbed->config->target.function,
					 text_count(testbed->task.live.calls, "time").text);
	vec_append(points, control_log_point(&log, testbed->ops.quantile));
	control_log_timeline(&log, testbed->ops.bound, result);
	if (!testbed->out_of_time)
		return error;
	testbed->out_of_time = false;
	error_free(error);
	return NULL;
}

static struct error *run_experiments(struct testbed *testbed, struct calibration *calibration,
				     intensity_point_list *points, struct injection_result *result)
{
	const struct inject_config *config = testbed->config;

	if (needs_calibration(config))
		TRY(calibration_init(calibration, &testbed->ops));
	if (config->sweeps || config->levels.count)
		TRY(intensity_sweep(&testbed->ops, calibration, config->levels.at,
				    config->levels.count, points));
	if (config->searches)
		return search(testbed, calibration, points, result);
	return config->steers ? steer(testbed, calibration, points, result) : NULL;
}

static struct error *run_with_control(struct testbed *testbed, enum control control,
				      struct injection_result *result)
{
	CLEANUP(calibration_deinit) struct calibration calibration = { 0 };
	intensity_point_list points AUTO_VEC = { 0 };

	TRY(testbed_start(testbed, control));

	struct error *error = run_experiments(testbed, &calibration, &points, result);

	inject_result_add_points(result, testbed, &points,
				 calibration.rates.count ? calibration_full_per_s(&calibration) :
							   testbed->injectors.full_per_s);
	return error;
}

struct error *inject_run(struct testbed *testbed, struct injection_result *result)
{
	enum control asked = testbed->config->control;
	struct error *error = NULL;

	inject_result_begin(result, testbed);
	for (enum control control = CONTROL_VOLUNTARY; !error && control < CONTROL_BOTH;
	     control++) {
		if (asked == control || asked == CONTROL_BOTH)
			error = run_with_control(testbed, control, result);
	}
	result->head.complete = !error;
	if (!result->points.count)
		return error;
	inject_result_end(result, testbed);
	if (!error || !testbed->out_of_time)
		return error;
	warning_add_time_limit(&result->head.warnings);
	error_free(error);
	return NULL;
}
