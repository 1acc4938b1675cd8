/* Voluntary throttling: the code of regions spends a thread's credit, and idles when it is gone. */
#include "pass.h"

#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace bbprof
{
namespace
{

/* After the module has been loaded, and before any constructor of the program's own. */
constexpr int priority = 100;

Value *count_of(Builder &at, const Access &access)
{
	if (!access.times)
		return at.getInt64(divideCeil(access.bytes, RT_LINE_BYTES));

	Value *bytes = at.CreateMul(at.CreateZExtOrTrunc(access.times, at.getInt64Ty()),
				    at.getInt64(access.bytes));

	return at.CreateUDiv(at.CreateAdd(bytes, at.getInt64(RT_LINE_BYTES - 1)),
			     at.getInt64(RT_LINE_BYTES));
}

void spend(Builder &at, Value *count)
{
	auto *credit = cast<GlobalVariable>(at.GetInsertBlock()->getModule()->getOrInsertGlobal(
		"bbprof_rt_credit", at.getInt64Ty()));

	credit->setThreadLocalMode(GlobalValue::InitialExecTLSModel);

	Value *left = at.CreateSub(at.CreateLoad(at.getInt64Ty(), credit), count);

	at.CreateStore(left, credit);
	at.SetInsertPoint(
		branch_rarely(at.CreateICmpSLT(left, at.getInt64(0)), &*at.GetInsertPoint()));
	call_runtime(at, "idle", at.getVoidTy(), {});
}

} // namespace

void throttle_accesses(ArrayRef<const Access *> accesses)
{
	for (const Access *access : accesses) {
		Builder at(access->times ? access->ready : access->instruction);

		spend(at, count_of(at, *access));
	}
}

void announce_throttle(Module &module, const Settings &settings)
{
	Function *start =
		Function::Create(FunctionType::get(Type::getVoidTy(module.getContext()), false),
				 GlobalValue::InternalLinkage, "bbprof.throttle", module);
	Builder at(BasicBlock::Create(module.getContext(), "", start));

	call_runtime(at, "throttle", at.getVoidTy(),
		     { at.getInt64(settings.throttle.accesses),
		       at.getInt64(settings.throttle.idles), at.getInt64(settings.all) });
	at.CreateRetVoid();
	appendToGlobalCtors(module, start, priority);
}

} // namespace bbprof
