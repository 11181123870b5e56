//! Unpacking archives, and removing them again, as bash programs that keep the same rules as the real run.

use crate::base::shell::{self, quote};
use crate::steps::Archives;

const CLAIMS: &str = include_str!("../../assets/prefix/claims.sh");
const UNPACK: &str = include_str!("../../assets/prefix/unpack.sh");
const REMOVE: &str = include_str!("../../assets/prefix/remove.sh");

pub fn unpack(archives: &Archives) -> String {
    let contents = &archives.contents;
    let excluded = if contents.with_static {
        ""
    } else {
        "--exclude 'libcudnn*_static*'"
    };
    let settings = format!(
        "contents={}\nplatform={} build=cuda{} excluded=({excluded})",
        quote(&serde_json::json!(contents).to_string()),
        quote(&archives.platform),
        contents.cuda.major
    );
    let mut calls = String::new();
    for manifest in archives.manifests() {
        let arguments = [
            manifest.folder,
            manifest.name,
            manifest.sha256.unwrap_or_default().to_lowercase(),
        ];
        calls.push_str(&format!(
            "unpack {} {}\n",
            shell::join(&arguments),
            shell::join(&manifest.components)
        ));
    }
    format!(
        "{}{settings}\n{CLAIMS}{UNPACK}{calls}move_in\n",
        opening(&archives.folder)
    )
}

pub fn remove(folder: &str) -> String {
    format!("{}{CLAIMS}{REMOVE}", opening(folder))
}

fn opening(folder: &str) -> String {
    format!("set -euo pipefail; umask 022\nfolder={}\n", quote(folder))
}
