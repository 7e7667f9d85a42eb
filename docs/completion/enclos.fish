# Completes enclos and auditverify.

# Prints the command and the operands so far, with any "--". For run: all from its first operand on.
function __enclos_operands
    set -l words (commandline -opc)[2..]
    set -l switches --build --debug --bare --quiet --check --dry-run --help -h --version \
        --unattached --homes --states
    set -l operands
    while set -q words[1]
        if test "$words[1]" = --; or begin
                test "$operands[1]" = run; and not string match -q -- '-*' $words[1]
            end
            set -a operands $words
            break
        else if not string match -q -- '-*' $words[1]
            set -a operands $words[1]
        else if not contains -- $words[1] $switches; and not string match -q -- '*=*' $words[1]
            set -e words[1]
        end
        set -e words[1]
    end
    string join0 -- $operands
end

# Whether the command and its operands, with spaces between, match a pattern.
function __enclos_at
    set -l words (__enclos_operands | string split0 | string match -v -- --)
    set words (string replace -a -- ' ' _ $words)
    string match -qr -- "^($argv)\$" "$words"
end

# Whether an option of one of these commands can come next.
function __enclos_takes
    set -l words (__enclos_operands | string split0)
    contains -- "$words[1]" $argv; and not contains -- -- $words
    and not __enclos_at 'run .+'
end

function __enclos_delegate
    set -l words (__enclos_operands | string split0)[2..]
    set -l token (commandline -ct)
    if test "$words[1]" = --
        set -e words[1]
    else if not set -q words[1]; and string match -q -- '-*' "$token"
        return
    end
    set -l line (string escape -- $words) "$token"
    complete -C "$line"
end

function __enclos_profiles
    command enclos profiles 2>/dev/null | string replace -r '\s+' \t
end

function __enclos_refs
    set -l base (commandline -ct | string replace -r '^--[a-z-]+=' '' | string match -r '.*\.\.')
    printf '%s\n' "$base"(command git for-each-ref --format='%(refname:short)' 2>/dev/null) \
        "$base"HEAD
end

# An empty word stands for the logs here, or else for the recorded ones.
function __enclos_logs
    set -l token (commandline -ct)
    set -l state ~/.local/state
    test -n "$XDG_STATE_HOME"; and set state $XDG_STATE_HOME
    set -l logs *.enclog
    set -q logs[1]; or set logs $state/enclos/logs/*.enclog
    if test -z "$token"; and set -q logs[1]
        printf '%s\n' $logs
    else
        set -l files (complete -C "__enclos_any_file $token")
        string match -r -- '.*(?:\.enclog|/)$' $files; or string join -- \n $files
    end
end

function __enclos_command
    complete -c enclos -n "__enclos_at '|help'" -a $argv[1] -d $argv[2]
end

function __enclos_option
    complete -c enclos -n "__enclos_takes $argv[1]" $argv[2..]
end

complete -c enclos -f
__enclos_command run 'Confine a command and write its log'
__enclos_command profiles 'List the ready policies, or print one'
__enclos_command policy 'Print the effective policy'
__enclos_command why 'Ask whether a run could do something'
__enclos_command suggest 'Propose policy lines for the denials of a run'
__enclos_command trust 'Approve the policy file of the workspace'
__enclos_command pin 'Hash directories of programs'
__enclos_command doctor 'Try each confinement on this host'
__enclos_command key 'Print your signing identity'
__enclos_command logs 'List the runs of this workspace'
__enclos_command prune 'Remove old logs and private homes'
__enclos_command attach 'Commit the logs of this branch for review'
__enclos_command redact 'Withhold the text of some records'
__enclos_command help 'Print the help of a command'

set -l policy 'run policy why'
set -l parts 'programs etc proc sys devices workspace home tmpdir variables git'
__enclos_option $policy -l profile -xa '(__enclos_profiles)' -d 'A ready policy'
__enclos_option $policy -l tool -xa '(__fish_complete_command)' -d 'Pin the install of a program'
__enclos_option $policy -l pin -xa '(__fish_complete_directories)' -d 'Read and execute a directory'
__enclos_option $policy -l read -rF -d 'Read a path'
__enclos_option $policy -l write -rF -d 'Read and write a path'
__enclos_option $policy -l protect -rF -d 'Do not change a path in a writable place'
__enclos_option $policy -l net -x -d 'Reach a host'
__enclos_option $policy -l socket -rF -d 'Connect to a unix socket outside the run'
__enclos_option $policy -l build -d 'Let files in writable places run'
__enclos_option $policy -l debug -d 'Let debuggers and sanitizers trace the run'
__enclos_option $policy -l env -xa '(set -xn)' -d 'Pass or set a variable'
__enclos_option $policy -l secret -xa '(set -xn)' -d 'Pass a variable, and mask it in the log'
__enclos_option $policy -l with -xa $parts -d 'Bring back a part of the defaults'
__enclos_option $policy -l without -xa $parts -d 'Drop a part of the defaults'
__enclos_option $policy -l bare -d 'Drop all defaults but the protection of git'
__enclos_option "$policy key" -l key -rF -d 'Sign with this SSH key'
__enclos_option $policy -l policy -rF -d 'One more policy file'
__enclos_option run -l log -rF -d 'Also put the finished log here'
__enclos_option run -l quiet -d 'No progress or summary'
__enclos_option pin -l check -d 'Change nothing, and list what differs'
__enclos_option doctor -l format -xa 'text json' -d 'The form of the report'
__enclos_option attach -l base -xa '(__enclos_refs)' -d 'The branch that the request goes to'
__enclos_option 'attach prune' -l dry-run -d 'Only show'
__enclos_option prune -l older-than -x -d 'Days without use'
__enclos_option prune -l unattached -d 'Also logs that are not attached'
__enclos_option prune -l homes -d 'Also empty private homes'
__enclos_option prune -l states -d 'Also the conversations and settings of agents'
__enclos_option redact -s o -rF -d 'The new file'
complete -c enclos -n "__enclos_takes run; or not __enclos_at 'run.*'" -l help -d 'Print the help'
complete -c enclos -n "__enclos_at ''" -l version -d 'Print the version'

complete -c enclos -n "__enclos_at 'run( .*)?'" -a '(__enclos_delegate)'
complete -c enclos -n '__enclos_at profiles' -a '(__enclos_profiles)'
complete -c enclos -n "__enclos_at 'pin.*'" -a '(__fish_complete_directories)'
complete -c enclos -n "__enclos_at 'suggest|redact|attach.*'" -a '(__enclos_logs)'
complete -c enclos -n '__enclos_at why' \
    -a 'read write create remove rename link metadata exec load connect bind signal syscall'
complete -c enclos -n "__enclos_at 'why ((?!signal|syscall)\S+|(rename|link) \S+)'" -F

complete -c auditverify -fa '(__enclos_logs)'
complete -c auditverify -l signers -rF -d 'Whom to trust'
complete -c auditverify -l revoked -rF -d 'Keys to trust in no case'
complete -c auditverify -l require -rF -d 'What to ask of the runs'
complete -c auditverify -l range -xa '(__enclos_refs)' -d 'Check the logs that a branch adds'
complete -c auditverify -l trust-ref -xa '(__enclos_refs)' -d 'Take signers and requirements here'
complete -c auditverify -l format -xa 'text json markdown html junit codequality sarif' \
    -d 'The form of the report'
complete -c auditverify -l events -d 'Print the signed records as JSON lines'
complete -c auditverify -l help -d 'Print the help'
complete -c auditverify -l version -d 'Print the version'
