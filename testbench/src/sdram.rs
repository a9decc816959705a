//! RustHDL's SDRAM chip model and its burst controller, as the memory behind a cache.
//!
//! The chip checks every command against its timings. A bridge serves one AXI4 burst at a time, and gives
//! the controller a command for each word.

use rnic_cc::ports::{AxiRequest, AxiResponse};
use rnic_cc_cosim::driver::memory::Slave;
use rust_hdl::prelude::*;
use std::collections::VecDeque;

const CLOCK_HZ: f64 = 100e6;
const CAS_CLOCKS: u32 = 3;
/// Of 16 bits, in a word of the core.
const HALFWORDS: u32 = 4;

/// Four banks of 32 rows of 128 halfwords: 32 KiB.
#[derive(LogicBlock)]
struct Board {
    clock: Signal<In, Clock>,
    controller: SDRAMBurstController<5, 7, HALFWORDS, 16>,
    pads: SDRAMOnChipBuffer<16>,
    chip: SDRAMSimulator<5, 7, 12, 16>,
}

impl Logic for Board {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, controller);
        SDRAMDriver::<16>::join(&mut self.controller.sdram, &mut self.pads.buf_in);
        SDRAMDriver::<16>::join(&mut self.pads.buf_out, &mut self.chip.sdram);
    }
}

#[derive(Clone, Copy)]
struct Burst {
    writes: bool,
    id: rnic_cc::hdl::U<2>,
    address: u64,
    words: u64,
}

pub struct Sdram {
    board: Board,
    burst: Option<Burst>,
    /// The controller has a command, and has not moved all of its halfwords.
    commanded: bool,
    halfwords: VecDeque<u64>,
    wrote_last: bool,
}

impl Default for Sdram {
    fn default() -> Self {
        let timings = MemoryTimings::fast_boot_sim(CLOCK_HZ);
        let mut board = Board {
            clock: Signal::default(),
            controller: SDRAMBurstController::new(CAS_CLOCKS, timings, OutputBuffer::DelayTwo),
            pads: SDRAMOnChipBuffer::default(),
            chip: SDRAMSimulator::new(timings),
        };
        board.connect_all();
        Self { board, burst: None, commanded: false, halfwords: VecDeque::new(), wrote_last: false }
    }
}

impl Sdram {
    /// Reads and writes take turns.
    fn take_burst(&mut self, request: &AxiRequest, response: &mut AxiResponse) {
        let writes = request.awvalid && !(request.arvalid && self.wrote_last);
        (response.awready, response.arready) = (writes, !writes);
        let (id, address, length) = match writes {
            true => (request.awid, request.awaddr, request.awlen),
            false => (request.arid, request.araddr, request.arlen),
        };
        self.wrote_last = writes;
        self.burst = (writes || request.arvalid).then_some(Burst {
            writes,
            id,
            address: address.get(),
            words: length.get() + 1,
        });
    }

    /// Gives what is left of the burst.
    fn serve(&mut self, burst: Burst, request: &AxiRequest, response: &mut AxiResponse) -> Option<Burst> {
        let controller = &mut self.board.controller;
        if !self.commanded {
            self.commanded = !controller.busy.val() && (request.wvalid || !burst.writes);
            controller.cmd_strobe.next = self.commanded;
            controller.cmd_address.next = (burst.address / 2).into();
            controller.write_not_read.next = burst.writes;
            response.wready = self.commanded && burst.writes;
            let halfwords = (0..HALFWORDS).map(|place| request.wdata.get() >> (16 * place) & 0xFFFF);
            self.halfwords.extend(halfwords.filter(|_| response.wready));
            return Some(burst);
        }
        if controller.data_strobe.val() {
            controller.data_in.next =
                self.halfwords.pop_front().expect("the controller takes four halfwords").into();
        } else if controller.data_valid.val() {
            self.halfwords.push_back(controller.data_out.val().to_u64());
        }
        if self.halfwords.len() != if burst.writes { 0 } else { HALFWORDS as usize } {
            return Some(burst);
        }
        self.commanded = false;
        let last = burst.words == 1;
        (response.bvalid, response.bid) = (burst.writes && last, burst.id);
        (response.rvalid, response.rid, response.rlast) = (!burst.writes, burst.id, last);
        response.rdata =
            self.halfwords.drain(..).rev().fold(0, |word, halfword| word << 16 | halfword).into();
        (!last).then_some(Burst { address: burst.address + 8, words: burst.words - 1, ..burst })
    }
}

impl Slave for Sdram {
    fn respond(&mut self, _: bool, request: &AxiRequest) -> AxiResponse {
        let mut response = AxiResponse::default();
        self.board.controller.cmd_strobe.next = false;
        match self.burst {
            None => self.take_burst(request, &mut response),
            Some(burst) => self.burst = self.serve(burst, request, &mut response),
        }
        for level in [false, true] {
            self.board.clock.next = level.into();
            assert!(simulate(&mut self.board, 100), "the board has a combinational loop");
        }
        assert!(!self.board.chip.test_error.val(), "the SDRAM chip saw a command that breaks its rules");
        assert!(!self.board.controller.error.val(), "the SDRAM controller failed");
        response
    }
}
