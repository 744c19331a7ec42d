#!/usr/bin/env bash
# Holds every #include under src and kernels to the table of folders in docs/architecture.md. A folder may use those in
# its row, and what they may use. They must be in earlier rows, so no folders can use each other in a circle.
set -euo pipefail
cd "$(dirname "$0")/../.."

grep -rHn --include='*.[ch]' --include='*.cu' --include='*.cuh' '^#include "' src kernels | awk '
    function complain(text) { print text; failed = 1 }

    # The longest start of a path that the table names.
    function folder_of(path) {
        sub(/^src\//, "", path)
        while (sub(/\/[^\/]*$/, "", path))
            if (path in known)
                return path
        return ""
    }

    FNR == NR {
        if (/^\| Folder \|/)
            in_table = 1
        else if (!/^\|/)
            in_table = 0
        if (!in_table || !/^\| `/)
            next
        split($0, cells, / *\| */)
        name = cells[2]
        gsub(/`|src\//, "", name)
        may[name, name] = may[name, "base"] = may[name, "bbpool"] = 1
        count = split(cells[4], used, /[`, ]+/)
        for (i = 1; i <= count; i++) {
            if (used[i] != "" && !(used[i] in known))
                complain("docs/architecture.md: " name " uses " used[i] ", which is not in an earlier row")
            for (other in known)
                if ((used[i], other) in may)
                    may[name, other] = 1
        }
        known[name] = known["bbpool"] = 1
        next
    }

    {
        split($0, parts, /[:"]/)
        from = folder_of(parts[1])
        if (from == "")
            complain(parts[1] ": its folder is not in the table of docs/architecture.md")
        else if (!((from, folder_of(parts[4])) in may))
            complain(parts[1] ":" parts[2] ": " from " may not use " parts[4])
    }

    END { exit failed }
' docs/architecture.md -
