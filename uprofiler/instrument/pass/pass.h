/*
 * The compiler pass. Markers become calls of the runtime before the optimizer runs, and counting is
 * added after it, so that what is counted is the code that runs.
 */
#pragma once

#include <array>
#include <string>
#include <vector>

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include "abi.h"
#include "bbprof/throttle.h"

namespace bbprof
{
using namespace llvm;

using Builder = IRBuilder<>;
using BlockSet = SmallPtrSet<BasicBlock *, 16>;

struct Settings {
	std::vector<std::string> functions;
	bool all = false;
	bool naive = false; /* a counter for each access, to check the rest against */
	bbprof_throttle throttle = {};
};

/* support.cc */

void diagnose(Module &module, DiagnosticSeverity severity, const Twine &message);
bool has_prefix(StringRef text, StringRef prefix);
/* Calls bbprof_rt_@name. Integers are widened to 64 bits. */
CallInst *call_runtime(Builder &at, StringRef name, Type *result, ArrayRef<Value *> arguments);
/* The rest of the name if @call goes to the runtime, and otherwise nothing. */
StringRef runtime_name(const CallBase &call);
/* The function behind any aliases, or NULL. */
Function *callee_of(const CallBase &call);
/* As a programmer would write it. */
std::string readable_name(StringRef symbol);
/* The first instruction of @block that others can be put before, after a function's variables. */
Instruction *first_statement(BasicBlock &block);
/* Makes a path that is seldom taken, and returns its end. */
Instruction *branch_rarely(Value *condition, Instruction *before);
/* @usual, or @rare after the path that ends in @rare_end. */
Value *merge_rare(Value *usual, Value *rare, Instruction *rare_end);

/* names.cc */

/* Whether @wanted is the symbol, or its name with any of its scopes and perhaps its parameters. */
bool names_function(StringRef wanted, const Function &function);

/* markers.cc */

void prepare_markers(Module &module, const Settings &settings);
bool is_marker(const Instruction &instruction);
/* Both in the form of BBPROF_NAMES. */
void declare_name(Module &module, const Twine &name);
std::string declared_names(const Module &module);

/* accesses.cc and library.cc */

struct Access {
	Instruction *instruction;
	Value *pointer; /* NULL if it can only be the heap */
	bbprof_meaning meaning;
	uint64_t bytes;
	Value *times; /* of @bytes, if that is known only at run time */
	Instruction *ready; /* an instruction before which @times is known */
};

using Mix = std::array<uint32_t, BBPROF_MIXES>;

struct Traffic {
	std::vector<Access> accesses;
	std::vector<std::string> unseen;
	Mix mix = {};
};

/* These may add instructions beside @instruction that compute a size. */
void describe_instruction(Instruction &instruction, Traffic &traffic);
/* Returns false unless @call is to a function of the C library whose traffic is known. */
bool describe_library_call(CallBase &call, const TargetLibraryInfo &library, Traffic &traffic);
/* Once blocks may be split: operands that were found equal need no scan. */
void skip_needless_scans(Function &function);
/* Vector loads that the code generator will see to be the same as an earlier one. */
SmallPtrSet<Instruction *, 8> find_repeated_loads(Function &function, TargetLibraryInfo &library);

/* chart.cc */

/* What the counters of one source file mean, and the variables that lead to them. */
class Chart
{
      public:
	explicit Chart(Module &module);

	uint32_t add_block(const BasicBlock &block, StringRef function, uint32_t index,
			   const Mix &mix);
	void add_cost(uint32_t block, uint32_t instructions);
	uint32_t add_counter(uint16_t words);
	void add_term(const bbprof_term &term, StringRef name = "");
	GlobalVariable *descriptor() const;
	/* Defines the descriptor, and has it loaded when the program starts. */
	void finish(bool whole_program, ArrayRef<Constant *> clones);

      private:
	uint32_t intern(StringRef text);

	Module &module;
	GlobalVariable *variable;
	std::vector<bbprof_block> blocks;
	std::vector<bbprof_term> terms;
	std::string strings;
	StringMap<uint32_t> offsets;
	uint32_t counters = 0;
};

/* twins.cc */

/* Each function's copy that counts. Under --all that is the function itself. */
class Twins
{
      public:
	Twins(Module &module, const Settings &settings);

	/* NULL unless a call of @function from this file is sure to go to this definition. */
	Function *direct(Function *function) const;
	/* Pairs of a function and its twin, for the runtime. */
	std::vector<Constant *> table() const;

	MapVector<Function *, Function *> copies;
};

/* Gives a function with markers a plain and a counting body, and returns the plain blocks. */
BlockSet split_versions(Function &function);
void allow_writes(Function &function);
void allow_writes(CallBase &call);

/* labels.cc */

/* Returns false if a computed goto takes its label from anything but constant @tables. */
bool find_label_tables(Function &function, SetVector<GlobalVariable *> &tables);
/* @map is the one that has made @clone. */
void copy_label_tables(Function &function, Function &clone, ValueToValueMapTy &map);

/* threads.cc */

/* Returns false unless @call is one that passes work on to a thread or a callback. */
bool redirect_handover(CallBase &call, const Twins &clones);

/* sets.cc */

/* Blocks that run equally often. */
struct Set {
	Loop *loop = nullptr; /* if they run once in each of its iterations, and it is hoisted */
	uint64_t trips = 0; /* of the loop, if that is constant and it is counted by the parent */
	Set *parent = nullptr; /* that of the loop's preheader */
	Value *repeats = nullptr; /* of the loop, less one, if the loop is counted in steps */
	uint64_t bytes = 0; /* at most, with the loops that it counts */
	Instruction *entry = nullptr, *step_start = nullptr; /* before the loop, and each step */
	Value *step_trips = nullptr;
};

struct Flow {
	Flow(Function &of_function, const BlockSet &plain_blocks)
	    : function(of_function), plain(plain_blocks)
	{
	}

	Function &function;
	const BlockSet &plain;
	BlockSet barriers; /* they end in a call that may not return, or may change the context */
	DenseMap<BasicBlock *, uint64_t> bytes;
	std::vector<BasicBlock *> order; /* counting blocks; dominators come first */
	DominatorTree dominators;
	LoopInfo loops;
	DenseMap<Loop *, Instruction *> entries; /* the end of each preheader that counts */
	std::vector<std::unique_ptr<Set>> sets;
	DenseMap<BasicBlock *, Set *> set_of;
};

void find_loops(Flow &flow);
void find_sets(Flow &flow, bool naive);
void hoist_loops(Flow &flow, TargetLibraryInfo &library);

/* sheet.cc */

/* One function's use of its sheet. Blocks stay whole until lower(). */
class Sheet
{
      public:
	Sheet(Function &counting, GlobalVariable *of_module);

	Value *counter(Builder &at, uint32_t index);
	/* With a @place, the counter has a word for each. */
	void add(Builder &at, uint32_t index, Value *place, Value *amount);
	void add_running(Builder &at, Value *bytes);
	Value *place_of(Builder &at, Value *pointer);
	void call_clone(CallBase &call, uint32_t unseen_counter);
	/* For memcpy(), memmove() and memset(), which may be too long for one update. */
	void add_running_in_steps(CallBase &call, Value *bytes, uint64_t weight);
	/* Returns the blocks that will have to find the sheet. */
	std::vector<BasicBlock *> plan(const Flow &flow);
	void lower(ArrayRef<BasicBlock *> finders);

      private:
	struct Pending {
		Instruction *instruction;
		Value *operand, *address;
		uint64_t weight;
	};

	Value *field(Builder &at, size_t offset);
	void find_sheet(Instruction *before);
	void lower_place(const Pending &place);
	void lower_call(const Pending &pending);
	void lower_copy(const Pending &copy);

	Function &function;
	GlobalVariable *descriptor;
	AllocaInst *variable;
	std::vector<Pending> places, calls, copies;
};

/* throttle.cc */

/* Splits their blocks. */
void throttle_accesses(ArrayRef<const Access *> accesses);
void announce_throttle(Module &module, const Settings &settings);

/* count.cc */

struct Job {
	const Settings &settings;
	const Twins &clones;
	Chart &chart;
	TargetLibraryInfo &library;
};

/* Adds counters to all of @function but the @plain blocks. */
void count_function(const Job &job, Function &function, StringRef name, const BlockSet &plain);

} // namespace bbprof
