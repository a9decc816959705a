//! What the hosts do.

use crate::Fabric;
use crate::packet::Packet;
use anyhow::Result;

/// A timer that a transport has set. The fabric only hands it back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timer {
    /// The flow that it is for.
    pub flow: u32,
    /// Which of the flow's timers it is.
    pub kind: u8,
    /// Which of the flow's sub-flows it is for.
    pub subflow: u8,
}

/// The NICs of all hosts: they turn messages into packets, and packets into messages.
///
/// A transport tells the fabric of each byte that it [delivers](Fabric::deliver), and of each message that
/// [reaches](Fabric::reach) a milestone. A flow has finished once all of its messages are acknowledged.
pub trait Transport {
    /// The fabric is ready, and nothing has happened yet.
    fn start(&mut self, _fabric: &mut Fabric) -> Result<()> {
        Ok(())
    }

    /// The flow starts, with no message yet.
    fn open(&mut self, fabric: &mut Fabric, flow: usize) -> Result<()>;

    /// One more message of an open flow may be sent.
    fn post(&mut self, fabric: &mut Fabric, flow: usize);

    /// The turn that the flow [asked for](Fabric::request_turn) has come. It may [send](Fabric::send_data) one packet.
    fn take_turn(&mut self, fabric: &mut Fabric, flow: usize) -> Result<()>;

    /// A packet has reached its host. The transport now owns its extension.
    fn receive(&mut self, fabric: &mut Fabric, packet: Packet) -> Result<()>;

    /// A packet is about to reach its host. This is only a hint, with which to warm the processor's caches.
    fn expect(&self, _packet: &Packet) {}

    /// The same, a little later: what [`expect`](Self::expect) asked for is in the caches by now.
    fn expect_soon(&self, _packet: &Packet) {}

    /// A [timer](Fabric::set_timer) has run out.
    fn expire(&mut self, _fabric: &mut Fabric, _timer: Timer) -> Result<()> {
        Ok(())
    }

    /// A NIC's [wake-up](Fabric::set_wake) has come.
    fn wake(&mut self, _fabric: &mut Fabric, _nic: usize) -> Result<()> {
        Ok(())
    }

    /// The NIC's next wake-up. This is asked once the packets that a wake-up let out have been sent.
    fn next_wake_ns(&mut self, _nic: usize) -> Option<u64> {
        None
    }

    /// The longest that a healthy flow waits in its NIC between two packets. It scales the search for stalls.
    fn longest_wait_ps(&self, _fabric: &Fabric) -> u64 {
        0
    }

    /// The run is over: counts that the transport has kept go into the fabric's statistics.
    fn finish(&mut self, _fabric: &mut Fabric) -> Result<()> {
        Ok(())
    }
}
