//! The CRC-32 of the ICRC, for working out constants and XOR networks when a core is built.

/// IEEE 802.3, least significant bit first.
pub const POLYNOMIAL: u64 = 0xEDB8_8320;

/// The register after a datagram and its correct ICRC.
pub const RESIDUE: u32 = 0xDEBB_20E3;

/// The register after `count` zero bits.
pub fn shift(register: u32, count: usize) -> u32 {
    (0..count).fold(register, |register, _| (register >> 1) ^ (POLYNOMIAL as u32 * (register & 1)))
}

/// The register after `bytes`.
pub fn advance(register: u32, bytes: impl IntoIterator<Item = u8>) -> u32 {
    bytes.into_iter().fold(register, |register, byte| shift(register ^ u32::from(byte), 8))
}

/// The register after `count` zero bytes.
pub fn skip(register: u32, count: usize) -> u32 {
    shift(register, 8 * count)
}

/// The register at the start of the IP header, after the eight 0xFF bytes that stand for
/// InfiniBand's local route header.
pub fn seed() -> u32 {
    advance(u32::MAX, [0xFF; 8])
}
