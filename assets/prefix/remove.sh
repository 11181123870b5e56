for name in "${!unchanged[@]}"; do rm "$folder/$name"; done
for name in "${!edited[@]}" "${foreign[@]}"; do echo "Kept $folder/$name: it was added or edited since."; done
for name in "${!listed[@]}"; do prune "$name"; done
tidy
[ -e "$record" ] || exit 0
made=$(jq '.format == 1 or .made_folder' "$record")
rm "$record"
[ "$made" != true ] || rmdir "$folder" 2>/dev/null || true
