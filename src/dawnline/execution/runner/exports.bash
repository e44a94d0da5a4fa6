# Runs the script "$0" in this shell, and saves the exported variables among _dawnline_names to _dawnline_exports.
# An EXIT trap would be simpler, but the script may set its own.

_dawnline_save() {
    # A subshell's variables are not the script's. Saving in one keeps the script's options and traps out of this.
    if ((BASH_SUBSHELL == 0)); then
        (
            set +eu
            trap - ERR
            for _dawnline_name in "${_dawnline_names[@]}"; do
                if [[ ${!_dawnline_name+set} && $(declare -p "$_dawnline_name") =~ ^declare\ -[[:alpha:]]*x ]]; then
                    builtin printf '%s=%s\0' "$_dawnline_name" "${!_dawnline_name}"
                fi
            done >|"$_dawnline_exports"
        )
    fi
    return "$1"
}

exit() {
    # Either way `$?` is as the script left it, for an `exit` without a status.
    { _dawnline_save "$?"; } 2>/dev/null && builtin exit "$@"
    builtin exit "$@"
}

source "$0"
exit
