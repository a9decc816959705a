use super::header_queue::Miss;
use super::life_cycle::Job;
use crate::hdl::*;
use crate::ports::{Operation, QpRequest};
use crate::registers::*;
use crate::types::Qpn;
use crate::wire::types::InlineRow;

const fn word(register: Register) -> u64 {
    register.offset as u64 / 4
}

const FIRST_WORD: u64 = word(QP_PKEY);
const PEER_NUMBER: u64 = word(QP_PEER_NUMBER);
const TRAFFIC_CLASS: u64 = word(CNP_TRAFFIC_CLASS);
const HOP_LIMIT: u64 = word(CNP_HOP_LIMIT);
const SOURCE_PORT: u64 = word(CNP_SOURCE_PORT);
const IP_ID: u64 = word(CNP_IP_ID);
/// A tag register holds a tag if this bit is set, and has the tag's priority from that one on.
const TAG_PRESENT_BIT: usize = 31;
const TAG_PRIORITY_SHIFT: u64 = 13;
const ECT: u64 = 0b10;

logic_block! {
    /// Stands in for the set-up registers when a QP is started from the port or from a frame's headers.
    ///
    /// `setup` follows its inputs after 1 clock, and `setting_value` its address after 2. It needs no reset.
    pub struct SetupSource() {
        pub clock: Signal<In, Clock>,
        pub job: Signal<In, Job>,
        pub operation: Signal<In, Operation>,
        pub row: Signal<In, InlineRow>,
        pub peer_qp: Signal<In, Qpn>,
        pub registers: Signal<In, Setup>,
        pub registers_value: Signal<In, U<32>>,
        pub port: Signal<In, QpRequest>,
        pub miss: Signal<In, Miss>,
        pub priority: Signal<In, U<3>>,
        pub register: Signal<Out, U<4>>,
        pub value: Signal<In, U<32>>,
        pub setup: Signal<Out, Setup>,
        pub setting_address: Signal<In, U<8>>,
        pub setting_value: Signal<Out, U<32>>,
        chosen: DFF<Setup>,
        address: DFF<U<8>>,
        place: DFF<U<4>>,
        is_address: DFF<bool>,
        from_registers: DFF<bool>,
        picked: DFF<U<32>>,
    }
}

impl Logic for SetupSource {
    #[hdl_gen]
    fn update(&mut self) {
        let job = self.job.val();
        let port = self.port.val();
        let registers = self.registers.val();
        let miss = self.miss.val();
        self.chosen.d.next = registers;
        self.chosen.d.next.qp_number = self.row.val().get_bits::<24>(0);
        self.chosen.d.next.qp_command = self.operation.val().into();
        if job == Job::Port {
            self.chosen.d.next.qp_traffic_class = port.traffic_class;
            self.chosen.d.next.qp_ipv6 = port.ipv6.into();
            self.chosen.d.next.qp_outer_tag = port.outer_tag;
            self.chosen.d.next.qp_inner_tag = port.inner_tag;
        } else if job == Job::Learn {
            let priority = self.priority.val().get_bits::<32>(0) << TAG_PRIORITY_SHIFT;
            self.chosen.d.next.qp_traffic_class = ((miss.traffic_class >> 2) << 2) | ECT;
            self.chosen.d.next.qp_ipv6 = miss.layout.ipv6.into();
            self.chosen.d.next.qp_outer_tag = priority.replace_bit(TAG_PRESENT_BIT, miss.layout.tagged);
            self.chosen.d.next.qp_inner_tag =
                priority.replace_bit(TAG_PRESENT_BIT, miss.layout.double_tagged);
        }
        self.setup.next = self.chosen.q.val();

        let place = self.setting_address.val() - FIRST_WORD;
        self.address.d.next = self.setting_address.val();
        self.place.d.next = place.get_bits::<4>(0);
        self.is_address.d.next = !place.get_bits::<4>(4).any();
        self.from_registers.d.next = job == Job::Registers;

        self.register.next = self.place.q.val();
        let from_port = match self.place.q.val().index() {
            0 | 1 => port.pkey.get_bits::<32>(0),
            2 => port.outer_tag,
            3 => port.inner_tag,
            4 => port.local_mac.get_bits::<32>(32),
            5 => port.local_mac.get_bits::<32>(0),
            6 => port.peer_mac.get_bits::<32>(32),
            7 => port.peer_mac.get_bits::<32>(0),
            8 => port.local_ip0,
            9 => port.local_ip1,
            10 => port.local_ip2,
            11 => port.local_ip3,
            12 => port.peer_ip0,
            13 => port.peer_ip1,
            14 => port.peer_ip2,
            _ => port.peer_ip3,
        };
        let address = self.address.q.val();
        self.picked.d.next = if self.is_address.q.val() {
            if job == Job::Port { from_port } else { self.value.val() }
        } else if address == PEER_NUMBER {
            self.peer_qp.val().get_bits::<32>(0)
        } else if address == TRAFFIC_CLASS {
            registers.cnp_traffic_class.get_bits::<32>(0)
        } else if address == HOP_LIMIT {
            registers.cnp_hop_limit.get_bits::<32>(0)
        } else if address == SOURCE_PORT {
            registers.cnp_source_port.get_bits::<32>(0)
        } else if address == IP_ID {
            registers.cnp_ip_id.get_bits::<32>(0)
        } else {
            0.into()
        };
        self.setting_value.next =
            if self.from_registers.q.val() { self.registers_value.val() } else { self.picked.q.val() };
    }
}
