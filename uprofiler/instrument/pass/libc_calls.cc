/* The bytes that the C library's memory and string functions must touch, by their definitions. */
#include "pass.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace bbprof
{
namespace
{
/* Up to this length the code generator compares all bytes at once. */
constexpr uint64_t inline_comparison_bytes = 16;

class LibraryCall
{
      public:
	LibraryCall(CallBase &called, Traffic &of_block)
	    : call(called), traffic(of_block), at(&called), ready(&called)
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

	void after_call()
	{
		ready = call.getNextNode();
		at.SetInsertPoint(ready);
	}

	Value *scan(rt_scan kind, Value *first, Value *second = nullptr, Value *limit = nullptr)
	{
		CallInst *bytes = call_runtime(at, "scan", at.getInt64Ty(),
					       { at.getInt64(kind), first, second ? second : first,
						 limit ? limit : at.getInt64(UINT64_MAX) });

		traffic.mix[BBPROF_MIX_ADDED] += 16;
		return bytes;
	}

	Value *distance(Value *to, Value *from)
	{
		return at.CreateSub(at.CreatePtrToInt(to, at.getInt64Ty()),
				    at.CreatePtrToInt(from, at.getInt64Ty()));
	}

	Value *plus(Value *value, int64_t more)
	{
		return at.CreateAdd(value, at.getInt64(more));
	}

	/* A NULL @pointer is memory that the function allocates. */
	bool touch(Value *pointer, bbprof_meaning meaning, Value *bytes)
	{
		auto *fixed = dyn_cast<ConstantInt>(bytes);
		bool small = fixed && fixed->getZExtValue() <= BBPROF_STEP_BYTES / 2;

		traffic.mix[meaning == BBPROF_READ ? BBPROF_MIX_LOADS : BBPROF_MIX_STORES]++;
		traffic.accesses.push_back(
			{ &call, pointer, meaning, small ? fixed->getZExtValue() : 1,
			  small ? nullptr : at.CreateZExt(bytes, at.getInt64Ty()), ready });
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

		Value *differ = at.CreateIsNotNull(&call);
		Value *scanned = scan(RT_SCAN_MEMCMP, argument(0), argument(1), argument(2));

		return read_both(at.CreateSelect(differ, scanned, argument(2)));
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
			bytes = at.CreateBinaryIntrinsic(Intrinsic::umin, plus(&call, 1),
							 argument(1));
		} else if (name == "strchr" || name == "strpbrk") {
			after_call();
			bytes = scan(RT_SCAN_STRCHR, argument(0), &call);
		} else if (name == "strstr") {
			after_call();
			bytes = scan(RT_SCAN_STRNLEN, argument(1));
			touch(argument(1), BBPROF_READ, bytes);
			bytes = at.CreateAdd(scan(RT_SCAN_STRCHR, argument(0), &call),
					     at.CreateSelect(at.CreateIsNull(&call), at.getInt64(0),
							     plus(bytes, -2)));
		} else if (name == "memchr" || name == "memrchr") {
			after_call();
			bytes = distance(&call, argument(0));
			bytes = at.CreateSelect(at.CreateIsNull(&call), argument(2),
						name == "memchr" ?
							plus(bytes, 1) :
							at.CreateSub(argument(2), bytes));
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
	Builder at;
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
	/* That checks the parameters too. */
	if (!callee || !isa<CallInst>(call) || callee->hasExactDefinition() ||
	    !library.getLibFunc(*callee, known))
		return false;

	StringRef name = callee->getName().ltrim('_');

	/* Such as sqrt(). */
	if (none_of(call.args(), [](Use &use) { return use->getType()->isPointerTy(); }) &&
	    call.getType()->isFloatingPointTy()) {
		traffic.mix[BBPROF_MIX_FLOAT]++;
		return true;
	}
	name.consume_back("_chk");
	return LibraryCall(call, traffic).describe(name);
}

void skip_needless_scans(Function &function)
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
