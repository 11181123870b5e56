//! Just enough OpenPGP to tell which key a file holds. apt and rpm check the signatures.

use base64::Engine;
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

use crate::base::host::sha256;

const PUBLIC_KEY_PACKET: u8 = 6;
/// Signature, public key, user id, public subkey and user attribute: all that a public key is made of.
pub const PUBLIC_PACKETS: [u8; 5] = [2, 6, 13, 14, 17];

/// What a signing key must be. Every field that is set has to match.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub fingerprint: Option<String>,
    /// Of the armoured file without its `Version` line.
    pub sha256: Option<String>,
}

impl Pin {
    /// The pin that only this armoured key satisfies.
    pub fn of(armoured: &str) -> Option<Self> {
        if !is_only_public(armoured) {
            return None;
        }
        let [fingerprint] = fingerprints(armoured.as_bytes()).try_into().ok()?;
        Some(Self {
            fingerprint: Some(fingerprint),
            sha256: Some(sha256(unversioned(armoured))),
        })
    }

    /// A file with a second key beside the pinned one is not accepted: apt would trust both.
    pub fn accepts(&self, armoured: &str) -> bool {
        let Some(found) = Self::of(armoured) else {
            return false;
        };
        agrees(self.fingerprint.as_deref(), found.fingerprint.as_deref())
            && agrees(self.sha256.as_deref(), found.sha256.as_deref())
    }
}

fn agrees(pinned: Option<&str>, found: Option<&str>) -> bool {
    let Some(pinned) = pinned else {
        return true;
    };
    found.is_some_and(|found| found.eq_ignore_ascii_case(pinned))
}

/// A secret key has a public one inside, which apt or rpm might trust beside the pinned one.
fn is_only_public(armoured: &str) -> bool {
    let has_other_blocks = armoured
        .split("-----BEGIN ")
        .skip(1)
        .any(|block| !block.starts_with("PGP PUBLIC KEY BLOCK"));
    let Some(binary) = dearmor(armoured) else {
        return false;
    };
    let Some(packets) = packets(&binary) else {
        return false;
    };
    !has_other_blocks
        && packets
            .iter()
            .all(|packet| PUBLIC_PACKETS.contains(&packet.tag))
}

/// The `Version` line names the GnuPG that exported the key, and NVIDIA's own checks leave it out.
pub fn unversioned(armoured: &str) -> String {
    armoured
        .lines()
        .filter(|line| !line.starts_with("Version"))
        .flat_map(|line| [line, "\n"])
        .collect()
}

/// What rpm calls an imported key: the end of its fingerprint, then its creation time.
pub fn rpm_name(armoured: &[u8]) -> Option<String> {
    let binary = dearmor(std::str::from_utf8(armoured).ok()?)?;
    let created = hex::encode(first_packet(&binary)?.0.body.get(1..5)?);
    Some(format!(
        "gpg-pubkey-{}-{created}",
        fingerprints(&binary).first()?[32..].to_lowercase()
    ))
}

/// The binary form of every block in an armoured file.
pub fn dearmor(armoured: &str) -> Option<Vec<u8>> {
    let mut binary = Vec::new();
    for block in armoured
        .split("-----BEGIN PGP PUBLIC KEY BLOCK-----")
        .skip(1)
    {
        let lines = block.split_once("-----END")?.0.lines().map(str::trim);
        let body: String = lines
            .filter(|line| !line.contains(':') && !line.starts_with('=') && *line != ".")
            .collect();
        base64::engine::general_purpose::STANDARD
            .decode_vec(body, &mut binary)
            .ok()?;
    }
    (!binary.is_empty()).then_some(binary)
}

/// The fingerprints of the primary keys in a binary or armoured keyring; none if it is malformed.
pub fn fingerprints(keyring: &[u8]) -> Vec<String> {
    let decoded = std::str::from_utf8(keyring).ok().and_then(dearmor);
    let binary = decoded.as_deref().unwrap_or(keyring);
    packets(binary)
        .unwrap_or_default()
        .iter()
        .filter(|packet| packet.tag == PUBLIC_KEY_PACKET)
        .map(|packet| fingerprint(packet.body))
        .collect()
}

/// RFC 4880, section 12.2.
fn fingerprint(key: &[u8]) -> String {
    let digest = Sha1::new()
        .chain_update([0x99])
        .chain_update((key.len() as u16).to_be_bytes())
        .chain_update(key);
    hex::encode_upper(digest.finalize())
}

struct Packet<'a> {
    tag: u8,
    body: &'a [u8],
}

/// `None` if any is malformed.
fn packets(mut bytes: &[u8]) -> Option<Vec<Packet<'_>>> {
    let mut packets = Vec::new();
    while !bytes.is_empty() {
        let (packet, rest) = first_packet(bytes)?;
        packets.push(packet);
        bytes = rest;
    }
    Some(packets)
}

/// With what follows it (RFC 4880, section 4.2).
fn first_packet(bytes: &[u8]) -> Option<(Packet<'_>, &[u8])> {
    let number = |range| bytes.get(range).map(big_endian);
    let (tag, start, length) = match (*bytes.first()?, number(1..2)?) {
        (0..0x80, _) => return None,
        (old @ 0x80..0xc0, _) => {
            let start = 1 + (1 << (old & 3));
            (old >> 2 & 0xf, start, number(1..start)?)
        }
        (new, short @ 0..192) => (new & 0x3f, 2, short),
        (new, 192..224) => (new & 0x3f, 3, number(1..3)? - (192 << 8) + 192),
        (new, 255) => (new & 0x3f, 6, number(2..6)?),
        _ => return None,
    };
    let (body, after) = bytes.get(start..)?.split_at_checked(length)?;
    Some((Packet { tag, body }, after))
}

fn big_endian(digits: &[u8]) -> usize {
    digits
        .iter()
        .fold(0, |sum, digit| sum << 8 | usize::from(*digit))
}
