/* Decides which counter stands for each block and each access of a function. */
#include "pass.h"

#include <map>

#include <llvm/Analysis/MemoryBuiltins.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace bbprof
{
namespace
{
/* In instructions of x86-64, for the correction of the time. One on memory counts as two. */
constexpr uint32_t add_cost = 2, place_cost = 5, find_cost = 6, clone_cost = 8, step_cost = 10;

/* Where an access goes: a place, or a pointer whose place only a run can tell. */
struct Target {
	bbprof_place place;
	Value *base;
};

bool is_vtable(const Value *object)
{
	const auto *load = dyn_cast<LoadInst>(object);
	const MDNode *tag = load ? load->getMetadata(LLVMContext::MD_tbaa) : nullptr;

	return tag && tag->isTBAAVtableAccess();
}

bbprof_place place_of_object(const Value *object, const TargetLibraryInfo &library)
{
	const auto *argument = dyn_cast<Argument>(object);
	const auto *call = dyn_cast<CallBase>(object);

	if (isa<AllocaInst>(object) || (argument && argument->hasByValAttr()))
		return BBPROF_STACK;
	if (isa<GlobalValue>(object) || is_vtable(object) ||
	    (call && call->getCalledFunction() &&
	     has_prefix(call->getCalledFunction()->getName(), "llvm.threadlocal.address")))
		return BBPROF_STATIC;
	if (object->getType()->getPointerAddressSpace() || isAllocationFn(object, &library))
		return BBPROF_HEAP;
	return BBPROF_PLACES;
}

/* A call that may not return, or may return in another context, ends what one counter covers. */
bool is_barrier(const CallBase &call)
{
	return isa<InvokeInst>(call) ||
	       (!isa<IntrinsicInst>(call) && !call.isInlineAsm() && runtime_name(call) != "scan" &&
		!(call.willReturn() && call.doesNotThrow()));
}

bool is_steppable_copy(Instruction &instruction)
{
	auto *call = dyn_cast<CallInst>(&instruction);
	auto *intrinsic = dyn_cast<MemIntrinsic>(&instruction);
	StringRef name =
		call && call->getCalledFunction() ? call->getCalledFunction()->getName() : "";

	if (intrinsic)
		return !intrinsic->isVolatile() && !name.contains(".inline.") &&
		       none_of(intrinsic->args(), [](Use &use) {
			       return use->getType()->isPointerTy() &&
				      use->getType()->getPointerAddressSpace();
		       });
	return (name == "memcpy" || name == "memmove" || name == "memset") &&
	       !call->isMustTailCall();
}

class Counting
{
      public:
	Counting(const Job &of_job, Function &counting, const BlockSet &plain)
	    : job(of_job), function(counting), flow(counting, plain),
	      sheet(counting, of_job.chart.descriptor())
	{
	}

	void run(StringRef name)
	{
		describe();
		find_loops(flow);
		find_sets(flow, job.settings.naive);
		for (BasicBlock *block : flow.order) {
			for (const Access &access : traffic[block].accesses)
				targets[&access] = target_of(access);
		}
		if (!job.settings.naive)
			hoist_loops(flow, job.library);

		uint32_t index = !flow.plain.empty();

		for (BasicBlock *block : flow.order) {
			if (traffic[block].mix[BBPROF_MIX_INSTRUCTIONS] || block->isEntryBlock())
				ids[block] = job.chart.add_block(*block, name, index++,
								 traffic[block].mix);
		}
		for (BasicBlock *block : flow.order)
			count_accesses(block);
		for (BasicBlock *block : flow.order)
			count_executions(block);
		finish();
	}

      private:
	/* Where a set's count is taken, and how many executions of some block each stands for. */
	struct Site {
		Set *set;
		bool in_steps;
		uint64_t weight;
		Instruction *before;
	};

	struct Counter {
		uint32_t index;
		uint16_t words;
	};

	struct Running {
		Site site;
		uint64_t bytes;
	};

	void describe_call(CallBase &call, BasicBlock *block)
	{
		Function *callee = callee_of(call), *clone = job.clones.direct(callee);
		std::string name = "(indirect call)";
		LibFunc known;

		if (isa<IntrinsicInst>(call) || call.isInlineAsm() || !runtime_name(call).empty())
			return;
		allow_writes(call);
		if (clone) {
			call.setCalledOperand(clone);
			return;
		}
		if (isa<GlobalValue>(call.getCalledOperand()))
			name = readable_name(call.getCalledOperand()->getName());
		if (redirect_handover(call, job.clones))
			return;
		/* The code generator knows such functions by name, and a jump must keep its target.
		 */
		if (callee && (job.library.getLibFunc(*callee, known) ||
			       call.hasFnAttr(Attribute::ReturnsTwice) ||
			       has_prefix(name, "__cxa_") || has_prefix(name, "__kmpc_")))
			traffic[block].unseen.push_back(name);
		else
			lookups.emplace_back(&call, name);
	}

	/* Returns the block that holds the rest, if it has to be split. */
	BasicBlock *describe_block(BasicBlock *block)
	{
		SmallVector<Instruction *> instructions;

		for (Instruction &instruction : *block)
			instructions.push_back(&instruction);
		for (Instruction *instruction : instructions) {
			auto *call = dyn_cast<CallBase>(instruction);
			Instruction *next = instruction->getNextNonDebugInstruction();

			if (!repeated.count(instruction))
				describe_instruction(*instruction, traffic[block]);
			if (!call || describe_library_call(*call, job.library, traffic[block]))
				continue;

			bool barrier = is_barrier(*call);

			describe_call(*call, block);
			if (!barrier)
				continue;
			flow.barriers.insert(block);
			/* A tail call has to stay one. */
			if (next && !isa<ReturnInst, UnreachableInst>(next))
				return block->splitBasicBlock(next);
		}
		return nullptr;
	}

	void describe()
	{
		SmallVector<BasicBlock *> blocks;

		repeated = find_repeated_loads(function, job.library);
		for (BasicBlock &block : function) {
			if (!flow.plain.count(&block))
				blocks.push_back(&block);
		}
		for (BasicBlock *block : blocks) {
			while (block)
				block = describe_block(block);
		}
		for (auto &[block, own] : traffic) {
			for (const Access &access : own.accesses)
				flow.bytes[block] += access.times ? 0 : access.bytes;
		}
	}

	Target target_of(const Access &access)
	{
		SmallVector<const Value *> objects;

		if (!access.pointer)
			return { BBPROF_HEAP, nullptr };
		getUnderlyingObjects(access.pointer, objects, &flow.loops, 0);

		auto place = [&](const Value *object) {
			return place_of_object(object, job.library);
		};
		bbprof_place first = objects.empty() ? BBPROF_PLACES : place(objects[0]);

		if (first != BBPROF_PLACES &&
		    all_of(objects, [&](const Value *object) { return place(object) == first; }))
			return { first, nullptr };

		Value *base = getUnderlyingObject(access.pointer, 0);

		if (objects.size() == 1 &&
		    flow.dominators.dominates(objects[0], access.instruction))
			base = const_cast<Value *>(objects[0]);
		return { BBPROF_PLACES,
			 job.settings.naive || isa<Constant>(base) ? access.pointer : base };
	}

	/* Leaves each hoisted loop in which @base stays the same. */
	Site site_of(BasicBlock *block, Value *base, Instruction *before)
	{
		Site site = { flow.set_of[block], false, 1, before };

		while (site.set->loop && (!base || site.set->loop->isLoopInvariant(base))) {
			if (!site.set->trips)
				return { site.set, true, site.weight, site.set->step_start };
			site = { site.set->parent, false, site.weight * site.set->trips,
				 site.set->entry };
		}
		return site;
	}

	Value *amount_at(const Site &site)
	{
		return site.in_steps ? site.set->step_trips : Builder(site.before).getInt64(1);
	}

	/* What runs in a step is charged to the block before the loop. */
	void charge(const Site &site, uint32_t instructions)
	{
		costs[(site.in_steps ? site.set->entry : site.before)->getParent()] += instructions;
	}

	Value *place_at(Value *base, Instruction *before)
	{
		for (Loop *loop = flow.loops.getLoopFor(before->getParent());
		     loop && !job.settings.naive && loop->isLoopInvariant(base) &&
		     flow.entries.count(loop);
		     loop = loop->getParentLoop())
			before = flow.entries[loop];
		for (Value *place : places[base]) {
			if (flow.dominators.dominates(place, before))
				return place;
		}

		Builder at(before);

		costs[before->getParent()] += place_cost;
		places[base].push_back(sheet.place_of(at, base));
		return places[base].back();
	}

	Counter add_counter(const Site &site, Value *base, Value *amount)
	{
		uint16_t words = base ? BBPROF_PLACES : 1;
		Counter counter = { job.chart.add_counter(words), words };
		Value *place = base ? place_at(base, site.before) : nullptr;
		Builder at(site.before);

		sheet.add(at, counter.index, place, amount);
		charge(site, add_cost);
		return counter;
	}

	/* A counter by place also serves whoever needs only its sum. */
	Counter counter_at(const Site &site, Value *base)
	{
		auto key = std::make_tuple(site.set, site.in_steps, base);

		if (job.settings.naive)
			return add_counter(site, base, amount_at(site));
		if (!counters.count(key)) {
			counters[key] = add_counter(site, base, amount_at(site));
			counters.try_emplace({ site.set, site.in_steps, nullptr }, counters[key]);
		}
		return counters[key];
	}

	void add_term(BasicBlock *block, Counter counter, uint64_t weight, bbprof_meaning meaning,
		      bbprof_place place = BBPROF_HEAP, StringRef name = "")
	{
		job.chart.add_term({ ids[block], counter.index, uint32_t(weight), 0,
				     uint8_t(meaning), uint8_t(place), counter.words },
				   name);
	}

	void count_variable(BasicBlock *block, const Access &access, const Target &target)
	{
		Site site = { nullptr, false, 1, access.ready };
		Builder at(access.ready);

		add_term(block, add_counter(site, target.base, access.times), access.bytes,
			 access.meaning, target.place);
		if (target.place == BBPROF_STACK)
			return;
		charge(site, add_cost);
		if (is_steppable_copy(*access.instruction)) {
			copies[access.instruction].first = access.times;
			copies[access.instruction].second++;
		} else {
			sheet.add_running(at,
					  at.CreateMul(access.times, at.getInt64(access.bytes)));
		}
	}

	void count_accesses(BasicBlock *block)
	{
		for (const Access &access : traffic[block].accesses) {
			const Target &target = targets[&access];
			Site site = site_of(block, nullptr, access.instruction);

			if (access.times) {
				count_variable(block, access, target);
				continue;
			}
			if (target.place != BBPROF_STACK)
				running.insert({ { site.set, site.in_steps }, { site, 0 } })
					.first->second.bytes += access.bytes * site.weight;
			if (!target.base && !job.settings.naive)
				continue;
			site = site_of(block, target.base, access.instruction);
			add_term(block, counter_at(site, target.base), access.bytes * site.weight,
				 access.meaning, target.place);
		}
	}

	void count_executions(BasicBlock *block)
	{
		if (!ids.count(block))
			return;

		Site site = site_of(block, nullptr, first_statement(*block));
		Counter counter = counter_at(site, nullptr);

		add_term(block, counter, site.weight, BBPROF_EXECUTIONS);
		for (const std::string &name : traffic[block].unseen)
			add_term(block, counter, site.weight, BBPROF_UNSEEN, BBPROF_HEAP, name);
		for (const Access &access : traffic[block].accesses) {
			if (!access.times && !targets[&access].base && !job.settings.naive)
				add_term(block, counter, access.bytes * site.weight, access.meaning,
					 targets[&access].place);
		}
	}

	void finish()
	{
		for (auto &[key, sum] : running) {
			Builder at(sum.site.before);

			sheet.add_running(
				at, at.CreateMul(amount_at(sum.site), at.getInt64(sum.bytes)));
			charge(sum.site, add_cost + (sum.site.in_steps ? step_cost : 0));
		}
		for (auto &[call, name] : lookups) {
			Counter counter = { job.chart.add_counter(1), 1 };

			add_term(call->getParent(), counter, 1, BBPROF_UNSEEN, BBPROF_HEAP, name);
			sheet.call_clone(*call, counter.index);
			costs[call->getParent()] += clone_cost;
		}
		for (auto &[call, copy] : copies)
			sheet.add_running_in_steps(*cast<CallBase>(call), copy.first, copy.second);

		std::vector<BasicBlock *> finders = sheet.plan(flow);

		for (BasicBlock *block : finders)
			costs[block] += find_cost;
		charge_blocks();
		sheet.lower(finders);
		if (job.settings.throttle.accesses)
			throttle();
		skip_needless_scans(function);
	}

	void throttle()
	{
		std::vector<const Access *> accesses;

		for (BasicBlock *block : flow.order) {
			for (const Access &access : traffic[block].accesses) {
				if (targets[&access].place != BBPROF_STACK)
					accesses.push_back(&access);
			}
		}
		throttle_accesses(accesses);
	}

	/* A block with no count of its own passes its costs to one of its set, or else upwards. */
	void charge_blocks()
	{
		DenseMap<Set *, uint32_t> counted;

		for (BasicBlock *block : flow.order) {
			if (ids.count(block))
				counted.try_emplace(flow.set_of[block], ids[block]);
		}
		for (auto [block, cost] : costs) {
			DomTreeNode *node = flow.dominators.getNode(block);

			while (node && !counted.count(flow.set_of.lookup(node->getBlock())))
				node = node->getIDom();
			if (ids.count(block))
				job.chart.add_cost(ids[block], cost);
			else if (node)
				job.chart.add_cost(counted[flow.set_of[node->getBlock()]], cost);
		}
	}

	const Job &job;
	Function &function;
	Flow flow;
	Sheet sheet;
	SmallPtrSet<Instruction *, 8> repeated;
	std::map<BasicBlock *, Traffic> traffic;
	DenseMap<const Access *, Target> targets;
	DenseMap<BasicBlock *, uint32_t> ids, costs;
	std::vector<std::pair<CallBase *, std::string>> lookups;
	std::map<std::tuple<Set *, bool, Value *>, Counter> counters;
	DenseMap<Value *, SmallVector<Value *, 2>> places;
	MapVector<std::pair<Set *, unsigned int>, Running> running;
	MapVector<Instruction *, std::pair<Value *, uint64_t>> copies; /* bytes and weight */
};

/* A variable that the entry's split left behind would be allocated at run time. */
void gather_variables(BasicBlock &entry)
{
	Instruction *first = nullptr;

	for (Instruction &instruction : make_early_inc_range(entry)) {
		auto *variable = dyn_cast<AllocaInst>(&instruction);

		if (!variable || !variable->isStaticAlloca())
			first = first ? first : &instruction;
		else if (first)
			variable->moveBefore(first);
	}
}
} // namespace

void count_function(const Job &job, Function &function, StringRef name, const BlockSet &plain)
{
	allow_writes(function);
	EliminateUnreachableBlocks(function);
	gather_variables(function.getEntryBlock());
	Counting(job, function, plain).run(name);
}

} // namespace bbprof
