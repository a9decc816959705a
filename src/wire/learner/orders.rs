use super::life_cycle::Order;
use crate::hdl::*;
use crate::parser::IpAddress;
use crate::parser::digest::Digest;
use crate::ports::{Operation, QpRequest, Response};
use crate::registers::Setup;
use crate::wire::types::Key;

logic_block! {
    /// Turns a write to `QP_COMMAND`, and a request at the port, into orders. Latency 1 clock. Reset abandons them.
    pub struct Orders() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub registers: Signal<In, Setup>,
        pub by_row: Signal<In, bool>,
        pub go: Signal<In, bool>,
        pub register_order: Signal<Out, Order>,
        pub register_result: Signal<In, Response>,
        pub port: Signal<In, QpRequest>,
        pub port_order: Signal<Out, Order>,
        pub port_result: Signal<In, Response>,
        /// `port_result`, a clock later.
        pub port_response: Signal<Out, Response>,
        register_digest: Digest = Digest::new(),
        port_digest: Digest = Digest::new(),
        registers_ask: DFF<bool>,
        port_asks: DFF<bool>,
        response: DFF<Response>,
    }
}

impl Logic for Orders {
    #[hdl_gen]
    fn update(&mut self) {
        let registers = self.registers.val();
        self.register_digest.address.next = IpAddress {
            ipv6: registers.qp_ipv6.any(),
            word0: registers.qp_peer_ip0,
            word1: registers.qp_peer_ip1,
            word2: registers.qp_peer_ip2,
            word3: registers.qp_peer_ip3,
        };
        self.registers_ask.d.next = !self.clear.val()
            && (self.go.val() || self.registers_ask.q.val())
            && !self.register_result.val().valid;
        self.register_order.next = Order {
            valid: self.registers_ask.q.val(),
            operation: Operation::from(registers.qp_command),
            by_row: self.by_row.val(),
            local_qp: registers.qp_number,
            key: Key { qp: registers.qp_peer_number, peer: self.register_digest.digest.val() },
        };

        let port = self.port.val();
        let result = self.port_result.val();
        self.port_digest.address.next = IpAddress {
            ipv6: port.ipv6,
            word0: port.peer_ip0,
            word1: port.peer_ip1,
            word2: port.peer_ip2,
            word3: port.peer_ip3,
        };
        self.port_asks.d.next =
            !self.clear.val() && port.valid && !result.valid && !self.response.q.val().valid;
        self.port_order.next = Order {
            valid: self.port_asks.q.val(),
            operation: if port.close { Operation::Reset } else { Operation::Start },
            by_row: false,
            local_qp: port.local_qp,
            key: Key { qp: port.peer_qp, peer: self.port_digest.digest.val() },
        };
        self.response.d.next =
            Response { valid: result.valid && !self.clear.val(), refused: result.valid && result.refused };
        self.port_response.next = self.response.q.val();
    }
}
