/* Counts the bytes that the C library's memory and string functions must touch by definition. */
#include "pass.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace bbprof
{
namespace
{
/* The longest memcmp() that the code generator inlines, so that it reads all bytes at once. */
constexpr uint64_t inline_comparison_bytes = 16;

/* Adds the accesses of one call. The describe methods return false for an unknown function. */
class LibraryCall
{
      public:
	LibraryCall(CallBase &called, Traffic &of_block)
	    : call(called), traffic(of_block), irb(&called), ready(&called)
	{
	}

	bool describe(StringRef name)
	{
		return describe_memory(name) || describe_search(name) || describe_string(name);
	}

      private:
	Value *argument(unsigned int index) const
	{
		return call.getArgOperand(index);
	}

	/* Moves the insertion point after the call, for sizes that depend on its result. */
	void after_call()
	{
		ready = call.getNextNode();
		irb.SetInsertPoint(ready);
	}

	Value *scan(rt_scan kind, Value *first, Value *second = nullptr, Value *limit = nullptr)
	{
		CallInst *bytes = call_runtime(irb, "scan", irb.getInt64Ty(),
					       { irb.getInt64(kind), first, second ? second : first,
						 limit ? limit : irb.getInt64(UINT64_MAX) });

		traffic.mix[BBPROF_MIX_ADDED] += 16;
		return bytes;
	}

	Value *distance(Value *to, Value *from)
	{
		return irb.CreateSub(irb.CreatePtrToInt(to, irb.getInt64Ty()),
				     irb.CreatePtrToInt(from, irb.getInt64Ty()));
	}

	Value *plus(Value *value, int64_t more)
	{
		return irb.CreateAdd(value, irb.getInt64(more));
	}

	/*
	 * Adds an access and returns true. A NULL @pointer means memory that the callee allocates.
	 */
	bool touch(Value *pointer, bbprof_meaning meaning, Value *bytes)
	{
		auto *fixed = dyn_cast<ConstantInt>(bytes);
		bool small = fixed && fixed->getZExtValue() <= BBPROF_STEP_BYTES / 2;

		traffic.mix[meaning == BBPROF_READ ? BBPROF_MIX_LOADS : BBPROF_MIX_STORES]++;
		traffic.accesses.push_back(
			{ &call, pointer, meaning, small ? fixed->getZExtValue() : 1,
			  small ? nullptr : irb.CreateZExt(bytes, irb.getInt64Ty()), ready });
		return true;
	}

	bool copy(Value *to, Value *from, Value *bytes)
	{
		return touch(from, BBPROF_READ, bytes) && touch(to, BBPROF_WRITTEN, bytes);
	}

	bool read_both(Value *bytes)
	{
		return touch(argument(0), BBPROF_READ, bytes) &&
		       touch(argument(1), BBPROF_READ, bytes);
	}

	bool describe_memory(StringRef name)
	{
		if (name == "memcpy" || name == "memmove" || name == "mempcpy")
			return copy(argument(0), argument(1), argument(2));
		if (name == "bcopy")
			return copy(argument(1), argument(0), argument(2));
		if (name == "memset" || name == "bzero")
			return touch(argument(0), BBPROF_WRITTEN,
				     argument(name == "bzero" ? 1 : 2));
		if (name != "memcmp" && name != "bcmp")
			return false;

		auto *fixed = dyn_cast<ConstantInt>(argument(2));

		if (fixed && fixed->getZExtValue() <= inline_comparison_bytes)
			return read_both(fixed);
		if (call.isMustTailCall())
			return read_both(
				scan(RT_SCAN_MEMCMP, argument(0), argument(1), argument(2)));
		after_call();

		Value *differ = irb.CreateIsNotNull(&call);
		Value *scanned = scan(RT_SCAN_MEMCMP, argument(0), argument(1), argument(2));

		return read_both(irb.CreateSelect(differ, scanned, argument(2)));
	}

	bool describe_search(StringRef name)
	{
		Value *bytes = nullptr;

		if (name == "strcmp" || name == "strncmp" || name == "strcasecmp" ||
		    name == "strncasecmp")
			return read_both(
				scan(name.contains("case") ? RT_SCAN_STRNCASECMP : RT_SCAN_STRNCMP,
				     argument(0), argument(1),
				     has_prefix(name, "strn") ? argument(2) : nullptr));
		if (name == "strrchr")
			return touch(argument(0), BBPROF_READ, scan(RT_SCAN_STRNLEN, argument(0)));
		if (call.isMustTailCall())
			return false;
		if (name == "strlen" || name == "strspn" || name == "strcspn") {
			after_call();
			bytes = plus(&call, 1);
		} else if (name == "strnlen") {
			after_call();
			bytes = irb.CreateBinaryIntrinsic(Intrinsic::umin, plus(&call, 1),
							  argument(1));
		} else if (name == "strchr" || name == "strpbrk") {
			after_call();
			bytes = scan(RT_SCAN_STRCHR, argument(0), &call);
		} else if (name == "strstr") {
			after_call();
			bytes = scan(RT_SCAN_STRNLEN, argument(1));
			touch(argument(1), BBPROF_READ, bytes);
			bytes = irb.CreateAdd(scan(RT_SCAN_STRCHR, argument(0), &call),
					      irb.CreateSelect(irb.CreateIsNull(&call),
							       irb.getInt64(0), plus(bytes, -2)));
		} else if (name == "memchr" || name == "memrchr") {
			after_call();
			bytes = distance(&call, argument(0));
			bytes = irb.CreateSelect(irb.CreateIsNull(&call), argument(2),
						 name == "memchr" ?
							 plus(bytes, 1) :
							 irb.CreateSub(argument(2), bytes));
		}
		return bytes && touch(argument(0), BBPROF_READ, bytes);
	}

	bool describe_string(StringRef name)
	{
		if (name == "strcpy" || name == "stpcpy")
			return copy(argument(0), argument(1), scan(RT_SCAN_STRNLEN, argument(1)));
		if (name == "strdup")
			return copy(nullptr, argument(0), scan(RT_SCAN_STRNLEN, argument(0)));
		if (name == "strndup")
			return copy(nullptr, argument(0),
				    scan(RT_SCAN_STRNLEN, argument(0), nullptr, argument(1)));
		if (name == "strncpy" || name == "stpncpy")
			return touch(argument(1), BBPROF_READ,
				     scan(RT_SCAN_STRNLEN, argument(1), nullptr, argument(2))) &&
			       touch(argument(0), BBPROF_WRITTEN, argument(2));
		if (name != "strcat" && name != "strncat")
			return false;

		Value *limit = name == "strncat" ? argument(2) : nullptr;

		return touch(argument(0), BBPROF_READ, scan(RT_SCAN_STRNLEN, argument(0))) &&
		       copy(argument(0), argument(1),
			    scan(RT_SCAN_STRNLEN, argument(1), nullptr, limit));
	}

	CallBase &call;
	Traffic &traffic;
	Builder irb;
	Instruction *ready;
};
} // namespace

bool describe_library_call(CallBase &call, const TargetLibraryInfo &library, Traffic &traffic)
{
	Function *callee = call.getCalledFunction();
	LibFunc known;

	if (isa<MemIntrinsic>(call))
		return LibraryCall(call, traffic)
			.describe(isa<MemTransferInst>(call) ? "memcpy" : "memset");
	/* getLibFunc() also checks that the prototype is the standard one. */
	if (!callee || !isa<CallInst>(call) || callee->hasExactDefinition() ||
	    !library.getLibFunc(*callee, known))
		return false;

	StringRef name = callee->getName().ltrim('_');

	/* A math function such as sqrt() counts as one floating-point operation. */
	if (none_of(call.args(), [](Use &use) { return use->getType()->isPointerTy(); }) &&
	    call.getType()->isFloatingPointTy()) {
		traffic.mix[BBPROF_MIX_FLOAT]++;
		return true;
	}
	name.consume_back("_chk");
	return LibraryCall(call, traffic).describe(name);
}

void make_scans_conditional(Function &function)
{
	SmallVector<SelectInst *> choices;

	for (Instruction &instruction : instructions(function)) {
		auto *choice = dyn_cast<SelectInst>(&instruction);
		auto *call = choice ? dyn_cast<CallInst>(choice->getTrueValue()) : nullptr;

		if (call && runtime_name(*call) == "scan" && call->hasOneUse())
			choices.push_back(choice);
	}
	for (SelectInst *choice : choices) {
		auto *call = cast<CallInst>(choice->getTrueValue());
		Instruction *end = SplitBlockAndInsertIfThen(choice->getCondition(), choice, false);

		call->moveBefore(end);
		choice->replaceAllUsesWith(merge_rare(choice->getFalseValue(), call, end));
		choice->eraseFromParent();
	}
}

} // namespace bbprof
