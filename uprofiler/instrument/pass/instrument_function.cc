/* Instruments one function: assigns a counter to each basic block and each access. */
#include "pass.h"

#include <map>

#include <llvm/Analysis/MemoryBuiltins.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace bbprof
{
namespace
{
/*
 * The x86-64 instructions in each piece of instrumentation, which "bbprof roi" uses to correct the
 * measured time. An instruction that updates memory counts as two.
 */
constexpr uint32_t add_cost = 2, place_cost = 5, lookup_cost = 6, clone_cost = 8, step_cost = 10;

/* Where an access goes. If place is BBPROF_PLACES, base must be classified at run time. */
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

/* Returns the place of an underlying object, or BBPROF_PLACES if it is not known statically. */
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

/*
 * Returns whether @call may fail to return, or may return in another context of regions. The code
 * before and after such a call cannot share a counter.
 */
bool is_barrier(const CallBase &call)
{
	return isa<InvokeInst>(call) ||
	       (!isa<IntrinsicInst>(call) && !call.isInlineAsm() && runtime_name(call) != "scan" &&
		!(call.willReturn() && call.doesNotThrow()));
}

/* Returns whether bbprof_rt_move() or bbprof_rt_fill() can replace @instruction. */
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

class FunctionInstrumenter
{
      public:
	FunctionInstrumenter(const CountingContext &of_context, Function &counting,
			     const BlockSet &plain)
	    : context(of_context), function(counting), flow(counting, plain),
	      counter_block(counting, of_context.metadata.descriptor())
	{
	}

	void run(StringRef name)
	{
		describe();
		find_loops(flow);
		find_counter_sets(flow, context.settings.naive);
		for (BasicBlock *block : flow.order) {
			for (const Access &access : traffic[block].accesses)
				targets[&access] = target_of(access);
		}
		if (!context.settings.naive)
			hoist_loops(flow, context.library);

		/* Index 0 is for the entry block, which is a plain block if there are any. */
		uint32_t index = !flow.plain.empty();

		for (BasicBlock *block : flow.order) {
			if (traffic[block].mix[BBPROF_MIX_INSTRUCTIONS] || block->isEntryBlock())
				ids[block] = context.metadata.add_block(*block, name, index++,
									traffic[block].mix);
		}
		for (BasicBlock *block : flow.order)
			count_accesses(block);
		for (BasicBlock *block : flow.order)
			count_executions(block);
		finish();
	}

      private:
	/* Where a counter is incremented. Each increment stands for @weight runs of a block. */
	struct Site {
		CounterSet *set;
		bool in_steps;
		uint64_t weight;
		Instruction *before;
	};

	struct Counter {
		uint32_t index;
		uint16_t words;
	};

	/* The bytes that each increment at @site adds to the running count. */
	struct RunningUpdate {
		Site site;
		uint64_t bytes;
	};

	/*
	 * Redirects @call to the callee's clone, directly or through a lookup at run time, or else
	 * lists the callee as unseen.
	 */
	void describe_call(CallBase &call, BasicBlock *block)
	{
		Function *callee = callee_of(call), *clone = context.clones.direct_clone(callee);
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
		if (redirect_thread_or_callback(call, context.clones))
			return;
		/*
		 * These calls must stay direct: the code generator recognizes the callees by name,
		 * and a longjmp() must return to the original setjmp().
		 */
		if (callee && (context.library.getLibFunc(*callee, known) ||
			       call.hasFnAttr(Attribute::ReturnsTwice) ||
			       has_prefix(name, "__cxa_") || has_prefix(name, "__kmpc_")))
			traffic[block].unseen.push_back(name);
		else
			clone_lookups.emplace_back(&call, name);
	}

	/*
	 * Collects the traffic of @block. If a barrier comes before its end, splits it there and
	 * returns the second part; otherwise returns NULL.
	 */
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
			if (!call || describe_library_call(*call, context.library, traffic[block]))
				continue;

			bool barrier = is_barrier(*call);

			describe_call(*call, block);
			if (!barrier)
				continue;
			flow.barriers.insert(block);
			/*
			 * Do not split before a return, since a tail call must remain a tail call.
			 */
			if (next && !isa<ReturnInst, UnreachableInst>(next))
				return block->splitBasicBlock(next);
		}
		return nullptr;
	}

	void describe()
	{
		SmallVector<BasicBlock *> blocks;

		repeated = find_repeated_loads(function, context.library);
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
			return place_of_object(object, context.library);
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
			 context.settings.naive || isa<Constant>(base) ? access.pointer : base };
	}

	/*
	 * Returns where to count the runs of @block. That is @before, moved out of each enclosing
	 * hoisted loop in which @base (if any) is invariant.
	 */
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

	/* Returns the increment at @site: the iterations of a step, or 1. */
	Value *amount_at(const Site &site)
	{
		return site.in_steps ? site.set->step_trips : Builder(site.before).getInt64(1);
	}

	/* Records the cost of code at @site. A step's cost goes to the loop's preheader. */
	void charge(const Site &site, uint32_t instructions)
	{
		costs[(site.in_steps ? site.set->entry : site.before)->getParent()] += instructions;
	}

	/* Returns the place of @base, computed as far out of loops as possible and then reused. */
	Value *place_at(Value *base, Instruction *before)
	{
		for (Loop *loop = flow.loops.getLoopFor(before->getParent());
		     loop && !context.settings.naive && loop->isLoopInvariant(base) &&
		     flow.entries.count(loop);
		     loop = loop->getParentLoop())
			before = flow.entries[loop];
		for (Value *place : places[base]) {
			if (flow.dominators.dominates(place, before))
				return place;
		}

		Builder irb(before);

		costs[before->getParent()] += place_cost;
		places[base].push_back(counter_block.place_of(irb, base));
		return places[base].back();
	}

	Counter add_counter(const Site &site, Value *base, Value *amount)
	{
		uint16_t words = base ? BBPROF_PLACES : 1;
		Counter counter = { context.metadata.add_counter(words), words };
		Value *place = base ? place_at(base, site.before) : nullptr;
		Builder irb(site.before);

		counter_block.add(irb, counter.index, place, amount);
		charge(site, add_cost);
		return counter;
	}

	/*
	 * Returns the counter for @site and @base, and creates it if necessary. A counter with a
	 * word for each place also serves as the one without a base, since its sum is the same.
	 */
	Counter counter_at(const Site &site, Value *base)
	{
		auto key = std::make_tuple(site.set, site.in_steps, base);

		if (context.settings.naive)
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
		context.metadata.add_term({ ids[block], counter.index, uint32_t(weight), 0,
					    uint8_t(meaning), uint8_t(place), counter.words },
					  name);
	}

	/* Counts an access whose size is known only at run time. */
	void count_variable_size(BasicBlock *block, const Access &access, const Target &target)
	{
		Site site = { nullptr, false, 1, access.ready };
		Builder irb(access.ready);

		add_term(block, add_counter(site, target.base, access.times), access.bytes,
			 access.meaning, target.place);
		if (target.place == BBPROF_STACK)
			return;
		charge(site, add_cost);
		if (is_steppable_copy(*access.instruction)) {
			copies[access.instruction].first = access.times;
			copies[access.instruction].second++;
		} else {
			counter_block.add_running(
				irb, irb.CreateMul(access.times, irb.getInt64(access.bytes)));
		}
	}

	/* Sums up the running count, and counts the accesses that need their own counter. */
	void count_accesses(BasicBlock *block)
	{
		for (const Access &access : traffic[block].accesses) {
			const Target &target = targets[&access];
			Site site = site_of(block, nullptr, access.instruction);

			if (access.times) {
				count_variable_size(block, access, target);
				continue;
			}
			if (target.place != BBPROF_STACK)
				running.insert({ { site.set, site.in_steps }, { site, 0 } })
					.first->second.bytes += access.bytes * site.weight;
			if (!target.base && !context.settings.naive)
				continue;
			site = site_of(block, target.base, access.instruction);
			add_term(block, counter_at(site, target.base), access.bytes * site.weight,
				 access.meaning, target.place);
		}
	}

	/* Counts the runs of @block, with the accesses and unseen calls that follow from them. */
	void count_executions(BasicBlock *block)
	{
		if (!ids.count(block))
			return;

		Site site = site_of(block, nullptr, first_insertion_point(*block));
		Counter counter = counter_at(site, nullptr);

		add_term(block, counter, site.weight, BBPROF_EXECUTIONS);
		for (const std::string &name : traffic[block].unseen)
			add_term(block, counter, site.weight, BBPROF_UNSEEN, BBPROF_HEAP, name);
		for (const Access &access : traffic[block].accesses) {
			if (!access.times && !targets[&access].base && !context.settings.naive)
				add_term(block, counter, access.bytes * site.weight, access.meaning,
					 targets[&access].place);
		}
	}

	/* Emits the updates of the running count, and everything that splits basic blocks. */
	void finish()
	{
		for (auto &[key, sum] : running) {
			Builder irb(sum.site.before);

			counter_block.add_running(
				irb, irb.CreateMul(amount_at(sum.site), irb.getInt64(sum.bytes)));
			charge(sum.site, add_cost + (sum.site.in_steps ? step_cost : 0));
		}
		for (auto &[call, name] : clone_lookups) {
			Counter counter = { context.metadata.add_counter(1), 1 };

			add_term(call->getParent(), counter, 1, BBPROF_UNSEEN, BBPROF_HEAP, name);
			counter_block.call_clone(*call, counter.index);
			costs[call->getParent()] += clone_cost;
		}
		for (auto &[call, copy] : copies)
			counter_block.add_running_in_steps(*cast<CallBase>(call), copy.first,
							   copy.second);

		std::vector<BasicBlock *> lookup_blocks = counter_block.plan_lookups(flow);

		for (BasicBlock *block : lookup_blocks)
			costs[block] += lookup_cost;
		charge_blocks();
		counter_block.lower(lookup_blocks);
		if (context.settings.throttle.accesses)
			throttle();
		make_scans_conditional(function);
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

	/*
	 * Stores the costs in the metadata. A block that is not listed there passes its cost to a
	 * listed block of its set, or else of the set of its nearest dominator that has one.
	 */
	void charge_blocks()
	{
		DenseMap<CounterSet *, uint32_t> counted;

		for (BasicBlock *block : flow.order) {
			if (ids.count(block))
				counted.try_emplace(flow.set_of[block], ids[block]);
		}
		for (auto [block, cost] : costs) {
			DomTreeNode *node = flow.dominators.getNode(block);

			while (node && !counted.count(flow.set_of.lookup(node->getBlock())))
				node = node->getIDom();
			if (ids.count(block))
				context.metadata.add_cost(ids[block], cost);
			else if (node)
				context.metadata.add_cost(counted[flow.set_of[node->getBlock()]],
							  cost);
		}
	}

	const CountingContext &context;
	Function &function;
	ControlFlow flow;
	CounterBlock counter_block;
	SmallPtrSet<Instruction *, 8> repeated;
	std::map<BasicBlock *, Traffic> traffic;
	DenseMap<const Access *, Target> targets;
	DenseMap<BasicBlock *, uint32_t> ids, costs; /* IDs in the metadata; added instructions */
	std::vector<std::pair<CallBase *, std::string>> clone_lookups;
	std::map<std::tuple<CounterSet *, bool, Value *>, Counter> counters;
	DenseMap<Value *, SmallVector<Value *, 2>> places;
	MapVector<std::pair<CounterSet *, unsigned int>, RunningUpdate> running;
	MapVector<Instruction *, std::pair<Value *, uint64_t>> copies; /* length and weight */
};

/*
 * Moves all static allocas to the start of @entry. If splitting that block left one in the second
 * part, it would become a dynamic allocation.
 */
void gather_allocas(BasicBlock &entry)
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

void count_function(const CountingContext &context, Function &function, StringRef name,
		    const BlockSet &plain)
{
	allow_writes(function);
	EliminateUnreachableBlocks(function);
	gather_allocas(function.getEntryBlock());
	FunctionInstrumenter(context, function, plain).run(name);
}

} // namespace bbprof
