//! An AXI4-Lite master with one read and one write under way, which checks the slave's side of the protocol.

use super::World;
use anyhow::{Result, bail, ensure};
use rnic_cc::ports::{AxiLiteRequest, AxiLiteResponse};

const OKAY: u64 = 0;
const SLVERR: u64 = 2;

/// A value for one channel, which is offered after a delay.
#[derive(Clone, Copy)]
struct Offer {
    value: u64,
    delay_clocks: u64,
}

#[derive(Default)]
pub struct Master {
    aw: Option<Offer>,
    w: Option<Offer>,
    ar: Option<Offer>,
    writing: bool,
    reading: bool,
    held_write: Option<u64>,
    held_read: Option<(u64, u64)>,
    /// Whether the last write was taken.
    pub written: bool,
    /// The result of the last read, unless it was refused.
    pub data: Option<u32>,
}

/// The value to start offering on this clock.
fn due(offer: &mut Option<Offer>, world: &mut World) -> Option<u64> {
    let offer = offer.as_mut()?;
    let delayed = offer.delay_clocks > 0;
    offer.delay_clocks -= u64::from(delayed);
    (!delayed && !world.stalls()).then_some(offer.value)
}

fn okay(response: u64) -> Result<bool> {
    match response {
        OKAY | SLVERR => Ok(response == OKAY),
        _ => bail!("the register port answered with {response}"),
    }
}

impl Master {
    /// Begins a write, whose address and data come so many clocks late.
    pub fn write(&mut self, offset: u16, value: u32, [address_delay, data_delay]: [u64; 2]) {
        self.aw = Some(Offer { value: offset.into(), delay_clocks: address_delay });
        self.w = Some(Offer { value: value.into(), delay_clocks: data_delay });
        self.writing = true;
    }

    pub fn read(&mut self, offset: u16) {
        self.ar = Some(Offer { value: offset.into(), delay_clocks: 0 });
        self.reading = true;
    }

    pub fn idle(&self) -> bool {
        !self.writing && !self.reading
    }

    pub(super) fn drive(&mut self, world: &mut World, request: &mut AxiLiteRequest) {
        if !request.awvalid {
            let address = due(&mut self.aw, world);
            (request.awvalid, request.awaddr) = (address.is_some(), address.map_or(world.junk(), Into::into));
        }
        if !request.wvalid {
            let data = due(&mut self.w, world);
            (request.wvalid, request.wdata) = (data.is_some(), data.map_or(world.junk(), Into::into));
        }
        if !request.arvalid {
            let address = due(&mut self.ar, world);
            (request.arvalid, request.araddr) = (address.is_some(), address.map_or(world.junk(), Into::into));
        }
        (request.bready, request.rready) = (!world.stalls(), !world.stalls());
    }

    pub(super) fn sample(&mut self, request: &mut AxiLiteRequest, response: AxiLiteResponse) -> Result<()> {
        let write = response.bvalid.then_some(response.bresp.get());
        let read = response.rvalid.then_some((response.rresp.get(), response.rdata.get()));
        ensure!(self.held_write.is_none() || self.held_write == write, "a write response changed unread");
        ensure!(self.held_read.is_none() || self.held_read == read, "a read response changed unread");
        ensure!(write.is_none() || self.writing && self.aw.or(self.w).is_none(), "bvalid came unasked");
        ensure!(read.is_none() || self.reading && self.ar.is_none(), "rvalid came unasked");
        self.held_write = write.filter(|_| !request.bready);
        self.held_read = read.filter(|_| !request.rready);
        if let Some(code) = write.filter(|_| request.bready) {
            (self.writing, self.written) = (false, okay(code)?);
        }
        if let Some((code, data)) = read.filter(|_| request.rready) {
            (self.reading, self.data) = (false, okay(code)?.then_some(data as u32));
        }
        for (offer, valid, ready) in [
            (&mut self.aw, &mut request.awvalid, response.awready),
            (&mut self.w, &mut request.wvalid, response.wready),
            (&mut self.ar, &mut request.arvalid, response.arready),
        ] {
            if *valid && ready {
                (*offer, *valid) = (None, false);
            }
        }
        Ok(())
    }
}
