//! The sender's path selector: which of a destination's paths each QP sends on.

use anyhow::{Result, ensure};
use rnic_cc::hdl::U;
use rnic_cc::multipath::ports;

pub const MOST_PATHS: usize = 8;
const MOST_HISTORY: u8 = 15;
const FIRST_UDP_PORT: u16 = 0xC000;

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// A destination has 2^`lmc` paths: 0 to 3.
    pub lmc: u8,
    /// Paths that a QP uses at once: 1 to 8.
    pub most: u8,
    /// What a detour costs more than a shortest path: 0 to 15.
    pub detour_weight: u8,
    /// What congestion on a path adds to its history: 0 to 15.
    pub penalty: u8,
    /// A path that costs more is given up for a cheaper one: 0 to 31.
    pub limit: u8,
}

/// What a receiver makes of the congestion that a packet met.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Clear,
    Path,
    Receiver,
}

#[derive(Clone, Copy, Debug)]
pub enum News {
    /// A QP begins. `detours` has a bit for each path that is not shortest.
    Open {
        destination: u16,
        base_lid: u16,
        detours: u8,
    },
    Heard {
        path: u8,
        verdict: Verdict,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    /// A bit for each path in use.
    pub paths: u8,
    /// The path that was chosen, or else the one that was heard of, with both of its addresses.
    pub path: u8,
    pub lid: u16,
    pub udp_port: u16,
}

pub trait Selector {
    /// Of paths that cost the same, the first from `salt` on is taken. Only its low `lmc` bits count.
    fn ask(&mut self, qp: u32, news: News, salt: u8) -> Result<Choice>;
}

/// QPs are below `qps`, and destinations below `destinations`.
pub fn model(qps: usize, destinations: usize, rules: Rules) -> Box<dyn Selector> {
    Box::new(Model::new(qps, destinations, rules, false))
}

/// The same block under `path.policy = spread`: a QP uses every path that costs at most `limit` more than the cheapest.
/// `most` does not count.
pub fn spreading_model(qps: usize, destinations: usize, rules: Rules) -> Box<dyn Selector> {
    Box::new(Model::new(qps, destinations, rules, true))
}

fn fitted<const N: usize>(what: &str, value: impl Into<u64>) -> Result<U<N>> {
    let value = value.into();
    ensure!(value <= U::<N>::MAX, "the selector's {what} is {value}, and can be {} at most", U::<N>::MAX);
    Ok(value.into())
}

impl Rules {
    pub fn on_pins(self) -> Result<ports::Rules> {
        Ok(ports::Rules {
            lmc: fitted("LMC", self.lmc)?,
            most: fitted("number of paths", self.most)?,
            detour_weight: fitted("detour weight", self.detour_weight)?,
            penalty: fitted("penalty", self.penalty)?,
            limit: fitted("limit", self.limit)?,
        })
    }
}

impl News {
    pub fn on_pins(self, qp: U<24>, salt: u8) -> Result<ports::Request> {
        let request =
            ports::Request { valid: true, qp, salt: U::wrapping(salt.into()), ..Default::default() };
        Ok(match self {
            Self::Open { destination, base_lid, detours } => ports::Request {
                news: ports::News::Open,
                destination: fitted("destination", destination)?,
                base_lid: u64::from(base_lid).into(),
                detours: u64::from(detours).into(),
                ..request
            },
            Self::Heard { path, verdict } => {
                let news = match verdict {
                    Verdict::Clear => ports::News::Clear,
                    Verdict::Path => ports::News::Path,
                    Verdict::Receiver => ports::News::Receiver,
                };
                ports::Request { news, path: fitted("path", path)?, ..request }
            }
        })
    }
}

impl From<ports::Choice> for Choice {
    fn from(ports::Choice { paths, path, lid, udp_port, .. }: ports::Choice) -> Self {
        let (paths, path) = (paths.get() as u8, path.get() as u8);
        Self { paths, path, lid: lid.get() as u16, udp_port: udp_port.get() as u16 }
    }
}

#[derive(Clone, Copy, Default)]
struct Row {
    destination: u16,
    base_lid: u16,
    detours: u8,
    paths: u8,
    /// The last verdict was congestion at the receiver.
    hot: bool,
}

struct Model {
    rules: Rules,
    spreads: bool,
    rows: Vec<Row>,
    histories: Vec<[u8; MOST_PATHS]>,
}

impl Model {
    fn new(qps: usize, destinations: usize, rules: Rules, spreads: bool) -> Self {
        Self {
            rules,
            spreads,
            rows: vec![Row::default(); qps],
            histories: vec![[0; MOST_PATHS]; destinations],
        }
    }
}

impl Selector for Model {
    fn ask(&mut self, qp: u32, news: News, salt: u8) -> Result<Choice> {
        let (rules, row) = (self.rules, &mut self.rows[qp as usize]);
        if let News::Open { destination, base_lid, detours } = news {
            *row = Row { destination, base_lid, detours, paths: 0, hot: false };
        }
        let history = &mut self.histories[usize::from(row.destination)];
        match news {
            News::Open { .. } => history.iter_mut().for_each(|past| *past = past.saturating_sub(1)),
            News::Heard { path, verdict } => {
                let past = &mut history[usize::from(path)];
                *past = match verdict {
                    Verdict::Clear => *past / 2,
                    Verdict::Path => (*past + rules.penalty).min(MOST_HISTORY),
                    Verdict::Receiver => *past,
                };
            }
        }
        let probed = salt % (1 << rules.lmc);
        if self.spreads && matches!(news, News::Heard { .. }) && row.paths >> probed & 1 == 0 {
            // No verdict comes of a path that is out of use, so it earns another try by waiting.
            history[usize::from(probed)] = history[usize::from(probed)].saturating_sub(1);
        }
        let detours = row.detours;
        let cost = |path: u8| history[usize::from(path)] + (detours >> path & 1) * rules.detour_weight;
        let cheapest = |among: u8| {
            let order = (0..1u8 << rules.lmc).map(|step| salt.wrapping_add(step) % (1 << rules.lmc));
            order.filter(|path| among >> path & 1 == 1).min_by_key(|&path| cost(path))
        };
        let (chosen, kept) = match news {
            News::Open { .. } => (cheapest(u8::MAX), 0),
            News::Heard { .. } if self.spreads => (None, 0),
            News::Heard { verdict: Verdict::Receiver, .. } => (cheapest(row.paths), 0),
            News::Heard { path, verdict: Verdict::Path } if !row.hot && row.paths >> path & 1 == 1 => {
                let leaves = row.paths.count_ones() >= rules.most.into() || cost(path) > rules.limit;
                let other = cheapest(!row.paths).filter(|&other| cost(other) < cost(path));
                (other, row.paths & !(u8::from(leaves) << path))
            }
            News::Heard { .. } => (None, 0),
        };
        row.paths = chosen.map_or(row.paths, |path| kept | 1 << path);
        if self.spreads {
            let least = cheapest(u8::MAX).map_or(0, cost);
            let near = (0..1u8 << rules.lmc).filter(|&path| cost(path) - least <= rules.limit);
            row.paths = near.map(|path| 1 << path).sum();
        }
        row.hot = matches!(news, News::Heard { verdict: Verdict::Receiver, .. });
        let path = chosen.unwrap_or(if let News::Heard { path, .. } = news { path } else { 0 });
        Ok(Choice {
            paths: row.paths,
            path,
            lid: row.base_lid | u16::from(path),
            udp_port: FIRST_UDP_PORT | row.destination << 3 | u16::from(path),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_qp_starts_on_the_shortest_paths_and_trades_a_congested_one_for_the_detours() -> Result<()> {
        let mut selector =
            spreading_model(1, 1, Rules { lmc: 2, most: 1, detour_weight: 3, penalty: 3, limit: 2 });
        let mut paths = |news, salt| selector.ask(0, news, salt).map(|choice| choice.paths);
        let heard = |path, verdict| News::Heard { path, verdict };
        assert_eq!(paths(News::Open { destination: 0, base_lid: 0, detours: 0b1100 }, 0)?, 0b0011);
        assert_eq!(paths(heard(0, Verdict::Receiver), 0)?, 0b0011);
        // The costs become 3, 0, 3, 3. Then path 0 is probed, and costs 2.
        assert_eq!(paths(heard(0, Verdict::Path), 1)?, 0b0010);
        assert_eq!(paths(heard(1, Verdict::Clear), 0)?, 0b0011);
        // At 2, 3, 3, 3 the detours are within the limit, and at 2, 6, 3, 3 path 1 is not.
        assert_eq!(paths(heard(1, Verdict::Path), 0)?, 0b1111);
        assert_eq!(paths(heard(1, Verdict::Path), 0)?, 0b1101);
        Ok(())
    }
}
