use super::types::{Arrival, Path};
use crate::cnp::builder::VerdictRequest;
use crate::common::SmallFifo;
use crate::hdl::*;
use crate::ports::{Binding, Event, Grant};
use crate::wire::types::{InlineRow, RowHit};

record! {
    struct Write {
        valid: bool,
        row: InlineRow,
        offers: bool,
        path: Path,
        is_marked: bool,
    }
}

logic_block! {
    /// Turns the grants of programs into verdicts, for peers that have offered multi-path and no others. A verdict of
    /// congestion is about the path of the QP's latest marked request, and any other about that of its latest unmarked one.
    ///
    /// Latency 3 clocks, one grant a clock. The sweep forgets all offers.
    pub struct VerdictQueue(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        /// A row is getting a new QP, so the verdicts that wait are dropped.
        pub opens: Signal<In, bool>,
        pub binding: Signal<In, Binding>,
        pub arrival: Signal<In, Arrival>,
        pub grant: Signal<In, Grant>,
        /// It holds until `verdict_taken`.
        pub verdict: Signal<Out, VerdictRequest>,
        pub verdict_taken: Signal<In, bool>,
        /// A pulse for a verdict that finds 16 waiting.
        pub dropped: Signal<Out, bool>,
        offers: LutRam<bool> = LutRam::new(rows.ilog2() as usize),
        clear_paths: LutRam<Path> = LutRam::new(rows.ilog2() as usize),
        marked_paths: LutRam<Path> = LutRam::new(rows.ilog2() as usize),
        ended: DFF<RowHit>,
        write: DFF<Write>,
        granted: DFF<Grant>,
        named: DFF<VerdictRequest>,
        queue: SmallFifo<VerdictRequest> = SmallFifo::new(),
        _row_mask: u64 = rows as u64 - 1,
    }
}

impl Logic for VerdictQueue {
    #[hdl_gen]
    fn update(&mut self) {
        let sweep = self.sweep.val();
        let arrival = self.arrival.val();
        let binding = self.binding.val();
        let ended = self.ended.q.val();
        self.write.d.next = Write { valid: ended.valid, row: ended.row, ..Write::default() };
        if sweep.valid {
            self.write.d.next =
                Write { valid: true, row: sweep.qp.get_bits::<10>(0), is_marked: true, ..Write::default() };
        } else if arrival.is_request {
            self.write.d.next = Write {
                valid: true,
                row: arrival.row,
                offers: arrival.offers,
                path: arrival.path,
                is_marked: arrival.is_marked,
            };
        }
        if !arrival.is_request || sweep.valid {
            self.ended.d.next.valid = false;
        }
        if binding.valid && !binding.paired && !sweep.valid {
            self.ended.d.next = RowHit { valid: true, row: binding.row };
        }

        let write = self.write.q.val();
        let granted = self.granted.q.val();
        self.granted.d.next = self.grant.val();
        self.offers.write_enable.next = write.valid;
        self.offers.write_address.next = write.row.get_bits::<24>(0);
        self.offers.write_data.next = write.offers;
        self.offers.read_address.next = granted.qp;
        self.clear_paths.write_enable.next = write.valid && !(write.offers && write.is_marked);
        self.clear_paths.write_address.next = write.row.get_bits::<24>(0);
        self.clear_paths.write_data.next = write.path;
        self.clear_paths.read_address.next = granted.qp;
        self.marked_paths.write_enable.next = write.valid && write.is_marked;
        self.marked_paths.write_address.next = write.row.get_bits::<24>(0);
        self.marked_paths.write_data.next = write.path;
        self.marked_paths.read_address.next = granted.qp;
        // Verdicts 1 and 2.
        let is_congestion = granted.bytes.get_bits::<2>(0).xor();
        self.named.d.next = VerdictRequest {
            valid: granted.valid && self.offers.read_data.val() && !sweep.valid,
            row: granted.qp & self._row_mask,
            path: if is_congestion {
                self.marked_paths.read_data.val()
            } else {
                self.clear_paths.read_data.val()
            },
            grant: granted.bytes,
        };

        let named = self.named.q.val();
        self.queue.clear.next = sweep.valid || self.opens.val();
        self.queue.push.next = named.valid;
        self.queue.tail.next = named;
        self.queue.pop.next = self.verdict_taken.val();
        self.dropped.next = named.valid && self.queue.level.val().get_bit(4);
        self.verdict.next = VerdictRequest { valid: self.queue.not_empty.val(), ..self.queue.head.val() };
    }
}
