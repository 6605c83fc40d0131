# Completes `rota` commands in bash. Where Rota has nothing to offer, bash completes file names.
# shellcheck shell=bash
_rota() {
  mapfile -t COMPREPLY < <("$1" complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o bashdefault -o default -F _rota rota
