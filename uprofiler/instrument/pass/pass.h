/*
 * The LLVM pass behind "bbprof cc". It has two halves: before the optimizer runs, region markers
 * become calls of the runtime; after it, counters are added, so that they describe the code that
 * really runs.
 *
 * The counters go into a clone of each function ("twin" in the runtime's symbols), which only
 * regions call. A function with markers also gets a plain and a counting version of its own body.
 * bbprof/roi_layout.h defines the counters' layout, the running count, terms and places.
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

using Builder = IRBuilder<>; /* a parameter @irb is positioned where the new code is to go */
using BlockSet = SmallPtrSet<BasicBlock *, 16>;

struct Settings {
	std::vector<std::string> functions;
	bool all = false;
	bool naive = false; /* one counter for each access, as a cross-check of the optimizations */
	bbprof_throttle throttle = {};
};

/* support.cc */

void diagnose(Module &module, DiagnosticSeverity severity, const Twine &message);
/* Replaces StringRef::starts_with(), which LLVM 15 lacks. */
bool has_prefix(StringRef text, StringRef prefix);
/* Emits a call of bbprof_rt_@name. Integer arguments are widened to 64 bits. */
CallInst *call_runtime(Builder &irb, StringRef name, Type *result, ArrayRef<Value *> arguments);
/* Returns NAME if @call calls bbprof_rt_NAME, and otherwise an empty string. */
StringRef runtime_name(const CallBase &call);
/* Returns the called function, looking through aliases, or NULL if it is not known. */
Function *callee_of(const CallBase &call);
/* Returns @symbol demangled. */
std::string readable_name(StringRef symbol);
/* Returns the first insertion point in @block that comes after its static allocas. */
Instruction *first_insertion_point(BasicBlock &block);
/* Inserts an unlikely "if (@condition)" before @before, and returns the terminator of its body. */
Instruction *branch_rarely(Value *condition, Instruction *before);
/*
 * Returns a phi that is @rare after the branch body that ends in @rare_end, and @usual otherwise.
 */
Value *merge_rare(Value *usual, Value *rare, Instruction *rare_end);

/* function_names.cc */

/*
 * Returns whether @wanted, a name given to --roi, matches @function. It may be the symbol or the
 * demangled name, and may leave out outer scopes, template arguments and parameters.
 */
bool name_matches_function(StringRef wanted, const Function &function);

/* markers.cc */

/* Replaces the markers with calls of the runtime, and adds such calls to the --roi functions. */
void prepare_markers(Module &module, const Settings &settings);
/* Returns whether @instruction calls bbprof_rt_begin() or bbprof_rt_end(). */
bool is_marker(const Instruction &instruction);
/* These add to and return the module's list of names, in the format of a BBPROF_NAMES record. */
void declare_name(Module &module, const Twine &name);
std::string declared_names(const Module &module);

/* accesses.cc and libc_calls.cc */

/* One read or write. Its size is bytes * times, or just bytes if times is NULL. */
struct Access {
	Instruction *instruction;
	Value *pointer; /* NULL if the access can only go to the heap */
	bbprof_meaning meaning;
	uint64_t bytes;
	Value *times; /* a factor that is known only at run time, or NULL */
	Instruction *ready; /* an insertion point at which @times is available */
};

using Mix = std::array<uint32_t, BBPROF_MIXES>;

/* What one run of a basic block does. */
struct Traffic {
	std::vector<Access> accesses;
	std::vector<std::string> unseen; /* callees whose traffic cannot be counted */
	Mix mix = {};
};

/* Adds @instruction to @traffic. It may insert code beside it that computes a size. */
void describe_instruction(Instruction &instruction, Traffic &traffic);
/*
 * Does the same for a call of a C library function whose traffic is known. Returns false for any
 * other call.
 */
bool describe_library_call(CallBase &call, const TargetLibraryInfo &library, Traffic &traffic);
/*
 * Makes the scan after each memcmp() conditional, since equal operands need none. This splits basic
 * blocks, so it must run last.
 */
void make_scans_conditional(Function &function);
/*
 * Returns the vector loads that the code generator will merge with an earlier identical load. The
 * vectorizer creates them when it interleaves a loop such as a stencil, and computes each address
 * separately, so the addresses are compared by scalar evolution.
 */
SmallPtrSet<Instruction *, 8> find_repeated_loads(Function &function, TargetLibraryInfo &library);

/* counter_metadata.cc */

/* Collects what the counters of one source file mean, and emits that file's struct rt_module. */
class CounterMetadata
{
      public:
	explicit CounterMetadata(Module &module);

	/* Adds a basic block, and returns its ID. */
	uint32_t add_block(const BasicBlock &block, StringRef function, uint32_t index,
			   const Mix &mix);
	/* Records that the instrumentation adds @instructions to each run of @block. */
	void add_cost(uint32_t block, uint32_t instructions);
	/* Allocates a counter, and returns the index of its first word. */
	uint32_t add_counter(uint16_t words);
	/* Adds @term, or adds its weight to a recent term that differs only in weight. */
	void add_term(const bbprof_term &term, StringRef name = "");
	GlobalVariable *descriptor() const;
	/* Fills the struct rt_module, and emits the constructor and destructor that register it. */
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

/* clones.cc */

/* Creates the clones, which get the counters. Under --all, a function is its own clone. */
class Clones
{
      public:
	Clones(Module &module, const Settings &settings);

	/*
	 * Returns the clone that may be called in place of @function, or NULL unless a call from
	 * this file is sure to go to this definition.
	 */
	Function *direct_clone(Function *function) const;
	/* Returns alternating functions and clones, for the runtime's array of struct rt_clone. */
	std::vector<Constant *> table() const;

	MapVector<Function *, Function *> copies; /* from each function to its clone */
};

/*
 * Duplicates the body of a function with markers into a plain and a counting version, between which
 * the markers switch. Returns the blocks of the plain version.
 */
BlockSet split_plain_and_counting(Function &function);
/* These remove attributes such as readonly, which no longer hold once counters are written. */
void allow_writes(Function &function);
void allow_writes(CallBase &call);

/* computed_goto.cc */

/*
 * Collects the constant tables from which the function's computed gotos load their labels. Returns
 * false if a label can come from anywhere else in memory.
 */
bool find_label_tables(Function &function, SetVector<GlobalVariable *> &tables);
/* Gives @clone its own label tables. @map is the one that CloneFunction() filled. */
void copy_label_tables(Function &function, Function &clone, ValueToValueMapTy &map);

/* threads.cc */

/*
 * Rewrites a call that starts a thread or takes a callback, so that this work is counted too.
 * Returns true if the call starts threads and needs nothing more, in which case it may have been
 * erased.
 */
bool redirect_thread_or_callback(CallBase &call, const Clones &clones);

/* counter_sets.cc */

/*
 * Basic blocks that run equally often, and so share a counter. If they run once in each iteration
 * of a loop with a computable trip count, the loop is "hoisted": it is counted from outside. A
 * short loop with a constant trip count uses the counter of the parent set. Any other is counted in
 * steps of at most BBPROF_STEP_BYTES.
 */
struct CounterSet {
	Loop *loop = nullptr; /* the hoisted loop, or NULL */
	uint64_t trips = 0; /* the constant trip count if the parent counts the loop, or 0 */
	CounterSet *parent = nullptr; /* the set of the loop's preheader */
	Value *backedge_count = nullptr; /* trip count - 1, if the loop is counted in steps */
	uint64_t bytes = 0; /* upper bound on the bytes of one run, with the loops that it counts */
	Instruction *entry = nullptr; /* the insertion point before the loop */
	Instruction *step_start = nullptr; /* the insertion point before each step */
	Value *step_trips = nullptr; /* the number of iterations in the current step */
};

/* The control flow of one function that is being instrumented. */
struct ControlFlow {
	ControlFlow(Function &of_function, const BlockSet &plain_blocks)
	    : function(of_function), plain(plain_blocks)
	{
	}

	Function &function;
	const BlockSet &plain; /* the blocks that get no counters */
	BlockSet barriers; /* blocks that end in a call that may not return or may switch context */
	DenseMap<BasicBlock *, uint64_t> bytes; /* sum of each block's fixed-size accesses */
	std::vector<BasicBlock *> order; /* the counting blocks, in reverse post-order */
	DominatorTree dominators;
	LoopInfo loops;
	DenseMap<Loop *, Instruction *> entries; /* the terminator of each counting preheader */
	std::vector<std::unique_ptr<CounterSet>> sets;
	DenseMap<BasicBlock *, CounterSet *> set_of;
};

/* Fills the dominators, loops, entries and order of @flow, and inserts missing preheaders. */
void find_loops(ControlFlow &flow);
/* Groups the blocks into counter sets. With @naive, each block gets its own set. */
void find_counter_sets(ControlFlow &flow, bool naive);
/* Hoists the counting out of every loop whose trip count is known on entry. */
void hoist_loops(ControlFlow &flow, TargetLibraryInfo &library);

/* counter_block.cc */

/*
 * Emits one function's accesses to its counter block (struct bbprof_sheet). Code that needs
 * branches is deferred until lower(), so that the control flow stays unchanged until then.
 */
class CounterBlock
{
      public:
	CounterBlock(Function &counting, GlobalVariable *module_descriptor);

	/* Returns the address of the counter word @index. */
	Value *counter(Builder &irb, uint32_t index);
	/* Adds @amount to the counter word @index, or @index + @place if @place is given. */
	void add(Builder &irb, uint32_t index, Value *place, Value *amount);
	void add_running(Builder &irb, Value *bytes);
	/* Returns the enum bbprof_place of @pointer, as computed at run time. */
	Value *place_of(Builder &irb, Value *pointer);
	/* Makes @call look up its callee's clone, and increment @unseen_counter on failure. */
	void call_clone(CallBase &call, uint32_t unseen_counter);
	/* Counts a memcpy(), memmove() or memset(), which may be too long for one update. */
	void add_running_in_steps(CallBase &call, Value *bytes, uint64_t weight);
	/*
	 * Returns the basic blocks that must look up the counter block. That is done where it is
	 * first needed, and again after each barrier, but before a loop rather than inside it.
	 */
	std::vector<BasicBlock *> plan_lookups(const ControlFlow &flow);
	/* Emits those lookups and all deferred code. */
	void lower(ArrayRef<BasicBlock *> lookup_blocks);

      private:
	/*
	 * A deferred operation on @instruction. The other members depend on its list:
	 *   places: @operand is the address to classify, and @address is the counter block
	 *   calls:  @address is the counter of calls that find no clone
	 *   copies: @operand is the length, and @address is the running count, which grows by
	 *           @weight for each byte
	 */
	struct Pending {
		Instruction *instruction;
		Value *operand, *address;
		uint64_t weight;
	};

	Value *field(Builder &irb, size_t offset);
	void emit_lookup(Instruction *before);
	void lower_place(const Pending &place);
	void lower_call(const Pending &pending);
	void lower_copy(const Pending &copy);

	Function &function;
	GlobalVariable *descriptor;
	AllocaInst *variable; /* holds the address of the current counter block */
	std::vector<Pending> places, calls, copies;
};

/* throttle.cc */

/* Makes each access spend the thread's throttling credit. This splits their basic blocks. */
void throttle_accesses(ArrayRef<const Access *> accesses);
/* Emits a constructor that passes the throttle setting to the runtime. */
void emit_throttle_constructor(Module &module, const Settings &settings);

/* count.cc */

/* What count_function() needs from outside the function. */
struct CountingContext {
	const Settings &settings;
	const Clones &clones;
	CounterMetadata &metadata;
	TargetLibraryInfo &library;
};

/* Adds counters to all basic blocks of @function except those in @plain. */
void count_function(const CountingContext &context, Function &function, StringRef name,
		    const BlockSet &plain);

} // namespace bbprof
