#include "experiment/profile_match.h"

#include <inttypes.h>

#include "target/whole_run.h"
#include "util/text.h"

#define PROFILE_AGAIN_HINT "profile this build again with \"bbprof profile\""

static struct error *other_build(const struct result *head, struct error *error)
{
	return error_hint(error, "measure this build with \"bbprof %s\"", head->kind->name);
}

struct error *match_result_build(const struct target *target, const struct result *head,
				 const struct method *method, const char *name)
{
	const struct object *program = target_program(target);

	if (program && !method_mapping_of_build(method, program->build_id))
		return other_build(
			head,
			error_new(STATUS_USAGE, NULL,
				  "%s is for another program, or another build of %s", name,
				  target->location.execs ? program->path : target->spec.program));
	if (head->machine.page_bytes != (int64_t)page_bytes())
		return other_build(head, error_new(STATUS_USAGE, NULL,
						   "%s is for pages of %" PRId64 " bytes", name,
						   head->machine.page_bytes));
	vec_each(file, &target->mappings.files) {
		if (program && file->object && method_build_id(method, file->name) &&
		    !method_mapping_of_build(method, file->object->build_id))
			return other_build(head,
					   error_new(STATUS_USAGE, NULL,
						     "%s was measured with another build of %s",
						     name, file->name));
	}
	return NULL;
}

struct error *match_libraries(const struct run *run, const struct result *head,
			      const struct method *method, const char *name)
{
	struct mapping_table *mappings = &run->target->mappings;
	CLEANUP(maps_deinit) struct maps maps;

	TRY(maps_read(&maps, run->tid, MAPS_BRIEF));
	vec_each(vma, &maps.vmas) {
		if ((vma->prot & PROT_EXEC) && vma->path[0] == '/')
			mapping_table_load(mappings, &maps, vma, &(mapping_id){ 0 });
	}
	return match_result_build(run->target, head, method, name);
}

struct error *match_build(const struct target *target, const struct profile *profile,
			  const char *name)
{
	AUTO_FREE char *function = text_utf8(target->spec.function);

	if (profile_is_legacy(profile))
		return error_new(
			STATUS_USAGE, PROFILE_AGAIN_HINT,
			"%s is from the original BBProf, and does not say which pages it means",
			name);
	if (is_whole_run(profile->head.target.function) && !is_whole_run(function))
		return error_new(STATUS_USAGE, "leave the function out, or profile it first",
				 "%s is a profile of the whole run, not of \"%s\"", name, function);
	if (is_whole_run(function) && !is_whole_run(profile->head.target.function))
		return error_new(
			STATUS_USAGE,
			"name that function after the program, or profile the whole run first",
			"%s is a profile of the function \"%s\", not of the whole run", name,
			profile->head.target.function);
	if (strcmp(profile->head.target.function, function) != 0)
		return error_new(STATUS_USAGE, "profile this function first, or name another file",
				 "%s is a profile of the function \"%s\", not \"%s\"", name,
				 profile->head.target.function, function);
	return match_result_build(target, &profile->head, &profile->method, name);
}

static bool same_args(const struct target_record *target, char *const *args)
{
	vec_each(saved, &target->args) {
		AUTO_FREE char *arg = *args ? text_utf8(*args++) : NULL;

		if (!arg || strcmp(arg, *saved) != 0)
			return false;
	}
	return !*args;
}

/* Returns why @experiment cannot add to @profile, to follow "it was measured", or NULL. */
static const char *method_difference(const struct experiment *experiment,
				     const struct profile *profile)
{
	CLEANUP(machine_record_deinit) struct machine_record machine;

	machine_record_init(&machine, 0);
	if (!same_args(&profile->head.target, experiment->spec.target.args))
		return "with other arguments";
	if ((experiment->session.call != CALL_LONGEST &&
	     profile->method.call_first != (int64_t)experiment->session.call) ||
	    method_more_calls(&profile->method) != experiment->spec.target.more_calls)
		return "for another call";
	if (strcmp(profile->method.backend, experiment->backend->ops->name) != 0)
		return "with another back end";
	if (strcmp(profile->method.pool ?: "", experiment->pool ? experiment->pool->name : "") !=
		    0 ||
	    strcmp(profile->method.rest ?: "", experiment->rest ? experiment->rest->name : "") != 0)
		return "with other pools";
	if (experiment->spec.mode != MODE_DEFAULT &&
	    strcmp(profile->method.mode, mode_names[experiment->spec.mode]) != 0)
		return "in another mode";
	if (profile->method.others_cached != experiment_keeps_others_cached(experiment))
		return "with all other pages evicted, which hid their impacts";
	/* In keep mode, the baseline depends on which pages are selected. */
	if (experiment->spec.mode == MODE_KEEP &&
	    method_regions(&profile->method) != experiment->spec.regions)
		return "in keep mode with other regions";
	if (strcmp(profile->head.machine.cpu, machine.cpu) != 0)
		return "on another processor";
	if (profile->meters[METER_EVENT].count || profile->meters[METER_PHASE].count)
		return "with events or phases, whose samples are not kept";
	vec_each(page, &profile->pages) {
		if ((page->group_pages < 2 && !page->trials.count) || !profile->controls.count)
			return "without keeping its samples";
	}
	return NULL;
}

struct error *match_method(const struct experiment *experiment, const struct profile *profile,
			   const char *name)
{
	TRY(match_build(&experiment->session.target, profile, name));

	const char *difference = method_difference(experiment, profile);

	if (!difference)
		return NULL;
	return error_new(STATUS_USAGE, "repeat the command that made it, or leave --append out",
			 "cannot append to %s: it was measured %s", name, difference);
}

void match_warn_incomplete(const struct profile *profile, warning_list *warnings)
{
	if (!profile->head.complete)
		warning_add(
			warnings, "incomplete_profile", MATCH_FINISH_HINT,
			"the profile was cut short, so its order is rough and it may lack pages");
}

/*
 * Finds the mapping that a result calls @name. Programs and libraries are matched by build ID, so
 * they may have been renamed.
 */
static bool find_mapping(const struct mapping_table *mappings, const struct method *method,
			 const char *name, mapping_id *id)
{
	const char *build = method_build_id(method, name);

	if (text_starts_with(name, "[anon:")) {
		*id = MAPPING_FIRST_ANON + strtoul(name + strlen("[anon:"), NULL, 10);
		return true;
	}
	/* A temporary file may have another name in this run. */
	vec_each(file, &mappings->files) {
		const string_list *names = &method->temporary_files;

		*id = MAPPING_FIRST_FILE + (file - mappings->files.at);
		if (!build && file->ordinal && file->ordinal <= names->count &&
		    strcmp(names->at[file->ordinal - 1], name) == 0)
			return true;
	}
	for (*id = 0; *id < MAPPING_FIRST_FILE + mappings->files.count; ++*id) {
		const struct object *object = mapping_table_object(mappings, *id);
		AUTO_FREE char *candidate = mapping_table_name(mappings, *id);

		if (build && object ? strcmp(object->build_id, build) == 0 :
				      strcmp(candidate, name) == 0)
			return true;
	}
	return false;
}

bool match_key(const struct mapping_table *mappings, const struct method *method,
	       const struct page_record *record, struct page *key)
{
	*key = (struct page){ .offset = record->offset, .region = record->region };
	return find_mapping(mappings, method, record->mapping, &key->mapping);
}

uint32_t match_page(const struct mapping_table *mappings, const struct footprint *footprint,
		    const struct profile *profile, const struct page_record *record)
{
	struct page key;
	const struct page *page = match_key(mappings, &profile->method, record, &key) ?
					  footprint_find(footprint, &key) :
					  NULL;

	return page ? (uint32_t)(page - footprint->pages.at) : MATCH_NONE;
}

uint32_t *match_pages(const struct experiment *experiment, const struct profile *profile)
{
	uint32_t *indices = xcalloc(profile->pages.count, sizeof(*indices));

	for (size_t i = 0; i < profile->pages.count; i++)
		indices[i] =
			match_page(&experiment->session.target.mappings,
				   &experiment->session.footprint, profile, &profile->pages.at[i]);
	return indices;
}
