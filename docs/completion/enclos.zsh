#compdef enclos auditverify

_enclos_commands() {
    local -a names=(
        'run:confine a command and write its log'
        'profiles:list the ready policies, or print one'
        'policy:print the effective policy'
        'why:ask whether a run could do something'
        'suggest:propose policy lines for the denials of a run'
        'trust:approve the policy file of the workspace'
        'pin:hash directories of programs'
        'doctor:try each confinement on this host'
        'key:print your signing identity'
        'logs:list the runs of this workspace'
        'prune:remove old logs and private homes'
        'attach:commit the logs of this branch for review'
        'redact:withhold the text of some records'
        'help:print the help of a command'
    )
    _describe -t commands command names
}

_enclos_profiles() {
    local -a expl names=(${(f)"$(command enclos profiles 2>/dev/null)"})
    _wanted profiles expl profile compadd -- ${names%%[[:space:]]*}
}

_enclos_refs() {
    local -a expl names
    names=(${(f)"$(command git for-each-ref --format='%(refname:short)' 2>/dev/null)"})
    _wanted refs expl commit compadd "$@" -- $names HEAD
}

_enclos_range() {
    if compset -P '*..'; then _enclos_refs; else _enclos_refs -S ..; fi
}

# An empty word stands for the logs here, or else for the recorded ones.
_enclos_logs() {
    local -a expl here=(*.enclog(N))
    local -a recorded=(${XDG_STATE_HOME:-$HOME/.local/state}/enclos/logs/*.enclog(N))
    if [[ -z $PREFIX$SUFFIX ]] && (($#here + $#recorded)); then
        _wanted logs expl log compadd -f -- ${here:-$recorded}
    else
        _files -g '*.enclog(-.)'
    fi
}

_enclos_target() {
    [[ $line[1] != (signal|syscall) ]] && _files
}

_enclos_second_target() {
    [[ $line[1] == (rename|link) ]] && _files
}

_enclos_arguments() {
    local parts='(programs etc proc sys devices workspace home tmpdir variables git)'
    local -a specs policy=(
        '*--profile=[the ready policy of an agent or a toolchain]:profile:_enclos_profiles'
        '*--tool=[find a program in your PATH, and pin its install]:program:_command_names -e'
        '*--pin=[read and execute a directory, never write it]:directory:_files -/'
        '*--read=[read a path]:path:_files'
        '*--write=[read and write a path]:path:_files'
        '*--protect=[do not change a path in a writable place]:path:_files'
        '*--net=[reach a host]:host and port: '
        '*--socket=[connect to a unix socket outside the run]:socket:_files'
        '--build[let files in writable places run]'
        '--debug[let debuggers and sanitizers trace the run]'
        '*--env=[pass or set a variable]:variable:_parameters -g "*export*"'
        '*--secret=[pass a variable, and mask it in the log]:variable:_parameters -g "*export*"'
        "*--with=[bring back a part of the defaults]:part:$parts"
        "*--without=[drop a part of the defaults]:part:$parts"
        '--bare[drop all defaults but the protection of git]'
        '--key=[sign with this SSH key]:key:_files'
        '*--policy=[one more policy file]:policy file:_files'
    )
    case $1 in
    run)
        _enclos_run
        return
        ;;
    policy) specs=($policy) ;;
    why)
        specs=(
            $policy
            '1:operation:(read write create remove rename link metadata exec load connect bind
                signal syscall)'
            '2:target:_enclos_target' '3:second path:_enclos_second_target'
        )
        ;;
    profiles) specs=('1:profile:_enclos_profiles') ;;
    suggest) specs=('1:log:_enclos_logs') ;;
    pin) specs=('--check[change nothing, and list what differs]' '*:directory:_files -/') ;;
    doctor) specs=('--format=[the form of the report]:format:(text json)') ;;
    key) specs=('--key=[use this SSH key]:key:_files') ;;
    prune)
        specs=(
            '--older-than=[days without use]:days: ' '--unattached[also logs that are not attached]'
            '--homes[also empty private homes]' '--dry-run[only show]'
            '--states[also the conversations and settings of agents]'
        )
        ;;
    attach)
        specs=(
            '--base=[the branch that the request goes to]:branch:_enclos_refs'
            '--dry-run[only show]' '*:log:_enclos_logs'
        )
        ;;
    redact) specs=('-o[the new file]:file:_files' '1:log:_enclos_logs' '*:record number: ') ;;
    help) specs=('1:command:_enclos_commands') ;;
    esac
    _arguments -S $help $specs
}

# The first operand ends the options, as "--" does.
_enclos_run() {
    local -a options=(
        $policy '*--log=[also put the finished log here]:file:_files'
        '--quiet[no progress or summary]'
    )
    local -i start=2
    while ((start < CURRENT)) && [[ $words[start] == -* && $words[start] != -- ]]; do
        [[ -n ${options[(r)(\*|)${(b)words[start]}=*]} ]] && ((start++))
        ((start++))
    done
    if ((start > CURRENT)) || [[ $start == $CURRENT && $words[start] == -* ]]; then
        _arguments $help $options
        return
    fi
    [[ $words[start] == -- ]] && ((start++))
    words=("${(@)words[start,-1]}")
    ((CURRENT -= start - 1))
    _normal -p enclos
}

_enclos() {
    local help='(- *)--help[print the help]' version='(- *)--version[print the version]'
    if [[ $service == auditverify ]]; then
        _arguments -S $help $version \
            '--signers=[whom to trust]:allowed_signers file:_files' \
            '--revoked=[keys to trust in no case]:file:_files' \
            '--require=[what to ask of the runs]:requirements file:_files' \
            '--range=[check the logs that a branch adds]:range:_enclos_range' \
            '--trust-ref=[take signers and requirements from this commit]:commit:_enclos_refs' \
            '--format=[the form of the report]:format:(text json markdown html junit codequality
                sarif)' \
            '--events[print the signed records as JSON lines]' \
            '*:log:_enclos_logs'
    elif ((CURRENT == 2)); then
        _arguments $help $version '1:command:_enclos_commands'
    else
        shift words
        ((CURRENT--))
        _enclos_arguments $words[1]
    fi
}

_enclos "$@"
