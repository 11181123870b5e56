[ -z "${foreign[*]}" ] || stop "$folder holds files that cuda-wizard did not put there, such as ${foreign[0]}"
is_done=false made=true
if [ -e "$record" ]; then
  made=$(jq '.format == 1 or .made_folder' "$record")
  is_done=$(jq --argjson contents "$contents" '.contents == $contents' "$record")
  for name in "${!listed[@]}"; do [ -n "${unchanged[$name]-}" ] || is_done=false; done
  ! compgen -G "$work/written-*.json" >/dev/null || is_done=false
elif [ -d "$folder" ]; then made=false; fi
if [ "$is_done" = true ]; then tidy; exit 0; fi

# Unpack into a private folder, so that a failure leaves the old files as they are.
mkdir -p "$folder"
[ -e "$work" ] || mkdir -m 700 "$work"
if [ ! -O "$work" ] || ! is_work "$work"; then stop "$work is in the way"; fi
trap 'rm -rf "$work"/{tree,downloads}; rmdir "$work" 2>/dev/null && [ "$made" = true ] && rmdir "$folder" 2>/dev/null || true' EXIT
rm -rf "$work"/{tree,downloads}; mkdir "$work"/{tree,downloads}
tree=$(realpath "$work/tree")
# unpack SERVER MANIFEST SHA256 COMPONENT...: a manifest with no pinned SHA256 may be redirected only to https.
unpack() {
  local server=$1 manifest=$2 pin=$3 redirects='=https'; shift 3
  [ -z "$pin" ] || redirects='=http,https'
  curl -gfsSL --proto-redir "$redirects" -o "$work/downloads/manifest" "$server/$manifest"
  [ -z "$pin" ] || [ "$(mark "$work/downloads/manifest")" = "$pin" ] || stop "$server/$manifest does not match the catalog's pin"
  jq -r --arg platform "$platform" --arg build "$build" '$ARGS.positional[] as $name | .[$name][$platform] | .[$build] // . |
    select(.sha256) | "\($name) \(.sha256) \(.relative_path)"' --args "$@" <"$work/downloads/manifest" >"$work/downloads/list"
  [ -s "$work/downloads/list" ] || stop "$server/$manifest lists nothing for $platform"
  while read -r name sum file; do
    curl -gfsSL -o "$work/downloads/archive" "$server/$file"
    sha256sum --check --status <(echo "$sum  -") <"$work/downloads/archive" || stop "$server/$file does not have the published SHA-256"
    tar -xJf "$work/downloads/archive" -C "$tree" --strip-components 1 --no-same-owner --no-same-permissions \
      --transform "s,^\([^/]*\)/LICENSE$,\1/licenses/$name," "${excluded[@]}"
    while IFS= read -r -d '' link; do
      [[ $(realpath -m "$link")/ == "$tree"/* ]] || stop "$server/$file has a link that leads outside the prefix"
    done < <(find "$tree" -type l -print0)
  done <"$work/downloads/list"
}
# Unlike cuda-wizard itself, this does not move the old files back if a move fails. A second run completes it.
move_in() {
  [ -e "$tree/lib64" ] || ln -sfn lib "$tree/lib64"
  rm -f "$tree/cuda-wizard.json"
  (cd "$tree"; find . ! -type d -printf '%P\0') >"$work/downloads/names"
  while IFS= read -r -d '' name; do
    printf '%s\t%s\t%s\n' "$(mark "$tree/$name")" "$(stat -c %s "$tree/$name")" "${name//\\/\\x5c}"
  done <"$work/downloads/names" | jq -Rn --argjson contents "$contents" --argjson made "$made" '{format: 2, contents: $contents,
    made_folder: $made, files: [inputs | split("\t") | {key: .[2], value: (if .[0] | startswith("->") then {link: .[0][2:]}
    else {sha256: .[0], size: (.[1] | tonumber)} end)}] | from_entries}' >"$work/downloads/record"
  declare -A kept=()
  for name in "${!edited[@]}"; do
    # A file that is only the start of the new one was cut short, and is repaired.
    if [ -f "$folder/$name" ] && [ -f "$tree/$name" ] &&
      [ "$(head -c "$(stat -L -c %s "$folder/$name")" "$tree/$name" | sha256sum | cut -c-64)" = "$(mark "$folder/$name")" ]; then continue; fi
    [ -n "${written[$(mark "$tree/$name")/$name]-}" ] || stop "$folder/$name was changed since cuda-wizard wrote it, and would be lost"
    echo "Kept $folder/$name: it was edited since."; kept[$name]=1
  done
  cp "$work/downloads/record" "$work/downloads/list"; sync -f "$work"; mv "$work/downloads/list" "$(mktemp -u "$work/written-XXXXXX.json")"
  for name in "${!listed[@]}"; do
    if [ -e "$tree/$name" ] && [ ! -d "$tree/$name" ] || [ -L "$tree/$name" ]; then continue; fi
    [ -z "${unchanged[$name]-}" ] || rm "$folder/$name"
    prune "$name"
  done
  while IFS= read -r -d '' name; do
    [ -n "${kept[$name]-}" ] || { mkdir -p "$(dirname "$folder/$name")"; mv -fT "$tree/$name" "$folder/$name"; }
  done <"$work/downloads/names"
  mv -f "$work/downloads/record" "$record"; sleep 0.02; touch "$record"
  tidy
}
