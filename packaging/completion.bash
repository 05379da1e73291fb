# shellcheck shell=bash
# Completion for hca_exporter. Commands, flags and the kinds of their values all come from its --help.

# Prints the commands, or the flags of one command, as `--help` spells them: NAME, --NAME or --NAME=KIND.
_hca_exporter_terms() {
    "$1" ${2:+"$2"} --help 2>/dev/null | awk '/^  [^ ]/ {print $1}'
}

_hca_exporter_devices() {
    local port
    for port in /sys/class/infiniband/*/ports/*; do
        port=${port#/sys/class/infiniband/}
        [[ $port == \** ]] || printf '%s\n' "${port%%/*}" "${port/\/ports\//:}"
    done
}

_hca_exporter() {
    # shellcheck disable=SC2034 # _init_completion sets them all.
    local cur prev words cword split
    _init_completion -s -n : || return
    local commands command='' word flags kind

    commands=$(_hca_exporter_terms "$1" | grep -v '^-')
    for word in "${words[@]:1:cword-1}"; do
        if [[ $word ]] && grep -qxF -e "$word" <<<"$commands"; then
            command=$word
            break
        fi
    done
    flags=$(_hca_exporter_terms "$1" "${command:-serve}" | grep '^-')
    kind=$(awk -F= -v flag="$prev" '$1 == flag {print $2}' <<<"$flags")

    if [[ $kind == FILE || $kind == PATH ]]; then
        _filedir
    elif [[ $kind == DIR ]]; then
        _filedir -d
    elif [[ $kind || $split == true ]]; then
        return
    elif [[ $cur == -* ]]; then
        flags=$(sed -E 's/=.*/=/; /^--(collector\.[a-z_]+|umad)$/ {p; s/^--/--no-/}' <<<"$flags")
        mapfile -t COMPREPLY < <(compgen -W "--help $flags" -- "$cur")
        [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
    elif [[ ! $command ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$cur")
    else
        case $("$1" "$command" --help | grep "^  $command ") in
        "  $command DIR"*) _filedir -d ;;
        "  $command [DEVICE"* | "  $command DEVICE"*)
            mapfile -t COMPREPLY < <(_hca_exporter_devices | sort -u | awk -v start="$cur" 'start == "" || index($0, start) == 1')
            __ltrim_colon_completions "$cur"
            ;;
        esac
    fi
}

complete -F _hca_exporter hca_exporter
