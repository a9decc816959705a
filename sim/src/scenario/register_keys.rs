//! Which key stands for which register, for code that works settings out as numbers.

use super::key::Key;
use super::keys::KEYS;
use rnic_cc::registers::Register;

/// `None` for a register that no scenario sets.
pub fn key_of(register: Register) -> Option<&'static str> {
    KEYS.iter().find(|key| key.register == Some(register)).map(|key| key.name)
}

/// Whether the profile gives the register its value. An mlx5 dump sets all of those.
pub fn is_of_profile(register: Register) -> bool {
    KEYS.iter().any(|key| key.register == Some(register) && key.default.is_none())
}

/// A value in the key's least unit, as a user would write it. Panics if `key` is no key.
pub fn show(key: &str, value: u64) -> String {
    Key::find(key).expect("the program names only its own keys").show(value)
}
