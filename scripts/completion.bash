# shellcheck shell=bash
# Bash completion for collect and analyzer. It learns their options from --help, where each has a
# line "  -NAME ARGUMENT...  description".

# Fills the caller's `arguments_of`, from each option to the names of its arguments.
_stacktally_read_help() {
    local line name rest
    while IFS= read -r line; do
        [[ $line == '  -'* ]] || continue
        line=${line#  }
        read -r name rest <<<"${line%%  *}"
        while [[ $name == *, ]]; do
            arguments_of[${name%,}]=''
            read -r name rest <<<"$rest"
        done
        arguments_of[$name]=${arguments_of[$name]:-$rest}
    done < <("${1/#\~\//$HOME/}" --help 2>/dev/null)
}

# _stacktally_offer WORD CHOICE...
_stacktally_offer() {
    local choice
    for choice in "${@:2}"; do
        [[ $choice != "$1"* ]] || COMPREPLY+=("$choice")
    done
}

# _stacktally_offer_argument WORD NAME: in a name such as "on|off|N", the lower-case words are choices.
_stacktally_offer_argument() {
    local choices choice
    IFS='|' read -ra choices <<<"$2"
    for choice in "${choices[@]}"; do
        case $choice in
        FILE | OLD | NEW | *.er) compopt -o default ;;
        [[:lower:]]*) _stacktally_offer "$1" "$choice" ;;
        esac
    done
}

# Sets the caller's `awaited` to the arguments that the cursor's option still needs, and `operand` to
# the index of the first word before the cursor that belongs to no option.
_stacktally_scan() {
    local index word
    for ((index = 1; index < COMP_CWORD; index++)); do
        word=${COMP_WORDS[index]}
        if [[ $word == [:=] ]]; then
            ((index++)) # bash splits words at these
        elif ((${#awaited[@]})); then
            awaited=("${awaited[@]:1}")
        elif [[ $word == -- ]]; then
            operand=${operand:-$((index + 1))}
            return
        elif [[ $word == -* ]]; then
            read -ra awaited <<<"${arguments_of[$word]-${arguments_of[${word/#--/-}]-}}"
        else
            operand=${operand:-$index}
        fi
    done
}

_stacktally_analyzer() {
    local -A arguments_of=([-version]='' [-vs]='')
    local awaited=() operand='' commands
    COMPREPLY=()
    _stacktally_read_help "$1"
    _stacktally_scan
    commands=("${!arguments_of[@]}")
    if ((${#awaited[@]})); then
        _stacktally_offer_argument "$2" "${awaited[0]}"
    elif [[ $2 == -* ]]; then
        [[ $2 != --* ]] || commands=("${commands[@]/#-/--}")
        _stacktally_offer "$2" "${commands[@]}"
    else
        compopt -o default
    fi
}

_stacktally_collect() {
    local -A arguments_of=()
    local awaited=() operand=''
    COMPREPLY=()
    _stacktally_read_help "$1"
    _stacktally_scan
    if [[ -z $operand ]] && ((${#awaited[@]})); then
        _stacktally_offer_argument "$2" "${awaited[0]}"
    elif [[ -z $operand && $2 == -* ]]; then
        _stacktally_offer "$2" "${!arguments_of[@]}"
    elif declare -F _command_offset >/dev/null; then
        _command_offset "${operand:-$COMP_CWORD}" # bash-completion's: as the program itself would
    elif ((${operand:-$COMP_CWORD} == COMP_CWORD)) && [[ $2 != */* ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$2")
    else
        compopt -o default
    fi
}

complete -F _stacktally_analyzer analyzer
complete -F _stacktally_collect collect
