//! A local address for every QP.

use super::layout::{LOCAL_FIELDS, PEER_FIELDS};
use super::{Composed, Halfword};
use crate::hdl::*;
use crate::types::Row;

logic_block! {
    /// Holds the local MAC address, tags and IP address of each row. It needs no reset.
    ///
    /// After a clock with `load`, `local` shows the address of the `row` of the clock before that.
    pub struct OwnAddresses(row_bits: usize) {
        pub clock: Signal<In, Clock>,
        pub halfword: Signal<In, Halfword>,
        pub composed: Signal<In, Composed>,
        pub row: Signal<In, Row>,
        pub load: Signal<In, bool>,
        pub local: [Signal<Out, U<16>>; LOCAL_FIELDS],
        rams: Vec<Ram<U<16>>> = (0..LOCAL_FIELDS).map(|_| Ram::new(row_bits)).collect(),
        loaded: [DFF<U<16>>; LOCAL_FIELDS],
    }
}

impl Logic for OwnAddresses {
    #[hdl_gen]
    fn update(&mut self) {
        let halfword = self.halfword.val();
        for field in 0..LOCAL_FIELDS {
            self.rams[field].write_enable.next =
                halfword.stores_field && halfword.field == (PEER_FIELDS + field) as u64;
            self.rams[field].write_address.next = self.composed.val().qp;
            self.rams[field].write_data.next = halfword.value;
            self.rams[field].read_enable.next = true;
            self.rams[field].read_address.next = self.row.val();
            if self.load.val() {
                self.loaded[field].d.next = self.rams[field].read_data.val();
            }
            self.local[field].next = self.loaded[field].q.val();
        }
    }
}
