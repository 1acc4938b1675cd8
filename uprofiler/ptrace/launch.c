#include "ptrace/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/capability.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "platform/capability.h"
#include "ptrace/event.h"
#include "util/file.h"
#include "util/text.h"

#define QUERY_PERSONALITY 0xffffffff

/* With these, glibc takes all blocks from one heap that only grows. */
static char *const heap_settings[] = { "MALLOC_MMAP_MAX_=0", "MALLOC_TRIM_THRESHOLD_=68719476736" };

static bool has_variable(const struct launcher *launcher, const char *setting)
{
	vec_each(variable, &launcher->environment) {
		if (strncmp(*variable, setting, strcspn(setting, "=") + 1) == 0)
			return true;
	}
	return false;
}

struct error *launcher_init(struct launcher *launcher, const char *program, char *const *args,
			    const struct inheritance *inheritance)
{
	*launcher = (struct launcher){ .path = file_find_program(program),
				       .signals = &inheritance->signals };
	if (!launcher->path) {
		struct error *error = error_new(STATUS_USAGE, "check the name, or give its path",
						"no program \"%s\" in PATH", program);

		return access(program, F_OK) ? error :
					       error_hint(error, "did you mean ./%s?", program);
	}

	vec_push(&launcher->argv, (char *)program);
	for (; *args; args++)
		vec_push(&launcher->argv, *args);
	vec_push(&launcher->argv, NULL);

	for (char **variable = inheritance->environment; *variable; variable++)
		vec_push(&launcher->environment, *variable);
	for (size_t i = 0; i < ARRAY_SIZE(heap_settings); i++) {
		if (!has_variable(launcher, heap_settings[i]))
			vec_push(&launcher->environment, heap_settings[i]);
	}
	vec_push(&launcher->environment, NULL);
	return NULL;
}

void launcher_deinit(struct launcher *launcher)
{
	free(launcher->path);
	vec_free(&launcher->argv);
	vec_free(&launcher->environment);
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

/* A /proc of an outer namespace lists an id for each level, and its numbers are other processes'.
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
			 "/proc is missing, or is not that of bbprof's PID namespace");
}

struct error *launcher_check(const struct launcher *launcher)
{
	TRY(check_proc());
	if (access(launcher->path, X_OK))
		return error_errno(STATUS_USAGE,
				   errno == EACCES ? "make it executable with chmod +x" :
						     "the program was not found; check its path",
				   "cannot run %s", launcher->path);
	if (getuid() != 0 && gains_privileges(launcher->path))
		return error_new(
			STATUS_MACHINE,
			"run bbprof as root, or profile a copy that has no such privileges",
			"%s is set-user-ID, set-group-ID or has capabilities, which a traced "
			"program loses",
			launcher->path);
	return NULL;
}

bool launch_disables_aslr(void)
{
	int persona = personality(QUERY_PERSONALITY);
	bool allowed = persona >= 0 && personality(persona | ADDR_NO_RANDOMIZE) >= 0;

	if (allowed)
		personality(persona);
	return allowed || file_read_number(2, "/proc/sys/kernel/randomize_va_space") == 0;
}

/* Returns only on failure. bbprof may have threads, so everything here is async-signal-safe. */
static void become_target(const struct launcher *launcher, const int fds[3], cap_t caps, int tracer)
{
	int persona = personality(QUERY_PERSONALITY), ready = 0;

	for (int fd = 0; fd < 3; fd++) {
		if (dup2(fds[fd], fd) < 0)
			return;
	}
	if (persona >= 0)
		personality(persona | ADDR_NO_RANDOMIZE);
	/* A huge page would hide which of its small pages are used. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	if (!capability_become(caps))
		return;

	if (write(tracer, &ready, sizeof(ready)) != sizeof(ready) ||
	    read(tracer, &ready, sizeof(ready)) != sizeof(ready))
		return;
	signals_restore(launcher->signals);
	execve(launcher->path, launcher->argv.at, launcher->environment.at);
}

static struct error *seize(struct tracee *tracee, int child)
{
	int number = ESRCH;

	if (read(child, &number, sizeof(number)) != sizeof(number) || number) {
		TRY(signals_check());
		errno = number;
		return error_system("cannot prepare a process for the target");
	}
	TRY(tracee_seize(tracee));
	scheduling_place_target(tracee->scheduling, tracee->pid);
	return file_write_all(child, &number, sizeof(number)) ?
		       NULL :
		       error_system("cannot start the target");
}

static struct error *await_exec(struct tracee *tracee, const char *path, int child)
{
	struct event event;
	int number = ESRCH;

	do {
		TRY(event_next(tracee, &event));
	} while (event.kind == EVENT_SIGNAL);
	if (event.kind == EVENT_EXEC)
		return tracee_open_memory(tracee);

	errno = read(child, &number, sizeof(number)) == sizeof(number) ? number : ESRCH;
	return error_errno(STATUS_USAGE,
			   errno == ENOENT ?
				   "the loader that it names is missing; \"file\" shows which" :
				   "check that it runs on its own",
			   "cannot run %s", path);
}

/* Whoever waits for the end of the program's input or output must not wait for the tracer. */
static void drop_inherited_files(void)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	glob_t paths;

	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	if (glob("/proc/self/fd/*", 0, NULL, &paths))
		return;
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		int fd = (int)strtol(text_basename(paths.gl_pathv[i]), NULL, 10);

		if (fd > STDERR_FILENO && !fcntl(fd, F_GETFD))
			close(fd);
	}
	globfree(&paths);
}

/*
 * As fork(), but it is this process that sees 0. The caller goes on in one that is nobody's child
 * and has no terminal, and gets this one's id.
 */
static pid_t fork_reversed(const int pair[2])
{
	pid_t own = getpid(), tracer = fork();
	int status = 0;

	if (!tracer) {
		tracer = setsid() < 0 ? -1 : fork();
		if (tracer)
			_exit(tracer < 0 || !file_write_all(pair[0], &tracer, sizeof(tracer)));
		drop_inherited_files();
		return own;
	}
	if (tracer < 0 || waitpid(tracer, &status, 0) < 0 || status ||
	    read(pair[1], &tracer, sizeof(tracer)) != sizeof(tracer))
		return -1;
	signals_await_child(0);
	/* Yama would allow only an ancestor. */
	prctl(PR_SET_PTRACER, tracer, 0, 0, 0);
	return 0;
}

struct error *launcher_start(const struct launcher *launcher, const struct scheduling *scheduling,
			     const int fds[3], uint64_t deadline_ns, struct tracee *tracee)
{
	int pair[2];

	TRY(signals_check());
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return error_system("cannot start the target");

	AUTO_CLOSE int child = pair[0];
	cap_t caps = capability_of_user();
	pid_t pid = scheduling->hands_off ? fork_reversed(pair) : fork();

	if (!pid) {
		close(pair[0]);
		/* Ctrl-C is for bbprof, which then saves its results and ends the target. */
		if (!scheduling->hands_off)
			setpgid(0, 0);
		become_target(launcher, fds, caps, pair[1]);

		int number = errno;

		_exit(send(pair[1], &number, sizeof(number), MSG_NOSIGNAL) > 0 ? STATUS_USAGE :
										 STATUS_MACHINE);
	}

	struct error *error = pid < 0 ? error_system("cannot start the target") : NULL;

	cap_free(caps);
	close(pair[1]);
	TRY(error);

	tracee_init(tracee, pid, scheduling->hands_off ? TRACEE_BORROWED : TRACEE_OWNED,
		    scheduling);
	if (!scheduling->hands_off)
		tracee_own_group(tracee);
	tracee->deadline_ns = deadline_ns;
	TRY(seize(tracee, child));
	return await_exec(tracee, launcher->path, child);
}
