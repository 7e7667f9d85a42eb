# shellcheck shell=bash
# Completes enclos and auditverify, with or without the bash-completion package.
# A run can choose file names, so none goes through "compgen -W" or eval, which would expand it.

# The options of a command. Those that take a value end in "=".
_enclos_options() {
    local policy='--profile= --tool= --pin= --read= --write= --protect= --net= --socket= --build
        --debug --env= --secret= --with= --without= --bare --key= --policy='
    case $1 in
    run) echo "$policy --log= --quiet" ;;
    policy | why) echo "$policy" ;;
    pin) echo --check ;;
    key) echo --key= ;;
    doctor) echo --format= ;;
    prune) echo --older-than= --unattached --homes --states --dry-run ;;
    attach) echo --base= --dry-run ;;
    redact) echo -o= ;;
    auditverify)
        echo --signers= --revoked= --require= --range= --trust-ref= --format= --events --version
        ;;
    '') echo --version ;;
    esac
    echo --help
}

# Offers those arguments that start with $cur, quoted for the command line.
_enclos_offer() {
    local word
    for word; do
        [[ $word == "$cur"* ]] || continue
        printf -v word %q "$word"
        COMPREPLY+=("$word")
    done
}

# Offers the first word of each line that a command prints, with $1 in front.
_enclos_offer_output() {
    local word
    while read -r word _; do
        _enclos_offer "$1$word"
    done < <(command "${@:2}" 2>/dev/null)
}

_enclos_refs() {
    _enclos_offer_output "$1" git for-each-ref --format='%(refname:short)'
    _enclos_offer "$1HEAD"
}

_enclos_range() {
    if [[ $cur == *..* ]]; then
        _enclos_refs "${cur%..*}.."
    else
        compopt -o nospace
        _enclos_refs ''
    fi
}

_enclos_generate() { mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$cur"); }

_enclos_files() { compopt -o default; }

_enclos_programs() {
    compopt -o filenames
    _enclos_generate -c
}

# An empty word stands for the logs here, or else for the recorded ones.
_enclos_logs() {
    local recorded=${XDG_STATE_HOME:-$HOME/.local/state}/enclos/logs/
    compopt -o filenames -o default
    _enclos_generate -f -X '!*.enclog'
    [[ $cur || ${COMPREPLY[*]} ]] || cur=$recorded _enclos_generate -f -X '!*.enclog'
    [[ ! $cur && ${COMPREPLY[*]} ]] || _enclos_generate -d
}

_enclos_commands() {
    _enclos_offer run profiles policy why suggest trust pin doctor key logs prune attach \
        redact help
}

_enclos_value() {
    case $command/$1 in
    */--profile) _enclos_offer_output '' enclos profiles ;;
    */--tool) _enclos_programs ;;
    */--pin) compopt -o dirnames ;;
    */--env | */--secret) _enclos_generate -e ;;
    */--with | */--without)
        _enclos_offer programs etc proc sys devices workspace home tmpdir variables git
        ;;
    */--net | */--older-than) ;;
    */--base | */--trust-ref) _enclos_refs '' ;;
    */--range) _enclos_range ;;
    doctor/--format) _enclos_offer text json ;;
    */--format) _enclos_offer text json markdown html junit codequality sarif ;;
    *) _enclos_files ;;
    esac
}

_enclos_operand() {
    case $command/${#operands[@]}/${operands[0]-} in
    /* | help/0/) _enclos_commands ;;
    run/*) _enclos_programs ;;
    profiles/0/) _enclos_offer_output '' enclos profiles ;;
    pin/*) compopt -o dirnames ;;
    why/0/)
        _enclos_offer read write create remove rename link metadata exec load connect bind \
            signal syscall
        ;;
    why/1/signal | why/1/syscall) ;;
    why/1/* | why/2/rename | why/2/link) _enclos_files ;;
    suggest/0/ | redact/0/ | attach/* | auditverify/*) _enclos_logs ;;
    esac
}

# Hands over to the completion of the command that starts at COMP_WORDS[$1].
_enclos_delegate() {
    local helper word pattern=' -F ([^ ]+) '
    for helper in _comp_command_offset _command_offset; do
        declare -F "$helper" >/dev/null || continue
        "$helper" "$1"
        return 0
    done
    _enclos_files
    [[ $(complete -p -- "${COMP_WORDS[$1]##*/}" 2>/dev/null) =~ $pattern ]] || return 0
    local line=$COMP_LINE
    for word in "${COMP_WORDS[@]:0:$1}"; do
        line=${line#*"$word"}
    done
    line=${line#"${line%%[![:space:]]*}"}
    local COMP_POINT=$((COMP_POINT - ${#COMP_LINE} + ${#line})) COMP_CWORD=$((COMP_CWORD - $1))
    local COMP_LINE=$line COMP_WORDS=("${COMP_WORDS[@]:$1}")
    "${BASH_REMATCH[1]}" "${COMP_WORDS[0]}" "$cur" "${COMP_WORDS[COMP_CWORD - 1]}"
}

# bash also splits words at "=" and ":". Fills $typed with the whole ones up to the cursor, and
# $starts with the place of each in COMP_WORDS.
_enclos_join_words() {
    local i line=$COMP_LINE
    for ((i = 0; i <= COMP_CWORD; i++)); do
        if ((i == 0)) || [[ $line == [[:space:]]* ]]; then
            typed+=('')
            starts+=("$i")
        fi
        typed[-1]+=${COMP_WORDS[i]-}
        line=${line#*"${COMP_WORDS[i]-}"}
    done
}

_enclos_complete() {
    local command=$1 cur=$2 typed=() starts=() operands=() option='' ended='' i word IFS=$' \t\n'
    COMPREPLY=()
    _enclos_join_words
    for ((i = 1; i < ${#typed[@]} - 1; i++)); do
        word=${typed[i]}
        if [[ $option ]]; then
            option=
        elif [[ ! $ended && $word == -- ]]; then
            ended=yes
        elif [[ ! $ended && $word == -* ]]; then
            [[ " $(_enclos_options "$command")" != *[[:space:]]"$word="* ]] || option=$word
        elif [[ ! $command ]]; then
            command=$word
        elif [[ $command == run ]]; then
            _enclos_delegate "${starts[i]}"
            return 0
        else
            operands+=("$word")
        fi
    done
    if [[ $option ]]; then
        _enclos_value "$option"
    elif [[ $ended || ${typed[-1]} != -* ]]; then
        _enclos_operand
    elif [[ ${typed[-1]} == *=* ]]; then
        _enclos_value "${typed[-1]%%=*}"
    else
        word=$(_enclos_options "$command")
        _enclos_generate -W "${word//=/}"
    fi
    return 0
}

_enclos() { _enclos_complete '' "$2"; }
_auditverify() { _enclos_complete auditverify "$2"; }

complete -F _enclos enclos
complete -F _auditverify auditverify
