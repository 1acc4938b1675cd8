// SPDX-License-Identifier: GPL-2.0
/* /dev/kprofiler: who may call, and the state of each open file. */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "attribute.h"
#include "hold.h"

struct client {
	struct mutex lock; /* for @hold */
	struct hold *hold; /* or NULL */
};

static void drop_hold(struct client *client)
{
	if (client->hold)
		hold_drop(client->hold);
	client->hold = NULL;
}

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

static int uncache_in(struct client *client, struct mm_struct *mm, struct page_request *request)
{
	if (client->hold && !hold_is_for(client->hold, mm)) {
		if (!hold_is_empty(client->hold))
			return -EBUSY;
		drop_hold(client);
	}
	if (!client->hold) {
		struct hold *hold = hold_take(mm);

		if (IS_ERR(hold))
			return PTR_ERR(hold);
		client->hold = hold;
	}
	return hold_uncache(client->hold, request);
}

static int uncache(struct client *client, struct page_request *request)
{
	struct mm_struct *mm = get_traced_mm(request->head.pid);
	int err;

	if (IS_ERR(mm))
		return PTR_ERR(mm);
	err = uncache_in(client, mm, request);
	mmput(mm);
	return err;
}

static int restore(struct client *client, struct page_request *request)
{
	if (!request->head.count)
		drop_hold(client);
	else if (client->hold)
		hold_restore(client->hold, request);
	return 0;
}

static int serve(struct client *client, struct kprofiler_request __user *user,
		 int (*operation)(struct client *, struct page_request *))
{
	struct page_request request;
	int err = request_init(&request, user);

	if (!err)
		err = mutex_lock_killable(&client->lock);
	if (!err) {
		err = operation(client, &request);
		/* A file that holds nothing keeps no other from the process. */
		if (client->hold && hold_is_empty(client->hold))
			drop_hold(client);
		mutex_unlock(&client->lock);
	}
	/* Only a failure has anything to tell, so a request that worked cannot fail here. */
	if (err && copy_to_user(user, &request.head, sizeof(request.head)))
		err = -EFAULT;
	request_deinit(&request);
	return err;
}

static int check(struct client *client, struct kprofiler_check __user *user)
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
	if (client->hold)
		hold_check(client->hold, &check, lost);
	mutex_unlock(&client->lock);

	if (copy_to_user(u64_to_user_ptr(check.addresses), lost,
			 min_t(u64, check.lost_pages, check.room) * sizeof(*lost)) ||
	    copy_to_user(user, &check, sizeof(check)))
		err = -EFAULT;
free:
	kvfree(lost);
	return err;
}

static int info(struct kprofiler_info __user *user)
{
	struct kprofiler_info info = {
		.version = KPROFILER_VERSION,
		.page_bytes = PAGE_SIZE,
		.max_pages = hold_max_pages(),
		.held_pages = hold_total_pages(),
	};

	return copy_to_user(user, &info, sizeof(info)) ? -EFAULT : 0;
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	void __user *user = (void __user *)argument;

	/* The file may have been passed on, or the capability given up, since it was opened. */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;

	switch (command) {
	case KPROFILER_IOC_INFO:
		return info(user);
	case KPROFILER_IOC_UNCACHE:
		return serve(file->private_data, user, uncache);
	case KPROFILER_IOC_RESTORE:
		return serve(file->private_data, user, restore);
	case KPROFILER_IOC_CHECK:
		return check(file->private_data, user);
	default:
		return -ENOTTY;
	}
}

static int device_open(struct inode *inode, struct file *file)
{
	struct client *client;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	client = kzalloc(sizeof(*client), GFP_KERNEL);
	if (!client)
		return -ENOMEM;
	mutex_init(&client->lock);
	file->private_data = client;
	return nonseekable_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	drop_hold(file->private_data);
	kfree(file->private_data);
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KPROFILER_NAME,
	.fops = &device_operations,
	.mode = 0600,
};

static int __init kprofiler_init(void)
{
	return attribute_supported() ? misc_register(&device) : -ENODEV;
}

static void __exit kprofiler_exit(void)
{
	misc_deregister(&device);
	hold_synchronize();
	WARN_ON(hold_total_pages());
}

module_init(kprofiler_init);
module_exit(kprofiler_exit);

MODULE_DESCRIPTION("Makes pages of a traced process non-cacheable, for bbprof");
MODULE_LICENSE("GPL");
