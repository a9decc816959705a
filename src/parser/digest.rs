//! Addresses in 32 bits, which is what a cached core and the inline core compare.

use super::IpAddress;
use crate::hdl::*;

logic_block! {
    /// An IPv4 address is its own digest. Two IPv6 addresses that differ in only one word have different ones.
    ///
    /// Latency 1 clock. It needs no reset.
    pub struct Digest() {
        pub clock: Signal<In, Clock>,
        pub address: Signal<In, IpAddress>,
        pub digest: Signal<Out, U<32>>,
        folded: DFF<U<32>>,
    }
}

impl Logic for Digest {
    #[hdl_gen]
    fn update(&mut self) {
        let address = self.address.val();
        self.folded.d.next = address.word0;
        if address.ipv6 {
            self.folded.d.next = !address.word0
                ^ ((address.word1 << 11) | (address.word1 >> 21))
                ^ ((address.word2 << 21) | (address.word2 >> 11))
                ^ ((address.word3 << 16) | (address.word3 >> 16));
        }
        self.digest.next = self.folded.q.val();
    }
}
