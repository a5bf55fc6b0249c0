//! A hash whose values are stored, and so must be the same in every version and on every machine.

/// Of a [`short_id`].
pub(crate) const ID_LENGTH: usize = 12;

/// FNV-1a over `parts`, with a final mix so that any run of its bits can serve as an id.
pub(crate) fn stable_hash(parts: &[&[u8]]) -> i64 {
    const PRIME: u64 = 0x100_0000_01b3;
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    for part in parts {
        hash = part.iter().fold(hash, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(PRIME));
        hash = (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
    hash.cast_signed()
}

/// Twelve hexadecimal digits that stand for `parts`.
pub(crate) fn short_id(parts: &[&str]) -> String {
    let parts: Vec<&[u8]> = parts.iter().map(|part| part.as_bytes()).collect();
    format!("{:0ID_LENGTH$x}", stable_hash(&parts).cast_unsigned() >> 16)
}
