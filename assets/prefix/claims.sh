# Find out which files in the folder are cuda-wizard's, and unchanged.
record=$folder/cuda-wizard.json
work=$folder/.cuda-wizard-work
beside=${folder%/*}/.${folder##*/}.cuda-wizard
stop() { echo "error: $*" >&2; exit 3; }
mark() { if [ -L "$1" ]; then echo "->$(readlink "$1")"; elif [ -f "$1" ]; then sha256sum <"$1" | cut -c-64; fi; }
is_work() { [ -d "$1" ] && [ ! -L "$1" ] && ! find "$1" -mindepth 1 -maxdepth 1 -printf '%f\n' | grep -qvxE 'downloads|tree|old|written-.*'; }
tidy() { for path in "$work" "$beside"; do if is_work "$path"; then rm -r "$path"; fi; done; }
prune() { (cd "$folder"; parent=$(dirname "./$1"); [ "$(realpath -m "$parent")" != "$(pwd -P)${parent#.}" ] || rmdir -p "$parent" 2>/dev/null || true); }
declare -A listed=() written=() unchanged=() edited=()
foreign=()
if [ -d "$folder" ]; then
  exec 9<"$folder"
  flock -n -E 75 9 || [ $? != 75 ] || stop "another cuda-wizard is already working in $folder"
  for list in "$record" "$work"/written-*.json; do
    [ -e "$list" ] || continue
    [ "$(jq '.format | numbers | . > 2' "$list")" != true ] || stop "$list was written by a newer cuda-wizard"
    lines=$(jq -r 'if .format == 1 then .files[] | "unhashed\t\(.)" else .files | to_entries[] | "\(.value.sha256 // "->\(.value.link)")\t\(.key)" end' "$list") || stop "$list is not valid"
    while IFS=$'\t' read -r sum name; do
      [ -n "$name" ] || continue
      printf -v name %b "$name"; printf -v sum %b "$sum"
      listed[$name]=1; written[$sum/$name]=1
    done <<<"$lines"
  done
  skipped=lost+found; if is_work "$work"; then skipped=${work##*/}; fi
  while IFS= read -r -d '' name; do
    path=$folder/$name
    if [ -z "${listed[$name]-}" ]; then foreign+=("$name")
    elif [ -n "${written[$(mark "$path")/$name]-}" ]; then unchanged[$name]=1
    # A record of format 1 has no hashes, so there the times decide.
    elif [ -n "${written[unhashed/$name]-}" ] && [ -z "$(find "$path" -newer "$record")" ] &&
      (($(stat -c %Z "$path") <= $(stat -c %Z "$record") + 1)); then unchanged[$name]=1
    else edited[$name]=1; fi
  done < <(cd "$folder"; find . \( -path ./lost+found -o -path "./$skipped" -o -path ./cuda-wizard.json \) -prune -o ! -type d -printf '%P\0')
fi
