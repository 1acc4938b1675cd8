/*
 * world SEED THREADS KINDS PID KEY
 *
 * Has random effects in the folder "world" before work(), in it and after it. They are drawn from
 * the first KINDS of the table below. Signals go to PID, and KEY names System V objects.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "target.h"
#include "world.h"

static uint64_t seed, kinds;
static pid_t bystander;
static key_t key;
static int early_log, early_input;
static volatile char *early_map;

static const char *any_file(void)
{
	static const char *const names[] = { "a", "b", "c", "folder/d", "new/e", "link" };

	return names[next_random(&seed) % (sizeof(names) / sizeof(*names))];
}

/* What is written depends on what was read, so that a repeated effect shows in many ways. */
static void put(int fd)
{
	char text[64] = "";

	(void)!read(early_input, text, 3);
	dprintf(fd, "%s %u\n", text, next_random(&seed));
}

static void put_in(const char *name, int flags)
{
	int fd = open(name, flags, 0644);

	put(fd);
	close(fd);
}

static void append(void)
{
	put_in(any_file(), O_WRONLY | O_CREAT | O_APPEND);
}

static void overwrite(void)
{
	put_in(any_file(), O_WRONLY | O_CREAT | (next_random(&seed) % 2 ? O_TRUNC : O_EXCL));
}

static void count_up(void)
{
	int fd = open(any_file(), O_RDWR);
	char byte = 0;

	(void)!pread(fd, &byte, 1, 0);
	byte++;
	(void)!pwrite(fd, &byte, 1, 0);
	close(fd);
}

static void change_names(void)
{
	const char *first = any_file(), *second = any_file();

	switch (next_random(&seed) % 6) {
	case 0:
		unlink(first);
		break;
	case 1:
		rename(first, second);
		break;
	case 2:
		(void)!link(first, second);
		break;
	case 3:
		(void)!symlink(first, second);
		break;
	case 4:
		mkdir("new", 0755);
		break;
	default:
		rmdir("empty");
	}
}

static void change_metadata(void)
{
	int fd = open(any_file(), O_RDONLY);
	struct stat info;

	if (!fstat(fd, &info))
		fchmod(fd, (info.st_mode + 1) & 0677);
	close(fd);
	(void)!truncate(any_file(), 2);
}

static void use_early_log(void)
{
	put(early_log);
}

static void use_early_map(void)
{
	early_map[0]++;
}

static void use_inherited_file(void)
{
	put(WORLD_INHERITED_FD);
}

static void write_to_fifo(void)
{
	put_in("fifo", O_WRONLY);
}

static void send_through(int type, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, type, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", name);
	if (type == SOCK_DGRAM && next_random(&seed) % 2)
		sendto(fd, "hello", 5, 0, (struct sockaddr *)&address, sizeof(address));
	else if (!connect(fd, (struct sockaddr *)&address, sizeof(address)))
		put(fd);
	close(fd);
}

static void send_datagram(void)
{
	send_through(SOCK_DGRAM, "datagrams");
}

static void send_signal(void)
{
	kill(bystander, SIGRTMIN);
}

static void act(void);

static void act_in_child(void)
{
	pid_t child = fork();

	if (!child) {
		act();
		_exit(0);
	}
	next_random(&seed);
	waitpid(child, NULL, 0);
}

static void run_shell(void)
{
	/* NOLINTNEXTLINE(cert-env33-c): the effect itself */
	(void)!system("echo shell >>b; mv b c; cp c b");
}

static void connect_to_server(void)
{
	send_through(SOCK_STREAM, "server");
}

static void use_system_v(void)
{
	struct {
		long type;
		char text[1];
	} message = { 1, "m" };

	switch (next_random(&seed) % 3) {
	case 0:
		msgsnd(msgget(key, 0), &message, sizeof(message.text), 0);
		break;
	case 1:
		semop(semget(key, 0, 0), &(struct sembuf){ .sem_op = 1 }, 1);
		break;
	default:
		++*(volatile char *)shmat(shmget(key, 0, 0), NULL, 0);
	}
}

/* mknodat() stands for the calls that bbprof cannot hold back, such as those of io_uring. */
static void make_fifo(void)
{
	char name[32];

	snprintf(name, sizeof(name), "fifo%d", access("fifo0", F_OK) ? 0 : 1);
	mkfifo(name, 0644);
}

static void (*const effects[WORLD_ALL_KINDS])(void) = {
	append,		 overwrite,	count_up,      change_names,	   change_names,
	change_metadata, use_early_log, use_early_map, use_inherited_file, write_to_fifo,
	send_datagram,	 send_signal,	act_in_child,  run_shell,	   connect_to_server,
	use_system_v,	 make_fifo,
};

static void act(void)
{
	for (int left = (int)(next_random(&seed) % 4); left; left--)
		effects[next_random(&seed) % kinds]();
}

MEASURED static void work(void)
{
	spin(20000);
	/* So many harmless calls make bbprof use its seccomp filter. */
	for (int left = next_random(&seed) % 2 ? 10 : 0; left; left--)
		getppid();
	act();
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	CHECK(argc == 6 && !chdir("world"));
	seed = strtoull(argv[1], NULL, 10);
	kinds = strtoull(argv[3], NULL, 10);
	bystander = (pid_t)strtol(argv[4], NULL, 10);
	key = (key_t)strtol(argv[5], NULL, 10);
	if (is(argv[2], "1"))
		CHECK(!pthread_create(&thread, NULL, idle, NULL));
	early_input = open("input", O_RDONLY);
	/* In some runs nothing is opened for writing before the call. */
	if (next_random(&seed) % 3) {
		early_log = open("log", O_WRONLY | O_CREAT | O_APPEND, 0644);
		early_map = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED,
				 open("mapped", O_RDWR), 0);
		act();
	} else {
		early_log = STDOUT_FILENO;
		early_map = allocate(1, 1);
	}
	work();
	work();
	act();
	return 0;
}
