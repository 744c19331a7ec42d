# Completion for bbpool, bbpoold and bbpoolctl. Commands and options come from their own --help.
# shellcheck shell=bash

# The names in the first column of a table of the daemon's, a line each.
_bbpool_names() {
    local i where=()
    for ((i = 1; i < COMP_CWORD - 1; i++)); do
        [[ ${COMP_WORDS[i]} != @(-s|--socket|-c|--config) ]] || where=("${COMP_WORDS[@]:i:2}")
    done
    "${COMP_WORDS[0]}" "${where[@]}" "$1" 2>/dev/null | sed '1d; s/  .*//'
}

# The words that may stand here, a line each; nothing if it is a file.
_bbpool_words() {
    local program=${COMP_WORDS[0]} word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=()
    [[ $program != *bbpool || $COMP_CWORD = 1 ]] || command=("${COMP_WORDS[1]}")
    case $word/$previous in
    -*) "$program" "${command[@]}" --help 2>/dev/null | grep -oE '^  (-., )?--[a-z-]+' | sed 's/.*--/--/' ;;
    */--policy | */policy | */--only) printf '%s\n' lroc frame symbol task pinned round_robin fifo ;;
    */log-level) printf '%s\n' error warning info debug ;;
    */--devices) printf '%s\n' auto cpu cuda mpi ;;
    */--load) printf '%s\n' steady bursty ;;
    */--measure) printf '%s\n' pusch pucch prach uci ;;
    */--channel) printf '%s\n' TDLA30 TDLB100 TDLC300 flat awgn ;;
    */cell) printf '%s\n' start stop ;;
    */device) printf '%s\n' add drain remove ;;
    */start | */stop | */attaches | */takeover | */--cell) _bbpool_names cells ;;
    */add | */drain | */remove) _bbpool_names devices ;;
    */-[scno] | */--socket | */--config | */--output) ;;
    *) [ ${#command[@]} != 0 ] || "$program" --help 2>/dev/null | sed -nE 's/^  ([a-z][a-z-]*) .*/\1/p' | uniq ;;
    esac
}

_bbpool() {
    local word
    COMPREPLY=()
    while IFS= read -r word; do
        [[ $word != "${COMP_WORDS[COMP_CWORD]}"* ]] || COMPREPLY+=("$(LC_ALL=C.UTF-8 printf %q "$word")")
    done < <(_bbpool_words)
}

complete -o default -F _bbpool bbpool bbpoold bbpoolctl
