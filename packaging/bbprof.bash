# Completion for bbprof. It reads the commands, options and choices from --help each time.
# shellcheck shell=bash

# Prints "NAME VALUE" for each long and short option of a command.
_bbprof_options() {
	"$1" "$2" --help 2>/dev/null |
		sed -nE 's/^  (-.), (--[^ ]+) ([^ ]*).*/\1 \3\n\2 \3/p; s/^      (--[^ ]+) ([^ ]*).*/\1 \2/p'
}

_bbprof_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

_bbprof() {
	local program=${1/#\~/$HOME} word=$2 before=$3 command='' commands value i

	commands=$("$program" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([^ ]*\) .*/\1/p')
	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} != -- ]] || return 0
		[[ -n $command || $'\n'$commands$'\n' != *$'\n'"${COMP_WORDS[i]}"$'\n'* ]] ||
			command=${COMP_WORDS[i]}
	done
	if [[ -z $command ]]; then
		_bbprof_offer "$commands --help --version" "$word"
		return
	fi
	[[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}
	value=$(_bbprof_options "$program" "$command" | awk -v name="$before" '$1 == name { print $2 }')
	# Its words in lower case are the choices. With none, the shell offers files.
	if [[ -n $value ]]; then
		_bbprof_offer "$(tr '|' '\n' <<<"$value" | grep -x '[a-z0-9-]*')" "$word"
	elif [[ $word == -* ]]; then
		_bbprof_offer "$(_bbprof_options "$program" "$command" | cut -d' ' -f1)" "$word"
	elif [[ $before == "$command" ]]; then
		_bbprof_offer "$("$program" "$command" --help | sed -n '1s/.*OPTION...]//p' |
			tr -c 'a-zA-Z\n' '\n' | grep -x '[a-z]\{3,\}')" "$word"
	fi
}

complete -o default -o bashdefault -F _bbprof bbprof
