#include "process/program.h"

#include <errno.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "util/file.h"

struct error *program_init(struct program *program, const char *name, char *const *args,
			   const struct startup_env *startup)
{
	*program =
		(struct program){ .path = file_find_program(name), .signals = &startup->signals };
	if (!program->path) {
		struct error *error = error_new(STATUS_USAGE, "check the name, or give its path",
						"no program \"%s\" in PATH", name);

		return access(name, F_OK) ? error : error_hint(error, "did you mean ./%s?", name);
	}

	vec_push(&program->argv, (char *)name);
	for (; *args; args++)
		vec_push(&program->argv, *args);
	vec_push(&program->argv, NULL);

	for (char **variable = startup->environment; *variable; variable++)
		vec_push(&program->environment, *variable);
	vec_push(&program->environment, NULL);
	return NULL;
}

void program_deinit(struct program *program)
{
	free(program->path);
	vec_free(&program->argv);
	vec_free(&program->environment);
}

void program_set_variable(struct program *program, char *setting, bool replace)
{
	char **last = &program->environment.at[program->environment.count - 1];

	for (char **variable = program->environment.at; variable < last; variable++) {
		if (strncmp(*variable, setting, strcspn(setting, "=") + 1) == 0) {
			*variable = replace ? setting : *variable;
			return;
		}
	}
	*last = setting;
	vec_push(&program->environment, NULL);
}

static bool gains_privileges(const char *path)
{
	struct statvfs mount;
	struct stat info;

	if (stat(path, &info) || statvfs(path, &mount) || (mount.f_flag & ST_NOSUID) ||
	    prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
		return false;

	cap_t caps = cap_get_file(path);
	bool has_caps = caps;

	cap_free(caps);
	return has_caps || ((info.st_mode & S_ISUID) && info.st_uid != getuid()) ||
	       ((info.st_mode & S_ISGID) && (info.st_mode & S_IXGRP) && info.st_gid != getgid());
}

/*
 * Checks that /proc belongs to bbprof's PID namespace. In the /proc of an outer namespace, NSpid
 * lists one id for each level, and the ids that bbprof knows name other processes.
 */
static struct error *check_proc(void)
{
	AUTO_FREE char *status = file_read("/proc/self/status");
	const char *ids = file_field(status, "NSpid") ?: "";

	if (!status && errno != ENOENT)
		return error_system("cannot read /proc/self/status");
	if (status && ids[strcspn(ids, "\t\n")] != '\t')
		return NULL;
	return error_new(STATUS_MACHINE, "mount a /proc for it, as \"unshare --mount-proc\" does",
			 "/proc is missing, or belongs to another PID namespace than bbprof");
}

struct error *program_check_traceable(const struct program *program)
{
	TRY(check_proc());
	if (access(program->path, X_OK))
		return error_errno(STATUS_USAGE,
				   errno == EACCES ? "make it executable with chmod +x" :
						     "the program was not found; check its path",
				   "cannot run %s", program->path);
	if (getuid() != 0 && gains_privileges(program->path))
		return error_new(
			STATUS_MACHINE,
			"run bbprof as root, or profile a copy that has no such privileges",
			"%s is set-user-ID, set-group-ID or has capabilities, which a traced "
			"program loses",
			program->path);
	return NULL;
}
