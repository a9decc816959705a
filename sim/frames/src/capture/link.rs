//! The link types that can be read, and how their frames become Ethernet frames.

use anyhow::{Result, bail};
use pcap_parser::Linktype;
use rnic_cc::constants::{ETHERTYPE_IPV4, ETHERTYPE_IPV6};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Ethernet,
    CookedV1,
    CookedV2,
    /// IP without a link header: the EtherType, unless each packet's version gives it.
    Raw(Option<u64>),
}

impl Link {
    pub fn new(link: Linktype) -> Result<Self> {
        // The upper bits announce an FCS, which the parser skips like any bytes after the datagram.
        let number = link.0 & 0xFFFF;
        Ok(match Linktype(number) {
            Linktype::ETHERNET => Self::Ethernet,
            Linktype::LINUX_SLL => Self::CookedV1,
            Linktype::LINUX_SLL2 => Self::CookedV2,
            // Old writers stored Linux's own number for raw IP.
            Linktype::RAW | Linktype(12) => Self::Raw(None),
            Linktype::IPV4 => Self::Raw(Some(ETHERTYPE_IPV4)),
            Linktype::IPV6 => Self::Raw(Some(ETHERTYPE_IPV6)),
            _ => {
                let name = match number {
                    0 => " (NULL)",
                    105 => " (IEEE802_11)",
                    197 => " (ERF)",
                    247 => " (INFINIBAND)",
                    _ => "",
                };
                bail!(
                    "link type {number}{name} is not supported: use Ethernet, Linux cooked (v1 or v2) or raw IP"
                )
            }
        })
    }

    /// MAC addresses that the link does not record are zero. A record that ends inside its
    /// link header gives no bytes.
    pub fn to_ethernet(self, record: &[u8]) -> Vec<u8> {
        let cooked = |protocol: usize, address_length: usize, address: usize, end: usize| {
            let Some(packet) = record.get(end..) else { return Vec::new() };
            let source = if record[address_length] == 6 { &record[address..address + 6] } else { &[0; 6] };
            [&[0; 6], source, &record[protocol..protocol + 2], packet].concat()
        };
        match self {
            Self::Ethernet => record.to_vec(),
            Self::CookedV1 => cooked(14, 5, 6, 16),
            Self::CookedV2 => cooked(0, 11, 12, 20),
            Self::Raw(ethertype) => {
                let ipv6 = record.first().is_some_and(|byte| byte >> 4 == 6);
                let ethertype = ethertype.unwrap_or(if ipv6 { ETHERTYPE_IPV6 } else { ETHERTYPE_IPV4 });
                [&[0; 12][..], &(ethertype as u16).to_be_bytes(), record].concat()
            }
        }
    }
}
