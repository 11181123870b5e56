//! Made-up signing keys.

use base64::Engine;

/// What `sha1sum` gives for `key_packets(1)`, which is its fingerprint by RFC 4880, section 12.2.
pub const FIRST_KEYS_FINGERPRINT: &str = "2301FC6FFF4D2EE848273F4EB529E32C33F26C35";

/// The packets of a key that exists only as bytes: enough to have a fingerprint.
pub fn key_packets(seed: u8) -> Vec<u8> {
    [&[0x99, 0, 20, 4][..], &[seed; 19]].concat()
}

pub fn armoured(packets: &[u8]) -> String {
    format!(
        "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n{}\n-----END PGP PUBLIC KEY BLOCK-----\n",
        base64::engine::general_purpose::STANDARD.encode(packets)
    )
}
