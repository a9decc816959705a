use crate::Build;
use crate::common::Delay;
use crate::hdl::*;
use crate::ports::Event;
use crate::qp::Directory;
use crate::qp::cache::geometry::set_bits;
use crate::qp::port::{Request, RowRef};
use crate::types::Row;

logic_block! {
    /// Tells the update pipeline who owns a row. Latency 3 clocks, one look-up a clock.
    ///
    /// The cache's tags cannot: they name the new owner from its retag on, while the pipeline goes on
    /// working for the former one until the swap. Reset does nothing.
    pub struct Owners(build: Build) {
        pub clock: Signal<In, Clock>,
        pub granted: Signal<In, Request>,
        pub owner: Signal<Out, Event>,
        /// The row that is changing hands, and its new owner, which is valid once the swap is made.
        pub swapped_row: Signal<In, Row>,
        pub new_owner: Signal<In, Event>,
        directory: Directory = Directory::new(build, set_bits(build)),
        swapping: Delay<bool> = Delay::new(3),
        forgets: Constant<bool> = Constant::new(build.forgets()),
    }
}

impl Logic for Owners {
    #[hdl_gen]
    fn update(&mut self) {
        self.directory.assign_to.next =
            RowRef { valid: self.new_owner.val().valid, row: self.swapped_row.val() };
        self.directory.new_owner.next = self.new_owner.val().qp;
        self.directory.row.next = self.granted.val().row;
        self.directory.qp.next = self.granted.val().qp;
        self.swapping.early.next = self.granted.val().swap;
        self.owner.next = self.directory.owner.val();
        // A swap is a pass of the new owner. Without memory, it is the former owner's restart.
        if self.swapping.late.val() && !self.forgets.val() {
            self.owner.next.qp = self.new_owner.val().qp;
        }
    }
}
