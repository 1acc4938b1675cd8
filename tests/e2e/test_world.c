/* After any command, everything outside the target is as after one plain run, or as before. */
#include <fcntl.h>
#include <signal.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "roi_helpers.h"
#include "targets/world.h"
#include "util/text.h"

#define LIST_FILES                                                                          \
	"cd world && find . -printf '%p %y %m %n %l\\n' | sort && find . -type f | sort | " \
	"xargs cksum"

static char *shell(const char *script)
{
	return succeeds(run_with((struct launch){ .program = "/bin/sh" }, "-c", script)).out;
}

/* What targets/world.c can reach. */
struct world {
	int fifo, datagrams, server, queue, semaphore, memory;
};

static int bind_socket(int type, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	listen(fd, 1000);
	return fd;
}

static key_t own_key(void)
{
	return 0x62620000 + getpid();
}

static struct world make_world(void)
{
	shell("rm -rf world && mkdir -p world/folder world/empty && cd world && mkfifo fifo && "
	      "for f in a b folder/d mapped inherited; do echo $f >$f; done && ln -s a link && "
	      "seq 1000 >input");
	return (struct world){ open("world/fifo", O_RDWR | O_NONBLOCK | O_CLOEXEC),
			       bind_socket(SOCK_DGRAM, "world/datagrams"),
			       bind_socket(SOCK_STREAM, "world/server"),
			       msgget(own_key(), IPC_CREAT | 0600),
			       semget(own_key(), 1, IPC_CREAT | 0600),
			       shmget(own_key(), 1, IPC_CREAT | 0600) };
}

static char *drain(int fd)
{
	char *all = "", part[4096];

	for (ssize_t got; (got = read(fd, part, sizeof(part))) > 0;)
		all = formatted("%s%.*s", all, (int)got, part);
	close(fd);
	return all;
}

static int count_signals(void)
{
	sigset_t set;
	int count = 0;

	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	sigprocmask(SIG_BLOCK, &set, NULL);
	while (sigtimedwait(&set, NULL, &(struct timespec){ 0 }) > 0)
		count++;
	return count;
}

/* Describes all of @world, and takes it down. */
static char *end_world(struct world world)
{
	const char *memory = shmat(world.memory, NULL, 0);
	char *connections = "";
	struct msqid_ds queue;

	for (int fd; (fd = accept4(world.server, NULL, NULL, SOCK_NONBLOCK)) >= 0;)
		connections = formatted("%s(%s)", connections, drain(fd));
	close(world.server);
	assert_int_equal(msgctl(world.queue, IPC_STAT, &queue), 0);

	char *text = formatted(
		"fifo %s\ndatagrams %s\nconnections %s\nsignals %d\nSystem V %d %d %d\n%s",
		drain(world.fifo), drain(world.datagrams), connections, count_signals(),
		(int)queue.msg_qnum, semctl(world.semaphore, 0, GETVAL), *memory,
		shell(LIST_FILES));

	shmdt(memory);
	msgctl(world.queue, IPC_RMID, NULL);
	semctl(world.semaphore, 0, IPC_RMID);
	shmctl(world.memory, IPC_RMID, NULL);
	return text;
}

static void inherit_a_file(void)
{
	dup2(open("world/inherited", O_RDWR | O_CLOEXEC), WORLD_INHERITED_FD);
	setenv("TMPDIR", "tmp", 1);
}

/* Each is run by a shell, in which "$0" is bbprof and "$1" the target. */
static const char *const commands[] = {
	"profile -n1 --regions=stack $1 work",
	"profile -n1 --regions=stack --call=longest $1 work",
	"profile -n1 --regions=stack --call=1-2 $1 work",
	"rank -n1 --regions=stack $1 work",
	"migrate -n1 --regions=stack --top=1 --pool=default $1 work",
	"inject -n5 --interfere=read:64K --intensity=1 $1 work",
	"profile --list-calls $1 work",
};

static void check_seed(int seed, int kinds, const char *command, bool must_succeed)
{
	char *arguments = formatted("%d %d %d %d %d", seed, seed % 2, kinds, getpid(), own_key());
	struct launch launch = { "/bin/sh", inherit_a_file };
	bool places_pages = text_starts_with(command, "run");
	char *untouched = end_world(make_world());
	struct world world = make_world();

	succeeds(run_with(launch, "-c", formatted("exec $0 %s", arguments),
			  strstr(command, "./counted") ?: target("world")));

	char *plain = end_world(world);

	shell("rm -f bbprof-*; mkdir -p tmp");
	if (places_pages) {
		world = make_world();
		succeeds(run_with(launch, "-c",
				  formatted("exec $0 %s --no-plot -o profile.json -- %s",
					    commands[0], arguments),
				  built("bbprof"), target("world")));
		end_world(world);
	}
	world = make_world();

	struct finished run = run_with(launch, "-c",
				       formatted("exec $0 %s %s -- %s", command,
						 places_pages ? "" : "--no-plot", arguments),
				       built("bbprof"), target("world"));
	char *after = end_world(world);

	if ((run.status && must_succeed) ||
	    (strcmp(after, plain) != 0 && !(run.status && strcmp(after, untouched) == 0)))
		fail_msg("%s -- %s gave status %d: %s\n%s\nand a plain run:\n%s", command,
			 arguments, run.status, run.err, after, plain);
	if (run.status)
		fails_with(run, 1, "--");
	assert_string_equal(shell("ls tmp"), "");
}

static int seeds(void)
{
	return (int)strtol(getenv("BBPROF_WORLD_SEEDS") ?: "21", NULL, 10);
}

TEST(programs_with_ordinary_effects_are_measured_and_have_them_once)
{
	for (int seed = 0; seed < seeds(); seed++)
		check_seed(seed, WORLD_ORDINARY_KINDS, commands[seed % ARRAY_SIZE(commands)], true);
}

TEST(no_effect_of_any_kind_is_repeated)
{
	for (int seed = 1000; seed < 1000 + seeds(); seed++)
		check_seed(seed, WORLD_ALL_KINDS, commands[seed % ARRAY_SIZE(commands)], false);
}

TEST(a_search_for_a_plan_repeats_no_effect)
{
	for (int seed = 0; seed < seeds() / 3; seed++) {
		check_seed(seed, WORLD_ORDINARY_KINDS, "migrate -n2 --pool=huge $1 work", true);
		check_seed(seed, WORLD_ALL_KINDS,
			   "migrate -n2 --pool=auto --time-limit=14s $1 work", false);
	}
}

TEST(run_and_roi_have_the_effects_once)
{
	use_clang();
	cc("--all", roi_source("world.c"), "-pthread", "-o", "counted");
	for (int seed = 3000; seed < 3000 + seeds() / 7; seed++) {
		check_seed(seed, WORLD_ALL_KINDS, "roi ./counted", true);
		check_seed(seed, WORLD_ORDINARY_KINDS,
			   "run -i profile.json --pool=default --top=1 $1 work", true);
	}
}

TEST(regulate_repeats_no_effect)
{
	require_perf();
	for (int seed = 2000; seed < 2000 + seeds() / 3; seed++) {
		const char *experiment = seed % 3 ? "--experiment=slowdown -n1" : "";

		check_seed(
			seed, WORLD_ALL_KINDS,
			formatted(
				"regulate --source=event:task-clock --no-proof --budget=1G/s %s $1",
				experiment),
			!*experiment);
	}
}

#define FILES                                                                              \
	"rm -rf world && mkdir -p world/tree/sub && cd world && seq 20000 | rev >data && " \
	"seq 9 >tree/sub/x && seq 99 >tree/y && tar cf tree.tar --mtime=@0 tree && "       \
	"sqlite3 bank.db 'create table a(bal); insert into a values(1000)' && "            \
	"sed s/5/five/ tree/y | diff -u --label y --label y tree/y - >y.diff; "            \
	"git init -q --template= . && "
/* The index of git holds the times of files. */
#define CONTENTS "cd world && git ls-files -s && rm -f .git/index && cd .. && " LIST_FILES

TEST(programs_of_debian_that_change_files_are_measured_and_change_them_once)
{
	/* The program, bbprof's options, the function, and the program's arguments. */
	static const char *const cases[][4] = {
		{ "sort", "", "write", "-o data data" },
		{ "sed", "", "rename", "-i s/1/11/ data" },
		{ "gzip", "", "write", "-n data" },
		{ "bzip2", "--call=longest", "BZ2_compressBlock", "data" },
		{ "xz", "", "lzma_code", "-0 data" },
		{ "tar", "--call=2", "write", "xf tree.tar --transform s/tree/copy/" },
		{ "sqlite3", "--call=longest", "sqlite3_step",
		  "bank.db 'update a set bal=bal-10'" },
		{ "git", "", "deflate", "add data tree" },
		{ "patch", "", "fwrite", "tree/y y.diff" },
		{ "mv", "", "renameat2", "data moved" },
		{ "dd", "", "write", "if=tree/y of=data oflag=append conv=notrunc" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *const *words = cases[i];

		print_message("%s\n", words[0]);
		shell(formatted(FILES "%s %s", words[0], words[3]));

		char *plain = shell(CONTENTS);

		shell(formatted(
			FILES
			"'%s' profile -n1 --no-plot --regions=stack -o ../p.json %s %s %s -- %s",
			built("bbprof"), words[1], words[0], words[2], words[3]));
		assert_string_equal(shell(CONTENTS), plain);
		assert_true(json_is_true(json_object_get(load("p.json"), "complete")));
	}
}

TEST(an_extra_run_removes_a_folder_only_once_it_is_empty)
{
	shell("mkdir full && touch full/file");
	succeeds(bbprof("profile", "-n1", "--no-plot", "--regions=stack", "sh", "work", "--", "-c",
			"! rmdir full && rm full/file && rmdir full && exec \"$0\" 9",
			target("calls")));
	assert_int_equal(access("full", F_OK), -1);
}
