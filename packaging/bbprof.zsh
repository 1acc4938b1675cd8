#compdef bbprof
# It reads the commands, options and choices from --help each time.

setopt local_options extended_glob
local program=${~words[1]} line name value text action
local -a names lines specs choices match mbegin mend

names=(${(f)"$($program --help | sed -n '/^Commands:/,/^$/s/^  \([^ ]*\) */\1:/p')"})
while ((CURRENT > 2)) && [[ $words[2] == (-*|help) ]]; do
	words[2]=()
	((CURRENT--))
done
if ((CURRENT == 2)); then
	[[ $words[2] != -* ]] || names=('--help:show the help' '--version:show the version')
	_describe command names
	return
fi

# A text that stands on a line of its own joins its option.
lines=(${(f)"${$($program $words[2] --help 2>/dev/null)//$'\n'[ ](#c10,)/  }"})
for line in $lines; do
	[[ $line == (#b)'  '(-?', '|'    ')(--[^ ]##)' '([^ ]#)' '#(*) ]] || continue
	value=$match[3] text=${match[4]//(#m)[][\\]/\\$MATCH}
	choices=(${(M)${(s:|:)value}:#[a-z0-9-]##})
	action=' '
	(($#choices)) && action="($choices)"
	[[ $value == (FILE|COMMAND) ]] && action=_files
	for name in ${${match[1]// /}%,} $match[2]; do
		specs+=("*$name${value:+${${name/#--*/=}/#-?/+}}[$text]${value:+:${value//:/\\:}:$action}")
	done
done

choices=(${(M)${(s: :)${${lines[1]#*OPTION...\]}//[^a-zA-Z]/ }}:#[a-z](#c3,)})
(($#choices)) && specs+=("1:action:($choices)")
[[ $lines[1] == *PROGRAM* ]] && specs+=("1:program:_command_names -e")
shift words
((CURRENT--))
_arguments -S $specs '*:file:_files'
