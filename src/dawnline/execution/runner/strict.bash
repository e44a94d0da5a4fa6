# Makes `set -e` stop a script when `$(...)` or `<(...)` fails. By itself bash ignores that failure everywhere but in a
# plain assignment: in `export x=$(...)`, `echo "$(...)"` and `for x in $(...)`, for example.
#
# Bash reads this file through BASH_ENV, so the script's text and line numbers stay as they are. The DEBUG trap gives
# each subshell an EXIT trap. A subshell that fails while its parent reads its output writes a failure file for the
# outer shell, which stops before its next command. If the script has no next command, the runner finds the file.
# Standard error is closed in the traps, so that `set -x` does not show them.

# A bash script that only starts the interpreter is left alone.
[[ $0 == "$DAWNLINE_SCRIPT" ]] || return 0

# The usual case, kept short because it runs before every command. Its argument only keeps the script's `$_`.
_dawnline_is_plain() {
    [[ $BASHPID == "$_dawnline_shell" && ! -s $_dawnline_file && $_dawnline_command != @(set|trap)\ * ]] &&
        _dawnline_command=$BASH_COMMAND
}

# Fails if this shell must stop.
_dawnline_may_go_on() {
    # The script's own options and traps must work as they do without this file.
    case $_dawnline_command in
    "set -"*E* | "set -"*errtrace*) _dawnline_script_errtrace=yes ;;
    "set +"*E* | "set +"*errtrace*) _dawnline_script_errtrace= && builtin set -o errtrace ;;
    "trap - "*ERR*) builtin trap "$_dawnline_nothing" ERR ;;
    "trap "*RETURN) builtin set +o functrace ;;
    esac
    if ((BASHPID != _dawnline_shell)); then
        _dawnline_shell=$BASHPID _dawnline_in_export=0
        [[ $_dawnline_command != "export "* || ${BASH_SOURCE[1]-} != "$0" ]] || _dawnline_in_export=1
        _dawnline_outer_file=$_dawnline_file _dawnline_file=${_dawnline_file%/*}/.failure.$BASHPID
        _dawnline_options=$- _dawnline_first=${BASH_COMMAND%%$'\n'*}
        builtin trap '{ _dawnline_on_subshell_exit "$?"; } 56>&2 2>&-' EXIT
        [[ $_dawnline_script_errtrace ]] || builtin trap "$_dawnline_nothing" ERR
    fi
    # BASH_COMMAND does not change while a trap runs, and the script's own traps must be able to clean up.
    [[ $BASH_COMMAND != "$_dawnline_command" ]] || return 0
    _dawnline_command=$BASH_COMMAND
    [[ ! -s $_dawnline_file ]]
}

# A failure file holds a status, a space and a message. This prints the message, and fails with the status.
_dawnline_take_failure() {
    local failure=$(<"$_dawnline_file")
    >|"$_dawnline_file"
    builtin printf 'dawnline: %s\n' "${failure#* }" >&2
    return "${failure%% *}"
}

_dawnline_on_subshell_exit() {
    (($1)) || [[ -s $_dawnline_file ]] || return 0
    builtin trap - DEBUG ERR
    builtin set +ef
    local status=$1 IFS=' '
    if ((status)); then
        [[ ! -s $_dawnline_file ]] || >|"$_dawnline_file"
    else
        _dawnline_take_failure 2>&56 || status=$?
    fi
    # This goes on past `false` only in a condition, such as `if` or `||`, where the script expects failures.
    (builtin set -e; builtin false; builtin true)
    # But `export x=$(...) || exit` never exits. Status 141 means that the reader had enough.
    if (($? || _dawnline_in_export)) && [[ $status != 141 && $_dawnline_options == *e* ]] && _dawnline_is_substitution
    then
        builtin printf '%s' "$status the substitution that starts with \`${_dawnline_first::100}\` failed with" \
            " status $status; if it may fail, write \`|| true\` inside it" >|"$_dawnline_outer_file"
    fi
    builtin exit "$status"
}

_dawnline_is_substitution() {
    local stat parent
    builtin read -r stat </proc/$_dawnline_shell/stat
    builtin read -r _ parent _ <<<"${stat##*) }"
    # A shell that sets up a pipeline has the pipe too, but only for a moment, in which it does not sleep.
    while _dawnline_reads_output "$parent" && builtin read -r stat </proc/$parent/stat; do
        [[ ${stat##*) } == S* ]] && _dawnline_reads_output "$parent" && return 0
        builtin command -p sleep 0.005
    done
    return 1
}

# Whether that process has the other end of this one's standard output. The last digit of "flags" is 0 for reading.
_dawnline_reads_output() {
    local file
    for file in /proc/$1/fd/*; do
        [[ -p $file && $file -ef /dev/stdout && $(</proc/$1/fdinfo/${file##*/}) =~ flags:.[0-7]*0$'\n' ]] && return 0
    done
    return 1
}

_dawnline_shell=$BASHPID _dawnline_file=$DAWNLINE_FAILURE _dawnline_command= _dawnline_script_errtrace=
_dawnline_nothing='{ ((1)); } 2>&-'
BASH_ENV=${DAWNLINE_BASH_ENV-}
unset DAWNLINE_STRICT DAWNLINE_SCRIPT DAWNLINE_FAILURE DAWNLINE_BASH_ENV
if [[ $BASH_ENV ]]; then [[ ! -e $BASH_ENV ]] || source "$BASH_ENV"; else unset BASH_ENV; fi
shopt -s inherit_errexit 2>&- || return 0 # Before bash 4.4.
set -o functrace -o errtrace
# Without an ERR trap, bash replaces the subshell of `$(program)` with the program, and no EXIT trap runs.
trap "$_dawnline_nothing" ERR
trap '{ _dawnline_is_plain "$_" || _dawnline_may_go_on "$_"; } 2>&- || _dawnline_take_failure || builtin exit $?' DEBUG
