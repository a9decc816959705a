//! The sizes that a core is built with.

use crate::Inline;
use crate::isa::{MAX_STATE_WORDS, STATE_WORDS};
use crate::types::constants::ENGINE_ROW_WORDS;
use std::fmt;

/// The QP count, the bus width and the context store of a core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Build {
    qps: usize,
    width: usize,
    cache: Option<usize>,
    forgets: bool,
    engine_lanes: usize,
    state_words: usize,
    role: Role,
    addresses: Option<usize>,
    wide_cfg: bool,
    hints: bool,
    inline: Option<Inline>,
    reset_words: ResetWords,
}

/// The first words of the register map, which hold every setting.
const SETTING_WORDS: usize = 128;

/// Reset values in place of the register table's.
#[derive(Clone, Copy, PartialEq, Eq)]
struct ResetWords {
    given: u128,
    values: [u32; SETTING_WORDS],
}

impl ResetWords {
    const NONE: Self = Self { given: 0, values: [0; SETTING_WORDS] };

    fn get(&self, word: usize) -> Option<u32> {
        self.values.get(word).copied().filter(|_| self.given >> word & 1 == 1)
    }
}

impl fmt::Debug for ResetWords {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map()
            .entries((0..SETTING_WORDS).filter_map(|word| Some((4 * word, self.get(word)?))))
            .finish()
    }
}

/// Which ends of DCQCN a core plays. The ports are the same for all, and those of a missing end stay idle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// The sender and the receiver.
    #[default]
    Both,
    /// The reaction point: it takes CNPs and paces. It has no CNP engine and no CNP builder.
    Sender,
    /// The notification point: it answers marks with CNPs. It has no rate pipeline and no pacer.
    Receiver,
}

impl Role {
    /// Every role.
    pub const ALL: &[Self] = &[Self::Both, Self::Sender, Self::Receiver];

    /// As `--role` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Both => "both",
            Self::Sender => "sender",
            Self::Receiver => "receiver",
        }
    }

    /// Whether the core takes CNPs and sets rates.
    pub fn sends(self) -> bool {
        self != Self::Receiver
    }

    /// Whether the core takes marks and issues CNPs.
    pub fn receives(self) -> bool {
        self != Self::Sender
    }
}

/// Sizes that no core can be built with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuildError {
    /// The QP count.
    Qps(usize),
    /// The bus width.
    Width(usize),
    /// The cache's entries.
    Cache(usize),
    /// The QP count does not suit the cache.
    CachedQps {
        /// The QP count.
        qps: usize,
        /// The cache's entries.
        entries: usize,
    },
    /// The engine's lanes.
    Lanes(usize),
    /// The words of a program's state.
    StateWords(usize),
    /// The engine, beside a cache that has no memory.
    EngineWithCache,
    /// The engine, in a core that only receives.
    EngineInReceiver,
    /// The count of local addresses.
    Addresses(usize),
    /// The full core, with a cache that has no memory.
    FullCoreWithoutMemory,
    /// The inline core, with what it cannot have.
    Inline(&'static str),
}

impl Build {
    /// The fewest QPs.
    pub const LEAST_QPS: usize = 2;
    /// The most QPs without a cache.
    pub const MOST_QPS: usize = 16_384;
    /// The most QPs behind a cache.
    pub const MOST_CACHED_QPS: usize = 1 << 20;
    /// The fewest entries of a cache.
    pub const LEAST_CACHE: usize = 8;
    /// The most entries of a cache.
    pub const MOST_CACHE: usize = 4_096;
    /// The most lanes of the program engine.
    pub const MOST_LANES: usize = 8;
    /// The bus widths, in bits.
    pub const WIDTHS: [usize; 5] = [64, 128, 256, 512, 1024];
    /// The most local addresses that QPs can share.
    pub const MOST_ADDRESSES: usize = 256;

    /// A row on the chip for every QP. `qps` is a power of two within the limits, and `width` is one of [`Self::WIDTHS`].
    pub fn new(qps: usize, width: usize) -> Result<Self, BuildError> {
        if !qps.is_power_of_two() || !(Self::LEAST_QPS..=Self::MOST_QPS).contains(&qps) {
            return Err(BuildError::Qps(qps));
        }
        if !Self::WIDTHS.contains(&width) {
            return Err(BuildError::Width(width));
        }
        Ok(Self { qps, width, ..Self::default() })
    }

    /// A cache of `entries` rows, in front of external memory for the QPNs below `qps`.
    pub fn cached(qps: usize, width: usize, entries: usize) -> Result<Self, BuildError> {
        if !entries.is_power_of_two() || !(Self::LEAST_CACHE..=Self::MOST_CACHE).contains(&entries) {
            return Err(BuildError::Cache(entries));
        }
        if !qps.is_power_of_two() || qps <= entries || qps > Self::MOST_CACHED_QPS {
            return Err(BuildError::CachedQps { qps, entries });
        }
        Ok(Self { qps, cache: Some(entries), ..Self::new(entries, width)? })
    }

    /// The same cache with no memory behind it, so that an evicted QP restarts at line rate. Only the event
    /// core can be built so.
    pub fn cached_without_memory(qps: usize, entries: usize) -> Result<Self, BuildError> {
        Ok(Self { forgets: true, ..Self::cached(qps, 64, entries)? })
    }

    /// The same core with the programmable engine, of 1, 2, 4 or 8 lanes. A cache beside it needs its memory.
    pub fn with_engine(self, lanes: usize) -> Result<Self, BuildError> {
        if !lanes.is_power_of_two() || lanes > Self::MOST_LANES {
            return Err(BuildError::Lanes(lanes));
        }
        if self.forgets {
            return Err(BuildError::EngineWithCache);
        }
        Self { engine_lanes: lanes, ..self }.with_role(self.role)
    }

    /// The same core, whose programs have 16 or 32 words of state for each QP. 32 need the engine, and no cache.
    pub fn with_state_words(self, words: usize) -> Result<Self, BuildError> {
        if words != STATE_WORDS
            && (words != MAX_STATE_WORDS || self.engine_lanes == 0 || self.cache.is_some())
        {
            return Err(BuildError::StateWords(words));
        }
        Ok(Self { state_words: words, ..self })
    }

    /// The words of state that a program has for each QP.
    pub fn state_words(self) -> usize {
        self.state_words
    }

    /// The same core with only one end of DCQCN, or with both. A receiver cannot have the engine.
    pub fn with_role(self, role: Role) -> Result<Self, BuildError> {
        if self.engine_lanes > 0 && !role.sends() {
            return Err(BuildError::EngineInReceiver);
        }
        Ok(Self { role, ..self })
    }

    /// The same core, whose QPs share `count` local addresses (MAC address, VLAN tags and IP address) as in a
    /// GID table. A start that needs one more is refused.
    pub fn with_addresses(self, count: usize) -> Result<Self, BuildError> {
        if !(1..=Self::MOST_ADDRESSES).contains(&count) {
            return Err(BuildError::Addresses(count));
        }
        Ok(Self { addresses: Some(count), ..self })
    }

    /// The local addresses that the QPs share. A sender keeps no local address and a cached core keeps
    /// them in memory, so those have no such limit.
    pub fn addresses(self) -> Option<usize> {
        self.addresses.filter(|_| self.cache.is_none() && self.role.receives())
    }

    /// Whether the full core gives a verdict only to frames that look like CNPs. That lets a sender on a wide
    /// bus do with a 64-bit parser.
    pub fn parses_only_cnps(self) -> bool {
        self.role == Role::Sender && self.width >= 256
    }

    /// The same core, whose exported event top has a `cfg_*` pin for every parameter, at its full width.
    /// Otherwise it has the 25 narrow pins, and the other parameters are fixed at their reset values.
    pub fn with_wide_cfg(self) -> Self {
        Self { wide_cfg: true, ..self }
    }

    /// Whether the exported event top has every parameter at its full width.
    pub fn wide_cfg(self) -> bool {
        self.wide_cfg || self.hints
    }

    /// The same core with the logic for rate hints, which `CNP_HINT` turns on. Its event top has their ports, and a pin
    /// for every parameter.
    pub fn with_hints(self) -> Self {
        Self { hints: true, ..self }
    }

    /// Whether the core can send and follow rate hints.
    pub fn hints(self) -> bool {
        self.hints
    }

    /// The same sizes, for the inline core. Choose the engine first, if `inline` has a program.
    pub fn with_inline(self, inline: Inline) -> Result<Self, BuildError> {
        inline.check(self)?;
        Ok(Self { inline: Some(inline), ..self })
    }

    /// The options of a build for the inline core.
    pub fn inline(self) -> Option<Inline> {
        self.inline
    }

    /// Whether it is for an inline core with multi-path.
    pub fn multipath(self) -> bool {
        self.inline.is_some_and(|inline| inline.reorder_bytes > 0)
    }

    /// `None` if no setting can lie at that offset.
    pub(crate) fn with_reset_word(mut self, offset: u16, value: u32) -> Option<Self> {
        let word = usize::from(offset / 4);
        *self.reset_words.values.get_mut(word)? = value;
        self.reset_words.given |= 1 << word;
        Some(self)
    }

    /// The reset value of the register at `offset`, if the build has its own.
    pub(crate) fn reset_word(&self, offset: u16) -> Option<u32> {
        self.reset_words.get(usize::from(offset / 4)).or_else(|| self.inline?.reset_word(self, offset))
    }

    /// Which ends of DCQCN the core plays.
    pub fn role(self) -> Role {
        self.role
    }

    /// 0 without the engine.
    pub fn engine_lanes(self) -> usize {
        self.engine_lanes
    }

    /// The 64-bit words that the algorithm keeps for each row, beside its context.
    pub(crate) fn algorithm_words(self) -> usize {
        if self.engine_lanes > 0 { ENGINE_ROW_WORDS as usize } else { 0 }
    }

    /// For a block that only needs a number of rows.
    pub(crate) fn with_rows(self, rows: usize) -> Self {
        Self { qps: rows, cache: None, forgets: false, ..self }
    }

    /// The QP count.
    pub fn qps(self) -> usize {
        self.qps
    }

    /// The bus width in bits.
    pub fn width(self) -> usize {
        self.width
    }

    /// The entries of the cache, if there is one.
    pub fn cache(self) -> Option<usize> {
        self.cache
    }

    /// Whether there is a cache with no memory behind it.
    pub fn forgets(self) -> bool {
        self.forgets
    }

    /// The contexts on the chip.
    pub fn rows(self) -> usize {
        self.cache.unwrap_or(self.qps)
    }

    /// The bits of a row's number. Without a cache, they are the low bits of its QPN.
    pub fn row_bits(self) -> usize {
        self.rows().ilog2() as usize
    }

    /// The bus width in 64-bit lanes.
    pub fn lanes(self) -> usize {
        self.width / 64
    }
}

impl Default for Build {
    fn default() -> Self {
        Self {
            qps: 1024,
            width: 64,
            cache: None,
            forgets: false,
            engine_lanes: 0,
            state_words: STATE_WORDS,
            role: Role::Both,
            addresses: None,
            wide_cfg: false,
            hints: false,
            inline: None,
            reset_words: ResetWords::NONE,
        }
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Qps(qps) => write!(
                f,
                "cannot build {qps} QPs: the count must be a power of two from {} to {}, or to {} with a cache",
                Build::LEAST_QPS,
                Build::MOST_QPS,
                Build::MOST_CACHED_QPS
            ),
            Self::Width(width) => {
                write!(f, "cannot build a {width}-bit bus: the width must be 64, 128, 256, 512 or 1024")
            }
            Self::Lanes(lanes) => write!(f, "cannot build an engine of {lanes} lanes: it has 1, 2, 4 or 8"),
            Self::StateWords(words) => write!(
                f,
                "cannot build {words} words of state: there are 16, or 32 in a core with the engine and no cache"
            ),
            Self::EngineWithCache => {
                write!(
                    f,
                    "cannot build the engine with a cache that has no memory: programs need their state"
                )
            }
            Self::Addresses(count) => write!(
                f,
                "cannot build a table of {count} local addresses: the count must be from 1 to {}",
                Build::MOST_ADDRESSES
            ),
            Self::Inline(cause) => write!(f, "cannot build this inline core: {cause}"),
            Self::FullCoreWithoutMemory => {
                write!(
                    f,
                    "cannot build the full core with a cache that has no memory: its CNPs are stored there"
                )
            }
            Self::EngineInReceiver => {
                write!(f, "cannot build the engine in a receiver: its programs need the rate pipeline")
            }
            Self::Cache(entries) => write!(
                f,
                "cannot build a cache of {entries} entries: the count must be a power of two from {} to {}",
                Build::LEAST_CACHE,
                Build::MOST_CACHE
            ),
            Self::CachedQps { qps, entries } => write!(
                f,
                "cannot build {qps} QPs behind a cache of {entries}: the count must be a power of two from {} to {}",
                2 * entries,
                Build::MOST_CACHED_QPS
            ),
        }
    }
}

impl std::error::Error for BuildError {}
