#include "process/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/seccomp.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "platform/capability.h"
#include "util/file.h"
#include "util/text.h"

#define QUERY_PERSONALITY 0xffffffff
/*
 * The new process sends READY when it waits, or an errno when it fails. The caller sends READY back
 * to release it.
 */
#define READY (-1)

bool spawn_can_disable_aslr(void)
{
	int persona = personality(QUERY_PERSONALITY);
	bool allowed = persona >= 0 && personality(persona | ADDR_NO_RANDOMIZE) >= 0;

	if (allowed)
		personality(persona);
	return allowed || file_read_number(2, "/proc/sys/kernel/randomize_va_space") == 0;
}

static void send_number(int socket, int number)
{
	send(socket, &number, sizeof(number), MSG_NOSIGNAL);
}

/* Returns 0 if the other side has closed the socket. */
static int receive_number(int socket)
{
	int number = 0;

	return TEMP_FAILURE_RETRY(read(socket, &number, sizeof(number))) > 0 ? number : 0;
}

static void fix_addresses(void)
{
	int persona = personality(QUERY_PERSONALITY);

	if (persona >= 0)
		personality(persona | ADDR_NO_RANDOMIZE);
}

/*
 * Sets up the new process and calls exec. Returns only on failure. bbprof may have threads, so
 * everything here is async-signal-safe.
 */
static void become_program(const struct program *program, const struct spawn_spec *spec, cap_t caps,
			   int socket)
{
	if (spec->own_group)
		setpgid(0, 0);
	for (int fd = 0; fd < 3; fd++) {
		if (dup2(spec->fds[fd], fd) < 0)
			return;
	}
	if (spec->fixed_addresses)
		fix_addresses();
	if (spec->small_pages)
		prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	if (!capability_become(caps) ||
	    (spec->cpus && sched_setaffinity(0, sizeof(*spec->cpus), spec->cpus)))
		return;
	send_number(socket, READY);
	if (receive_number(socket) != READY)
		return;
	if (program->signals)
		signals_restore(program->signals);
	if (spec->filter.len && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
				 syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
					 SECCOMP_FILTER_FLAG_SPEC_ALLOW, &spec->filter)))
		return;
	execve(program->path, program->argv.at, program->environment.at);
}

/*
 * Closes the tracer's copies of the inherited descriptors, except standard error. Otherwise a
 * process that waits for the end of the program's input or output would wait for the tracer too.
 */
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
 * Forks with the roles reversed: the original process gets 0. The caller continues in an orphaned
 * process that has no terminal, and gets the id of the original. Returns -1 on failure.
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
	/* Without this, Yama would let only an ancestor trace this process. */
	prctl(PR_SET_PTRACER, tracer, 0, 0, 0);
	return 0;
}

struct error *spawn_init(struct spawn *spawn, const struct program *program,
			 const struct spawn_spec *spec)
{
	int pair[2];

	*spawn = (struct spawn){ .socket = -1, .path = program->path };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return error_system("cannot start %s", program->path);

	cap_t caps = capability_of_user();
	pid_t pid = spec->replaces_caller ? fork_reversed(pair) : fork();

	if (!pid) {
		close(pair[0]);
		become_program(program, spec, caps, pair[1]);
		send_number(pair[1], errno);
		_exit(STATUS_USAGE);
	}

	int number = pid < 0 ? errno : 0;

	cap_free(caps);
	close(pair[1]);
	spawn->pid = pid < 0 ? 0 : pid;
	spawn->socket = pair[0];
	errno = number ?: receive_number(spawn->socket) ?: ESRCH;
	return errno == READY ? NULL : error_system("cannot start %s", program->path);
}

struct error *spawn_replace_self(const struct program *program)
{
	cap_t caps = capability_of_user();

	if (capability_become(caps)) {
		signals_restore(program->signals);
		execve(program->path, program->argv.at, program->environment.at);
	}

	struct error *error = error_errno(STATUS_USAGE, "check that it runs on its own",
					  "cannot run %s", program->path);

	cap_free(caps);
	return error;
}

void spawn_release(const struct spawn *spawn)
{
	send_number(spawn->socket, READY);
}

struct error *spawn_check(const struct spawn *spawn)
{
	int number = receive_number(spawn->socket);
	const char *hint = "check that it runs on its own";

	if (!number)
		return NULL;
	if (number == ENOEXEC)
		hint = "start a program of another architecture through its emulator";
	if (number == ENOENT && !access(spawn->path, F_OK))
		hint = "its dynamic loader or script interpreter is missing; \"file\" shows which "
		       "one it needs";
	errno = number;
	return error_errno(STATUS_USAGE, hint, "cannot run %s", spawn->path);
}

void spawn_deinit(struct spawn *spawn)
{
	if (spawn->path)
		cleanup_close(&spawn->socket);
	*spawn = (struct spawn){ 0 };
}
