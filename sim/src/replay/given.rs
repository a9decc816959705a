//! The pairs that the user gives with `--qp`.

use super::survey::QpName;
use anyhow::{Context, Error, Result, bail};
use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Given {
    number: u32,
    /// `None` for the QP of this number at every host.
    address: Option<IpAddr>,
    peer: u32,
}

impl Given {
    pub fn applies_to(&self, name: QpName) -> bool {
        self.number == name.number && self.address.is_none_or(|address| address == name.address)
    }

    /// A pair with an address goes before one without.
    pub fn peer_of(all: &[Self], name: QpName) -> Option<u32> {
        let best =
            all.iter().filter(|given| given.applies_to(name)).max_by_key(|given| given.address.is_some());
        best.map(|given| given.peer)
    }

    pub fn check_consistent(all: &[Self]) -> Result<()> {
        for (index, one) in all.iter().enumerate() {
            let rival = |other: &&Self| {
                (other.number, other.address) == (one.number, one.address) && other.peer != one.peer
            };
            if let Some(other) = all[..index].iter().find(rival) {
                bail!("--qp {other} and --qp {one} give one QP two peers");
            }
        }
        Ok(())
    }
}

fn qp_number(text: &str) -> Result<u32> {
    let text = text.trim();
    let number = match text.to_ascii_lowercase().strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => text.parse(),
    };
    (number.ok().filter(|number| number >> 24 == 0))
        .with_context(|| format!("{text:?} is not a QPN from 0 to 16777215 (0xFFFFFF)"))
}

impl FromStr for Given {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (local, peer) =
            text.split_once('=').context("write LOCAL=PEER, as in 17=23 or 17@192.0.2.1=23")?;
        let (number, address) =
            local.split_once('@').map_or((local, None), |(qp, host)| (qp, Some(host.trim())));
        let address =
            address.map(|host| host.parse().with_context(|| format!("{host:?} is not an IP address")));
        Ok(Self { number: qp_number(number)?, address: address.transpose()?, peer: qp_number(peer)? })
    }
}

impl fmt::Display for Given {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { number, address, peer } = *self;
        match address {
            Some(address) => write!(f, "{}={peer}", QpName { address, number }),
            None => write!(f, "{number}={peer}"),
        }
    }
}
