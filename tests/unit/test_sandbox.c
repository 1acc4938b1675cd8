/* The sandbox's decisions on single system calls, with this process as the extra run. */
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "effects/sandbox.h"
#include "support.h"
#include "util/proc.h"

static enum action action_on(struct syscall call)
{
	struct sandbox *sandbox = sandbox_new(&(descriptor_list){ 0 });
	CLEANUP(decision_deinit)
	struct decision decision =
		sandbox_decide(&(struct request){ sandbox, getpid(), .call = &call });

	sandbox_free(sandbox);
	return decision.action;
}

TEST(the_types_of_sockets_are_told_apart)
{
	static const int types[] = { SOCK_STREAM, SOCK_DGRAM, SOCK_SEQPACKET };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		AUTO_CLOSE int fd = socket(AF_UNIX, types[i], 0);

		assert_int_equal(proc_socket_type(getpid(), fd), types[i]);
	}
	assert_int_equal(proc_socket_type(getpid(), -1), 0);
}

TEST(a_file_cannot_be_truncated_through_an_empty_path)
{
	const uint64_t empty_path = 1 << 26;
	AUTO_CLOSE int fd = open("file", O_RDONLY | O_CREAT, 0600);
	struct syscall call = { SYS_openat, .args = { fd, (uintptr_t) "", O_WRONLY | O_TRUNC } };

	assert_int_equal(action_on(call), ACTION_ALLOW);
	call.args[2] |= empty_path;
	assert_int_equal(action_on(call), ACTION_SKIP);
}

TEST(a_child_cannot_get_an_empty_mount_namespace)
{
	uint64_t flags = 0;
	struct syscall call = { SYS_clone3, .args = { (uintptr_t)&flags } };

	assert_int_equal(action_on(call), ACTION_ALLOW);
	flags = 1ULL << 37;
	assert_int_equal(action_on(call), ACTION_STOP);
}
