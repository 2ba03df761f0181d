#!/usr/bin/env bats
load common

# prose PAGE: the page without its code blocks.
prose() {
    awk '/^```/ { fenced = !fenced; next } !fenced' "$1"
}

# anchors PAGE: each heading's anchor, made as GitHub makes it.
anchors() {
    prose "$1" | sed -nE '/^#+ /{ s/^#+ //; s/\]\([^)]*\)//g; s/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/p }'
}

# broken_links PAGE...: prints each link whose file or heading does not exist.
broken_links() {
    local page link target
    for page; do
        for link in $(prose "$page" | grep -oP '\]\(\K(?!https?:)[^)]+'); do
            target=${page%/*}/${link%%#*}
            [[ $link != '#'* ]] || target=$page
            if [ ! -e "$target" ] || { [[ $link == *'#'* ]] && ! grep -qxF -- "${link#*#}" <(anchors "$target"); }; then
                echo "$page: $link"
            fi
        done
    done
}

@test "every link in the manual leads to a file and a heading" {
    run -0 broken_links "$ROOT/README.md" "$ROOT"/docs/*.md "$ROOT"/docs/*/*.md
    [ -z "$output" ]
}

@test "a link to a missing file or heading is found" {
    cat >page.md <<'PAGE'
# The `--size` option, in full
[good](#the---size-option-in-full) [good](page.md) [bad](gone.md) [bad](page.md#comment)
```sh
# comment
```
PAGE
    run -0 broken_links ./page.md
    [ "$output" = $'./page.md: gone.md\n./page.md: page.md#comment' ]
}

@test "the manual's index names every page" {
    cd "$ROOT/docs"
    for page in *.md */*.md; do
        [ "$page" = README.md ] || contains "$(cat README.md)" "]($page)"
    done
}

@test "every page that the source names exists" {
    cd "$ROOT"
    pages=$(grep -rohE 'docs/[a-z/-]+\.md' Makefile bench common hosts kernels scripts tests | sort -u)
    [ -n "$pages" ]
    xargs ls <<<"$pages"
}

# code PAGE...: the pages' code spans and the lines of their sh blocks, one to a line.
code() {
    awk '/^```/ { fenced = !fenced; shell = $0 == "```sh"; next }
        shell { sub(/ *(^| )#.*/, ""); if (sub(/\\$/, "")) printf "%s", $0; else print; next }
        !fenced { for (i = split($0, parts, "`") - 1; i > 1; i--) if (i % 2 == 0) print parts[i] }' "$@"
}

# lacking KIND KNOWN: prints each input line that is no line of the file KNOWN.
lacking() {
    sort -u | grep -vxFf "$2" | sed "s/^/$1 /"
}

unknown_files() {
    local path
    grep -oP '(?<![\w./-])(\.ci|bench|common|docs|hosts|kernels|results/reference|scripts|tests)/[\w./*-]*' code.txt |
        sort -u | while read -r path; do
        [[ $path == *NAME* ]] || compgen -G "$ROOT/$path" >/dev/null || echo "path $path"
    done
    grep -xP '\w+\.(c|h|cu|cuh|cl|mk|bats)' code.txt | grep -v NAME | lacking file <(find "${SOURCES[@]}" -printf '%f\n')
}

# Functions, JSON fields, keys and variables: a word with an underscore, or a span of one word and "()".
unknown_identifiers() {
    grep -rhoE '\w+' "${SOURCES[@]}" --exclude=docs.bats | sort -u >words.txt
    grep -oP '^\w+(?=\(\)$)|(?<![\w*/-])[A-Za-z]\w*_\w+(?![\w*]|\.(c|h|cu|cuh|cl|so|csv|sh|bats)\b)' code.txt |
        grep -vE 'NAME|_(fp|tf|bf|int)[0-9]+$' | lacking name words.txt
}

# An option after one of our commands must be in that command's help. One that stands alone must be in some help.
unknown_options() {
    local command
    for command in $(flopmark --help | awk '/^  [a-z]/ { print $1 }'); do
        flopmark "$command" --help | grep -oP '^  \K--[\w-]+' | sed "s/^/flopmark $command /"
    done >options.txt
    for command in flopmark-hpl flopmark-mpi; do
        "$command" --help | grep -oP '^  \K--[\w-]+' | sed "s/^/$command /"
    done >>options.txt
    for command in slurm/accept.sbatch sweep-power; do
        bash "$ROOT/scripts/$command" --help | grep -oP '^  \K--[\w-]+'
    done >>options.txt
    grep -oP '(?<![\w/.-])flopmark(-hpl|-mpi| [a-z]+)( [^|]*|$)' code.txt | awk '
        { command = $1 == "flopmark" ? $1 " " $2 : $1; print command " --help" }
        { for (i = 2; i <= NF; i++) if ($i ~ /^--/) print command " " $i }' | lacking command options.txt
    grep -oP '^--[\w-]+' code.txt | lacking option <(grep -oP -- '--.*' options.txt)
}

unknown_targets() {
    grep -oP '^make \K[a-z][a-z-]*(?![\w=])' code.txt |
        lacking target <(grep -hoP '^[a-z][a-z -]*(?=:( |$))' "$ROOT/Makefile" "$ROOT"/scripts/make/*.mk | tr ' ' '\n')
}

# unknown_names PAGE...: prints each name in the pages' code that the project does not have.
unknown_names() {
    local SOURCES=("$ROOT"/{Makefile,.ci,bench,common,hosts,kernels,scripts,tests})
    code "$@" >code.txt
    unknown_files
    unknown_identifiers
    unknown_options
    unknown_targets
}

@test "every file, function, field, option and make target in the manual exists" {
    run -0 unknown_names "$ROOT/README.md" "$ROOT"/docs/*.md "$ROOT"/docs/*/*.md
    of_other_programs=(--map-by --bind-to --oversubscribe --mca --exclude btl_tcp_if_include DYNAMIC_ARCH PKG_CONFIG_PATH clblast_c.h peakflops_avx512_fma stream_mem_avx512)
    diff /dev/null <(printf %s "$output" | grep -vE -f <(printf '^\\w+ %s$\n' "${of_other_programs[@]}"))
}

@test "a name that the project does not have is found" {
    cat >page.md <<'PAGE'
Good: `bench/cli/main.c`, `backend.h`, `error_set()`, `power.per_watt`, `--size 90%`, `make bench-full`, `make NVCC=`.
Bad: `bench/gone.c`, `gone.h`, `vanished()`, `power.per_gone`, `--gone 1`, `make gone`.
```sh
srun --exclusive flopmark run --size 1 \
    --against x   # not --this
flopmark gone
```
PAGE
    run -0 unknown_names page.md
    diff - <(echo "$output") <<'FOUND'
path bench/gone.c
file gone.h
name per_gone
name vanished
command flopmark gone --help
command flopmark run --against
option --gone
target gone
FOUND
}
