// SPDX-License-Identifier: GPL-2.0
/* Implements /dev/kprofiler: permission checks, per-file state and ioctl dispatch. */
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "bench.h"
#include "color_pools.h"
#include "memattr.h"
#include "memguard.h"
#include "place.h"
#include "pool_allocation.h"
#include "pool_mmap.h"
#include "range_pools.h"
#include "uncached_set.h"

/* The state of one open file. */
struct client {
	struct mutex lock; /* protects @set */
	struct uncached_set *set; /* pages that this file holds uncached, or NULL */
	struct mutex guards_lock; /* protects @guards */
	struct list_head guards; /* list of struct memguard */
	struct pool *pool; /* bound pool, or NULL; set at most once */
	struct buffer *buffer; /* benchmark buffer, or NULL; set at most once */
};

static const struct file_operations kprofiler_fops;

static void client_release_set(struct client *client)
{
	if (client->set)
		uncached_set_release(client->set);
	client->set = NULL;
}

/* Returns the mm of thread @pid, for mmput(), provided that the calling process traces it. */
static struct mm_struct *get_traced_mm(pid_t pid)
{
	struct task_struct *task, *tracer;
	struct mm_struct *mm = ERR_PTR(-ESRCH);

	rcu_read_lock();
	task = pid > 0 ? pid_task(find_vpid(pid), PIDTYPE_PID) : NULL;
	if (task) {
		tracer = ptrace_parent(task);
		if (tracer && same_thread_group(tracer, current))
			mm = get_task_mm(task) ?: ERR_PTR(-ESRCH);
		else
			mm = ERR_PTR(-EPERM);
	}
	rcu_read_unlock();
	return mm;
}

static int uncache_in_mm(struct client *client, struct mm_struct *mm, struct page_request *request)
{
	if (client->set && !uncached_set_is_for(client->set, mm)) {
		if (!uncached_set_is_empty(client->set))
			return -EBUSY;
		client_release_set(client);
	}
	if (!client->set) {
		struct uncached_set *set = uncached_set_acquire(mm);

		if (IS_ERR(set))
			return PTR_ERR(set);
		client->set = set;
	}
	return uncached_set_uncache(client->set, request);
}

static int do_uncache(struct client *client, struct page_request *request)
{
	struct mm_struct *mm = get_traced_mm(request->head.pid);
	int err;

	if (IS_ERR(mm))
		return PTR_ERR(mm);
	err = uncache_in_mm(client, mm, request);
	mmput(mm);
	return err;
}

static int do_restore(struct client *client, struct page_request *request)
{
	if (!request->head.count)
		client_release_set(client);
	else if (client->set)
		uncached_set_restore(client->set, request);
	return 0;
}

/* Copies in a request, and runs @operation on it under the lock of @client. */
static int ioctl_request(struct client *client, struct kprofiler_request __user *user,
			 int (*operation)(struct client *, struct page_request *))
{
	struct page_request request;
	int err = request_init(&request, user);

	if (!err)
		err = mutex_lock_killable(&client->lock);
	if (!err) {
		err = operation(client, &request);
		/* Release an empty set, so that another file can acquire the process. */
		if (client->set && uncached_set_is_empty(client->set))
			client_release_set(client);
		mutex_unlock(&client->lock);
	}
	/* Write back only on failure, so that a request that took effect cannot fail. */
	if (err && copy_to_user(user, &request.head, sizeof(request.head)))
		err = -EFAULT;
	request_deinit(&request);
	return err;
}

static int ioctl_check(struct client *client, struct kprofiler_check __user *user)
{
	struct kprofiler_check check;
	u64 *lost;
	int err;

	if (copy_from_user(&check, user, sizeof(check)))
		return -EFAULT;
	if (check.version != KPROFILER_VERSION)
		return -EPROTO;
	if (check.room > KPROFILER_MAX_RANGES)
		return -E2BIG;
	lost = kvmalloc_array(check.room, sizeof(*lost), GFP_KERNEL);
	if (!lost)
		return -ENOMEM;

	check.held_pages = 0;
	check.lost_pages = 0;
	err = mutex_lock_killable(&client->lock);
	if (err)
		goto free;
	if (client->set)
		uncached_set_check(client->set, &check, lost);
	mutex_unlock(&client->lock);

	if (copy_to_user(u64_to_user_ptr(check.addresses), lost,
			 min_t(u64, check.lost_pages, check.room) * sizeof(*lost)) ||
	    copy_to_user(user, &check, sizeof(check)))
		err = -EFAULT;
free:
	kvfree(lost);
	return err;
}

static struct pool *client_pool(struct client *client)
{
	/*
	 * Pairs with cmpxchg() in client_bind_pool(). client->lock cannot protect the pointer:
	 * mmap() reads it under the mmap lock, which nests inside client->lock.
	 */
	return smp_load_acquire(&client->pool);
}

static int do_place(struct pool *pool, struct page_request *request, u8 *outcomes)
{
	struct mm_struct *mm = get_traced_mm(request->head.pid);
	int err;

	if (IS_ERR(mm))
		return PTR_ERR(mm);
	pool_allocation_reap();
	pool_reclaim(pool);
	err = request->pages ? place_pages(pool, mm, request, outcomes) : 0;
	mmput(mm);
	return err;
}

static int ioctl_place(struct client *client, struct kprofiler_placement __user *user)
{
	struct pool *pool = client_pool(client);
	struct page_request request;
	int err = request_init(&request, &user->request);
	u8 *outcomes = NULL;
	u64 user_outcomes = 0;

	if (!err)
		err = get_user(user_outcomes, &user->outcomes);
	if (!err && !pool)
		err = -ENODEV;
	if (!err && request.pages > totalram_pages())
		err = -E2BIG;
	if (!err) {
		outcomes = kvzalloc(request.pages, GFP_KERNEL);
		err = outcomes ? do_place(pool, &request, outcomes) : -ENOMEM;
	}
	if (err) {
		if (copy_to_user(&user->request, &request.head, sizeof(request.head)))
			err = -EFAULT;
	} else if (copy_to_user(u64_to_user_ptr(user_outcomes), outcomes, request.pages)) {
		err = -EFAULT;
	}
	kvfree(outcomes);
	request_deinit(&request);
	return err;
}

static int client_bind_pool(struct client *client, struct pool *pool)
{
	pool_get(pool);
	if (!cmpxchg(&client->pool, NULL, pool))
		return 0;
	pool_put(pool);
	return -EBUSY;
}

/* Returns a reference on the pool that @cmd acts on, which only POOL_CREATE creates. */
static struct pool *find_or_create_pool(unsigned int cmd, const struct kprofiler_pool *spec)
{
	struct pool *pool = NULL;

	if (spec->version != KPROFILER_VERSION)
		return ERR_PTR(-EPROTO);
	if (!memchr(spec->name, '\0', sizeof(spec->name)))
		return ERR_PTR(-EINVAL);
	pool_allocation_reap();
	if (spec->name[0] || cmd == KPROFILER_IOC_POOL_INFO)
		pool = pool_find(spec->name, spec->index);
	if (cmd != KPROFILER_IOC_POOL_CREATE)
		return pool ?: ERR_PTR(-ENOENT);
	if (!pool)
		return colors_create(spec);
	pool_put(pool);
	return ERR_PTR(-EEXIST);
}

static int do_pool_command(struct client *client, unsigned int cmd, struct pool *pool)
{
	pool_reclaim(pool);
	switch (cmd) {
	case KPROFILER_IOC_POOL_CREATE:
		return pool->name[0] ? pool_publish(pool) : client_bind_pool(client, pool);
	case KPROFILER_IOC_POOL_REMOVE:
		return pool->kind == KPROFILER_POOL_COLORS ? pool_unpublish(pool) : -EPERM;
	case KPROFILER_IOC_POOL_BIND:
		return client_bind_pool(client, pool);
	default:
		return 0;
	}
}

static int ioctl_pool(struct client *client, unsigned int cmd, void __user *user)
{
	struct kprofiler_pool *spec = memdup_user(user, sizeof(*spec));
	struct pool *pool;
	int err;

	if (IS_ERR(spec))
		return PTR_ERR(spec);
	pool = find_or_create_pool(cmd, spec);
	err = PTR_ERR_OR_ZERO(pool);
	if (!err) {
		err = do_pool_command(client, cmd, pool);
		pool_describe(pool, spec);
		pool_put(pool);
		if (copy_to_user(user, spec, sizeof(*spec)))
			err = -EFAULT;
	}
	kfree(spec);
	return err;
}

static int ioctl_buffer(struct client *client, struct kprofiler_buffer __user *user)
{
	struct pool *pool = client_pool(client);
	struct kprofiler_buffer spec;
	struct buffer *buffer;
	int err = 0;

	if (copy_from_user(&spec, user, sizeof(spec)))
		return -EFAULT;
	if (spec.version != KPROFILER_VERSION)
		return -EPROTO;
	if (!spec.bytes || !PAGE_ALIGNED(spec.bytes) || spec.reserved || spec.node < NUMA_NO_NODE ||
	    spec.flags & ~(KPROFILER_BUFFER_UNCACHED | KPROFILER_BUFFER_HUGE) ||
	    (pool && spec.node != NUMA_NO_NODE))
		return -EINVAL;
	buffer = buffer_new(pool, PHYS_PFN(spec.bytes), spec.flags);
	if (IS_ERR(buffer))
		return PTR_ERR(buffer);

	if (spec.node != NUMA_NO_NODE && !buffer_is_on_node(buffer, spec.node))
		err = -EXDEV;
	if (!err)
		err = put_user(buffer_actual_flags(buffer), &user->flags);
	if (!err && cmpxchg(&client->buffer, NULL, buffer))
		err = -EBUSY;
	if (err)
		buffer_put(buffer);
	return err;
}

/* Returns a reference on the buffer of @fd, or NULL unless @fd is this device and has one. */
static struct buffer *find_buffer(int fd)
{
	struct file *file = fget(fd);
	struct buffer *buffer = NULL;

	if (!file)
		return NULL;
	if (file->f_op == &kprofiler_fops) {
		struct client *client = file->private_data;

		/* Pairs with cmpxchg() in ioctl_buffer(). */
		buffer = smp_load_acquire(&client->buffer);
	}
	if (buffer)
		buffer_get(buffer);
	fput(file);
	return buffer;
}

static int ioctl_guard(struct client *client, unsigned int cmd, void __user *user)
{
	int err = mutex_lock_killable(&client->guards_lock);

	if (err)
		return err;
	err = cmd == KPROFILER_IOC_GUARD ? memguard_set(&client->guards, user) :
					   memguard_report(&client->guards, user);
	mutex_unlock(&client->guards_lock);
	return err;
}

static int ioctl_info(struct kprofiler_info __user *user)
{
	struct kprofiler_info info = {
		.version = KPROFILER_VERSION,
		.page_bytes = PAGE_SIZE,
		.max_pages = uncached_set_max_pages(),
		.held_pages = uncached_set_total_pages(),
	};

	return copy_to_user(user, &info, sizeof(info)) ? -EFAULT : 0;
}

static long kprofiler_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	void __user *user = (void __user *)arg;

	/* The file may have been passed on, or the capability dropped, since open(). */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;

	switch (cmd) {
	case KPROFILER_IOC_INFO:
		return ioctl_info(user);
	case KPROFILER_IOC_UNCACHE:
		return ioctl_request(file->private_data, user, do_uncache);
	case KPROFILER_IOC_RESTORE:
		return ioctl_request(file->private_data, user, do_restore);
	case KPROFILER_IOC_CHECK:
		return ioctl_check(file->private_data, user);
	case KPROFILER_IOC_POOL_INFO:
	case KPROFILER_IOC_POOL_CREATE:
	case KPROFILER_IOC_POOL_REMOVE:
	case KPROFILER_IOC_POOL_BIND:
		return ioctl_pool(file->private_data, cmd, user);
	case KPROFILER_IOC_PLACE:
		return ioctl_place(file->private_data, user);
	case KPROFILER_IOC_BUFFER:
		return ioctl_buffer(file->private_data, user);
	case KPROFILER_IOC_BENCH:
		return bench_ioctl(user, find_buffer);
	case KPROFILER_IOC_GUARD:
	case KPROFILER_IOC_GUARD_REPORT:
		return ioctl_guard(file->private_data, cmd, user);
	default:
		return -ENOTTY;
	}
}

static int kprofiler_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct pool *pool = client_pool(file->private_data);

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	return pool ? mapping_mmap(pool, vma) : -ENODEV;
}

static int kprofiler_open(struct inode *inode, struct file *file)
{
	struct client *client;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	client = kzalloc(sizeof(*client), GFP_KERNEL);
	if (!client)
		return -ENOMEM;
	mutex_init(&client->lock);
	mutex_init(&client->guards_lock);
	INIT_LIST_HEAD(&client->guards);
	file->private_data = client;
	return nonseekable_open(inode, file);
}

static int kprofiler_release(struct inode *inode, struct file *file)
{
	struct client *client = file->private_data;

	memguard_release_all(&client->guards);
	client_release_set(client);
	if (client->buffer)
		buffer_put(client->buffer);
	if (client->pool)
		pool_put(client->pool);
	kfree(client);
	return 0;
}

static const struct file_operations kprofiler_fops = {
	.owner = THIS_MODULE,
	.open = kprofiler_open,
	.release = kprofiler_release,
	.unlocked_ioctl = kprofiler_ioctl,
	.mmap = kprofiler_mmap,
};

static struct miscdevice kprofiler_miscdev = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KPROFILER_NAME,
	.fops = &kprofiler_fops,
	.mode = 0600,
};

static int __init kprofiler_init(void)
{
	int err;

	if (!memattr_supported())
		return -ENODEV;
	err = bench_init();
	if (err)
		return err;
	err = memguard_init();
	if (err)
		goto exit_bench;
	err = regions_publish();
	if (err)
		goto unpublish_pools;
	err = misc_register(&kprofiler_miscdev);
	if (err)
		goto unpublish_pools;
	return 0;

unpublish_pools:
	pool_unpublish_all();
	memguard_exit();
exit_bench:
	bench_exit();
	return err;
}

static void __exit kprofiler_exit(void)
{
	misc_deregister(&kprofiler_miscdev);
	memguard_exit();
	bench_exit();
	uncached_set_synchronize();
	pool_allocation_synchronize();
	pool_unpublish_all();
	WARN_ON(uncached_set_total_pages());
}

module_init(kprofiler_init);
module_exit(kprofiler_exit);

MODULE_DESCRIPTION("Page cacheability and placement, benchmarks and memory budgets, for bbprof");
MODULE_LICENSE("GPL");
