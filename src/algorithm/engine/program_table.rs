use super::isa::{FIRST_ENTRY, Handler, PRESENT_BIT, PROGRAM_ADDRESS_BITS};
use super::types::{ProgramId, Role};
use crate::hdl::*;
use crate::ports::Load;

/// The bits of a handler's number. A program's entries fill an aligned block of that size.
const HANDLER_BITS: usize = 4;
const ENTRY_BLOCK: u64 = FIRST_ENTRY as u64 >> HANDLER_BITS;
/// Marks a program as loaded. A memory that powers up with random contents is very unlikely to hold it.
const SIGNATURE: u64 = 0xC0_DE5A;

record! {
    /// One handler of one program.
    pub struct HandlerRef {
        program: ProgramId,
        handler: Handler,
    }
}

logic_block! {
    /// Knows which programs are loaded, which handlers they have, and where those begin.
    ///
    /// The two look-ups take no clock. A program counts as loaded while it has a start handler, which every
    /// compiled program has. Reset changes nothing here.
    pub struct ProgramTable() {
        pub clock: Signal<In, Clock>,
        pub load: Signal<In, Load>,
        pub wanted: Signal<In, HandlerRef>,
        pub is_present: Signal<Out, bool>,
        pub starting: Signal<In, HandlerRef>,
        /// The first instruction of `starting`.
        pub entry: Signal<Out, U<8>>,
        /// 1 to 8, or 0 for DCQCN. The next three outputs follow it by up to 3 clocks.
        pub chosen: Signal<In, U<4>>,
        pub chosen_id: Signal<Out, ProgramId>,
        pub role: Signal<Out, Role>,
        /// `chosen` names no program that is loaded.
        pub is_missing: Signal<Out, bool>,
        present: LutRam<bool> = LutRam::new(ProgramId::BITS + HANDLER_BITS),
        entries: LutRam<U<8>> = LutRam::new(ProgramId::BITS + HANDLER_BITS),
        signatures: LutRam<U<24>> = LutRam::new(ProgramId::BITS),
        /// By program.
        have_start: DFF<U<8>>,
        have_sent: DFF<U<8>>,
        /// Bit 3 is set if `chosen` is 0 or above 8.
        index: DFF<U<4>>,
        is_signed: DFF<bool>,
        chosen_role: DFF<Role>,
        missing: DFF<bool>,
    }
}

impl Logic for ProgramTable {
    #[hdl_gen]
    fn update(&mut self) {
        let load = self.load.val();
        let program = load.address.get_bits::<3>(PROGRAM_ADDRESS_BITS);
        let handler = load.address.get_bits::<HANDLER_BITS>(0);
        let is_entry = load.valid && load.address.get_bits::<5>(HANDLER_BITS) == ENTRY_BLOCK;
        let address = (program.get_bits::<24>(0) << HANDLER_BITS as u64) | handler.get_bits::<24>(0);
        let is_present = load.word.get_bit(PRESENT_BIT);
        self.present.write_enable.next = is_entry;
        self.present.write_address.next = address;
        self.present.write_data.next = is_present;
        self.entries.write_enable.next = is_entry;
        self.entries.write_address.next = address;
        self.entries.write_data.next = load.word.get_bits::<8>(0);
        self.signatures.write_enable.next = is_entry && handler == Handler::Start as u64;
        self.signatures.write_address.next = program.get_bits::<24>(0);
        self.signatures.write_data.next = SIGNATURE.into();
        if is_entry && handler == Handler::Start as u64 {
            self.have_start.d.next = self.have_start.q.val().replace_bit(program.index(), is_present);
        }
        if is_entry && handler == Handler::Sent as u64 {
            self.have_sent.d.next = self.have_sent.q.val().replace_bit(program.index(), is_present);
        }

        self.present.read_address.next = (self.wanted.val().program.get_bits::<24>(0) << HANDLER_BITS as u64)
            | U::<24>::from(self.wanted.val().handler);
        self.is_present.next = self.present.read_data.val();
        self.entries.read_address.next = (self.starting.val().program.get_bits::<24>(0)
            << HANDLER_BITS as u64)
            | U::<24>::from(self.starting.val().handler);
        self.entry.next = self.entries.read_data.val();

        let id = self.index.q.val().get_bits::<3>(0);
        let is_loaded = !self.index.q.val().get_bit(3)
            && (self.have_start.q.val() >> id).get_bit(0)
            && self.is_signed.q.val();
        self.index.d.next = self.chosen.val() - 1;
        self.signatures.read_address.next = id.get_bits::<24>(0);
        self.is_signed.d.next = self.signatures.read_data.val() == SIGNATURE;
        self.missing.d.next = self.chosen.val().any() && !is_loaded;
        self.chosen_role.d.next = Role {
            has_program: self.chosen.val().any(),
            handles_sent: self.chosen.val().any() && (self.have_sent.q.val() >> id).get_bit(0),
        };
        self.chosen_id.next = id;
        self.role.next = self.chosen_role.q.val();
        self.is_missing.next = self.missing.q.val();
    }
}
