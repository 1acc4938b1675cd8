# Completion for bbprof. It reads the commands, options and choices from --help each time.
# shellcheck shell=bash

# Prints "NAME VALUE" for each long and short option of a command.
_bbprof_options() {
	"$1" "$2" --help 2>/dev/null |
		sed -nE 's/^  (-.), (--[^ ]+) ([^ ]*).*/\1 \3\n\2 \3/p; s/^      (--[^ ]+) ([^ ]*).*/\1 \2/p'
}

# Prints what an option takes.
_bbprof_value() {
	_bbprof_options "$1" "$2" | awk -v name="$3" '$1 == name { print $2 }'
}

_bbprof_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

_bbprof() {
	local program=${1/#\~/$HOME} word=$2 before=$3 command='' commands value usage operands=0 i

	commands=$("$program" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([^ ]*\) .*/\1/p')
	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} != -- ]] || return 0
		if [[ -z $command ]]; then
			[[ $'\n'$commands$'\n' != *$'\n'"${COMP_WORDS[i]}"$'\n'* ]] || command=${COMP_WORDS[i]}
		elif [[ ${COMP_WORDS[i]} != [-=]* && ${COMP_WORDS[i - 1]} != = &&
			-z $(_bbprof_value "$program" "$command" "${COMP_WORDS[i - 1]}") ]]; then
			operands=1
		fi
	done
	if [[ -z $command ]]; then
		_bbprof_offer "$commands --help --version" "$word"
		return
	fi
	[[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}
	value=$(_bbprof_value "$program" "$command" "$before")
	# Its words in lower case are the choices. With none, the shell offers files.
	if [[ -n $value ]]; then
		_bbprof_offer "$(tr '|' '\n' <<<"$value" | grep -x '[a-z0-9-]*')" "$word"
	elif [[ $word == -* ]]; then
		_bbprof_offer "$(_bbprof_options "$program" "$command" | cut -d' ' -f1)" "$word"
	elif ((!operands)); then
		usage=$("$program" "$command" --help | sed -n '1s/.*OPTION...]//p')
		_bbprof_offer "$(tr -c 'a-zA-Z\n' '\n' <<<"$usage" | grep -x '[a-z]\{3,\}')" "$word"
		[[ $usage != *PROGRAM* || $word != [a-zA-Z]* || $word == */* ]] ||
			mapfile -t COMPREPLY < <(compgen -c -- "$word")
	fi
}

complete -o default -o bashdefault -F _bbprof bbprof
