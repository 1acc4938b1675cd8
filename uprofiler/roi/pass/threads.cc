/* Follows work that a region hands to other threads, or to a callback of the C library. */
#include "pass.h"

namespace bbprof
{
namespace
{
/* An OpenMP body gets two thread numbers, and then what __kmpc_fork_call() got after the body. */
Function *make_joining_body(Function &body)
{
	Builder at(body.getContext());
	SmallVector<Type *> types(body.getFunctionType()->params().begin(),
				  body.getFunctionType()->params().end());
	SmallVector<Value *> arguments;

	types.push_back(at.getPtrTy());

	Function *joining = Function::createWithDefaultAttr(
		FunctionType::get(at.getVoidTy(), types, false), GlobalValue::InternalLinkage, 0,
		body.getName() + ".join", body.getParent());

	for (const char *key : { "target-cpu", "target-features" }) {
		if (body.hasFnAttribute(key))
			joining->addFnAttr(body.getFnAttribute(key));
	}
	for (Argument &argument : joining->args())
		arguments.push_back(&argument);
	at.SetInsertPoint(BasicBlock::Create(body.getContext(), "", joining));

	Value *mark = call_runtime(at, "join", at.getInt64Ty(), { arguments.pop_back_val() });

	at.CreateCall(&body, arguments)->setCallingConv(body.getCallingConv());
	call_runtime(at, "leave", at.getVoidTy(), { mark });
	at.CreateRetVoid();
	return joining;
}

bool redirect_team(CallInst &call, const Twins &twins)
{
	Function *body = twins.direct(dyn_cast<Function>(call.getArgOperand(2)));
	auto *count = dyn_cast<ConstantInt>(call.getArgOperand(1));

	if (!body || !count || body->arg_size() != call.arg_size() - 1)
		return false;

	Builder at(&call);
	SmallVector<Value *> arguments(call.args());

	arguments[1] = ConstantInt::get(count->getType(), count->getZExtValue() + 1);
	arguments[2] = make_joining_body(*body);
	arguments.push_back(call_runtime(at, "context", at.getPtrTy(), {}));
	at.CreateCall(call.getFunctionType(), call.getCalledOperand(), arguments)
		->setAttributes(call.getAttributes());
	call.eraseFromParent();
	return true;
}
} // namespace

bool redirect_handover(CallBase &call, const Twins &twins)
{
	Function *callee = call.getCalledFunction();
	StringRef name = callee && callee->isDeclaration() ? callee->getName() : "";
	Builder at(&call);

	if (name == "pthread_create" && call.arg_size() == 4) {
		call.setCalledFunction(call.getModule()->getOrInsertFunction(
			"bbprof_rt_pthread_create", call.getFunctionType()));
		return true;
	}
	if (has_prefix(name, "_ZNSt6thread15_M_start_threadESt10unique_ptr")) {
		call_runtime(at, "std_thread", at.getVoidTy(), { call.getArgOperand(1) });
		return true;
	}
	if ((name == "__kmpc_fork_call" || name == "__kmpc_fork_teams") && isa<CallInst>(call))
		return redirect_team(cast<CallInst>(call), twins);

	/* These only call the comparison. What they move themselves stays unseen. */
	unsigned int index = name == "bsearch" || name == "lfind" || name == "lsearch" ? 4 : 3;

	if ((index == 4 || name == "qsort" || name == "qsort_r") && index < call.arg_size()) {
		Builder entry(&call.getFunction()->getEntryBlock().front());

		call.setArgOperand(index, call_runtime(at, "twin", at.getPtrTy(),
						       { call.getArgOperand(index),
							 entry.CreateAlloca(at.getInt64Ty()) }));
	}
	return false;
}

} // namespace bbprof
