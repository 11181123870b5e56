//! Which archives NVIDIA's manifests list for what is wanted.

use serde_json::Value;

use crate::apply::download::Remote;
use crate::apply::http::{Client, unreachable};
use crate::apply::session::Session;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::plan::Archives;

pub struct Component {
    pub name: String,
    pub version: String,
    pub file: Remote,
}

pub fn components(session: &Session, client: &Client, archives: &Archives) -> Result<Vec<Component>> {
    let (platform, major) = (&archives.platform, archives.contents.cuda.major);
    let missing =
        |what| Error::refused(what).hint("name another release with `--cuda` or `--cudnn`, or check `--mirror`");
    let mut components = Vec::new();
    for (folder, manifest_name, names) in archives.manifests() {
        let url = format!("{folder}/{manifest_name}");
        let text = client.document(session, &url)?.ok_or_else(|| missing(format!("the server has no {url}")))?;
        let manifest: Value = serde_json::from_str(&text)
            .map_err(|error| unreachable(&url, &format!("it is not a manifest: {error}")))?;
        let listed: Vec<Component> =
            names.into_iter().filter_map(|name| component(&manifest, name, &folder, archives)).collect();
        if listed.is_empty() {
            return Err(missing(format!("{url} lists nothing for {platform} and CUDA {major}")));
        }
        if let Some(vague) = listed.iter().find(|component| !component.file.is_fetchable()) {
            return Err(unreachable(&url, &format!("it gives no size and SHA-256 for {}", vague.name)));
        }
        components.extend(listed);
    }
    Ok(components)
}

/// `None` for one that this release does not have.
fn component(manifest: &Value, name: String, folder: &str, archives: &Archives) -> Option<Component> {
    let platform = &manifest[&name][&archives.platform];
    // cuDNN has a build for each CUDA major.
    let build = platform.get(format!("cuda{}", archives.contents.cuda.major)).unwrap_or(platform);
    let file = Remote {
        url: format!("{folder}/{}", build["relative_path"].as_str()?),
        size: build["size"].as_str().and_then(|size| size.parse().ok()).or(build["size"].as_u64()).unwrap_or(0),
        sha256: build["sha256"].as_str().unwrap_or_default().into(),
        ..Remote::default()
    };
    let version = text::printable(manifest[&name]["version"].as_str().unwrap_or_default());
    Some(Component { name, version, file })
}
