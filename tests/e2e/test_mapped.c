/* Code that is not where, or not what, the path of its mapping says. */
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "service.h"

#define LIBRARY "lib/libservice.so"

/* Takes /proc/PID/map_files away from root. An ordinary user never has it. */
static void drop_map_files(void)
{
	prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN, 0, 0, 0);
	prctl(PR_CAPBSET_DROP, CAP_CHECKPOINT_RESTORE, 0, 0, 0);
}

static struct finished profile_loader(const char *how, const char *function)
{
	return run_with(PREPARED(drop_map_files), "profile", QUICK, "--backend=cold",
			"--regions=libs", "--restart=exec", target("loader"), function, "--", how,
			target("libmodule.so"));
}

TEST(a_library_without_a_lasting_path_is_found_and_named)
{
	succeeds(profile_loader("memfd", "hidden"));
	assert_non_null(page_of(load(PROFILE), "marks", 2));
	succeeds(profile_loader("deleted", "hidden"));
	assert_non_null(page_of(load(PROFILE), "marks", 2));
	succeeds(profile_loader("closed", "exported"));
	assert_non_null(page_of(load(PROFILE), "marks", 1));
}

static struct service start_service(const char *library, void (*prepare)(void))
{
	const char *program = copy_here(target("service-library"), "service");

	assert_int_equal(chmod(program, 0755) || mkdir("lib", 0755), 0);
	copy_here(target(library), LIBRARY);
	return service_start((struct launch){ program, prepare }, "plain");
}

static void profile(const struct service *service, void (*prepare)(void), const char *function)
{
	succeeds(collect(start(PREPARED(prepare), "profile", QUICK, "--regions=libs",
			       service->option, function)));
	service_end(service);
}

static struct service start_and_upgrade(void)
{
	struct service service = start_service("libservice.so", NULL);

	assert_int_equal(rename(copy_here(target("libservice-padded.so"), "new"), LIBRARY), 0);
	service_note_state(&service);
	return service;
}

TEST(root_reads_a_library_that_an_upgrade_has_replaced)
{
	require_root();

	struct service service = start_and_upgrade();

	profile(&service, NULL, "libservice:work");
	assert_non_null(page_of(load(PROFILE), "table", 0));
}

TEST(the_exports_of_a_replaced_library_are_read_from_memory)
{
	struct service service = start_and_upgrade();

	profile(&service, drop_map_files, "libservice:exported_work");
	assert_contains(read_file(PROFILE, NULL), "\"mapping\": \"libservice.so\"");
}

/* Mounts "inside" on "lib" in a new mount namespace, below @root. */
static void enter_namespace_at(const char *root)
{
	char *here = getcwd(NULL, 0);

	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    (*root && mount("/", root, NULL, MS_REC | MS_BIND, NULL)) ||
	    mount("inside", formatted("%s%s/lib", root, here), NULL, MS_BIND, NULL) ||
	    (*root && (chroot(root) || chdir(here))))
		_exit(99);
	free(here);
}

static void enter_namespace(void)
{
	enter_namespace_at("");
}

static void enter_chroot(void)
{
	enter_namespace_at("jail");
}

/* The function is private, so finding it takes both the library and the debug file from inside. */
static void profile_inside(void (*enter)(void))
{
	require_root();
	assert_int_equal(mkdir("inside", 0755) || mkdir("jail", 0755), 0);
	copy_here(target("libservice-split.so"), "inside/libservice.so");
	copy_here(target("libservice-split.so.debug"), "inside/libservice-split.so.debug");

	struct service service = start_service("libservice-padded.so", enter);

	profile(&service, drop_map_files, "work");
	assert_non_null(page_of(load(PROFILE), "table", 0));
}

TEST(a_process_in_another_mount_namespace_has_its_own_libraries)
{
	profile_inside(enter_namespace);
}

TEST(a_process_in_a_chroot_has_its_own_libraries)
{
	profile_inside(enter_chroot);
}

TEST(a_program_that_a_wrapper_starts_in_a_mount_namespace_is_the_one_inside)
{
	require_root();
	assert_int_equal(chmod(copy_here(target("plain"), "inside"), 0755), 0);
	copy_here(target("plus"), "program");
	succeeds(bbprof("profile", QUICK, "--backend=cold", "--regions=data", "unshare", "host",
			"--", "-m", "sh", "-c", "mount --bind inside program && exec ./program"));
	assert_non_null(page_of(load(PROFILE), "marks", 6));
}
