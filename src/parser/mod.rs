//! The ECN parser: frames go in; one verdict per frame comes out.
//!
//! Ports name the clock at which they are valid, counted from a beat at the core's port. All
//! stages work on every clock, and what they hold counts when the last beat is in them.

mod fields;
mod header;
mod icrc;
mod icrc_lane;
pub mod intake;
mod length;

pub use fields::Sender;

use crate::Build;
use crate::common::Delay;
use crate::hdl::*;
use crate::ports::{Event, Parsed, TapControl, Verdict};
use fields::Fields;
use header::Header;
use icrc::Icrc;
use length::Length;

record! {
    /// Where a beat lies in its frame.
    pub struct Beat {
        valid: bool,
        /// The frame ends here, by its last beat or by a reset.
        last: bool,
        mac_error: bool,
        /// Of its first byte. It stops at 2^17, past the longest datagram.
        offset: U<18>,
    }
}

logic_block! {
    /// Judges every frame on the tap. One beat a clock, frames back to back, never stalls.
    ///
    /// `tkeep` is read on the last beat only, where its ones must be the low bits.
    pub struct Parser(build: Build) {
        pub clock: Signal<In, Clock>,
        /// The next beat is taken as the first of a frame.
        pub rst: Signal<In, bool>,
        /// Frames that end get no verdict.
        pub muted: Signal<In, bool>,
        pub require_df: Signal<In, bool>,
        pub tdata: Vec<Signal<In, U<64>>> = several(build.lanes()),
        pub tkeep: Vec<Signal<In, U<8>>> = several(build.lanes()),
        pub control: Signal<In, TapControl>,
        /// Clock 4.
        pub sender: Signal<Out, Sender>,
        /// Clock 8, as is `notified`: a good frame with a mark, and a good CNP.
        pub marked: Signal<Out, Event>,
        pub notified: Signal<Out, Event>,
        /// Clock 9.
        pub parsed: Signal<Out, Parsed>,
        /// A frame is on its way in, or its verdict on its way out.
        pub busy: Signal<Out, bool>,
        header: Header = Header::new(build),
        length: Length = Length::new(build),
        fields: Fields = Fields::new(),
        icrc: Icrc = Icrc::new(build),
        offset: DFF<U<18>>,
        registered: DFF<Beat>,
        tagged: DFF<Beat>,
        aligned: DFF<Beat>,
        ending: Delay<bool> = Delay::new(4),
        judged: DFF<Parsed>,
        sound: DFF<bool>,
        icrc_holds: DFF<bool>,
        result: DFF<Parsed>,
        is_mark: DFF<bool>,
        is_cnp: DFF<bool>,
        under_way: DFF<U<9>>,
        ends: Signal<Local, bool>,
        beat_bytes: Constant<U<18>> = constant(build.width() / 8),
        offset_mask: Constant<U<18>> = constant((1 << 18) - build.width() / 8),
    }
}

impl Logic for Parser {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(
            self, clock, offset, registered, tagged, aligned, judged, sound, icrc_holds, result, is_mark,
            is_cnp, under_way
        );
        clock!(self, clock, header, length, fields, icrc, ending);
        self.ends.next = self.control.val().tvalid && self.control.val().tlast;
        if self.ends.val() || self.rst.val() {
            self.offset.d.next = 0.into();
        } else if self.control.val().tvalid && !self.offset.q.val().get_bit(17) {
            self.offset.d.next = (self.offset.q.val() + self.beat_bytes.val()) & self.offset_mask.val();
        }
        self.registered.d.next.valid = self.control.val().tvalid;
        self.registered.d.next.last = self.ends.val() || self.rst.val();
        self.registered.d.next.mac_error = self.control.val().tuser;
        self.registered.d.next.offset = self.offset.q.val();
        self.tagged.d.next = self.registered.q.val();
        self.aligned.d.next = self.tagged.q.val();

        self.header.advance.next = self.control.val().tvalid;
        self.header.restart.next = self.ends.val() || self.rst.val();
        for i in 0..self.tdata.len() {
            self.header.tdata[i].next = self.tdata[i].val();
            self.icrc.tdata[i].next = self.tdata[i].val();
            self.length.tkeep[i].next = self.tkeep[i].val();
        }
        self.length.offset.next = self.aligned.q.val().offset;
        self.fields.require_df.next = self.require_df.val();
        self.fields.untagged.next = self.header.untagged.val();
        self.fields.mac_error.next = self.aligned.q.val().mac_error;
        self.fields.frame_bytes.next = self.length.frame_bytes.val();
        self.sender.next = self.fields.sender.val();
        self.icrc.layout.next = self.header.layout.val();
        self.icrc.early_offset.next = self.registered.q.val().offset;
        self.icrc.beat.next = self.aligned.q.val();
        self.icrc.end.next = self.header.untagged.val().end;

        self.ending.early.next = self.aligned.q.val().last;
        self.ends.next = self.ending.late.val() && !self.muted.val();
        self.judged.d.next.valid = self.ends.val();
        self.judged.d.next.qp = self.fields.qp.val();
        self.judged.d.next.verdict = self.fields.verdict.val();
        self.sound.d.next = self.fields.sound.val();
        self.icrc_holds.d.next = self.icrc.holds.val();
        self.is_mark.d.next = self.ends.val() && self.fields.verdict.val() == Verdict::Marked;
        self.is_cnp.d.next = self.ends.val() && self.fields.verdict.val() == Verdict::Cnp;
        self.marked.next.valid = self.is_mark.q.val() && self.icrc_holds.q.val();
        self.marked.next.qp = self.judged.q.val().qp;
        self.notified.next.valid = self.is_cnp.q.val() && self.icrc_holds.q.val();
        self.notified.next.qp = self.judged.q.val().qp;

        self.result.d.next = self.judged.q.val();
        if self.sound.q.val() && !self.icrc_holds.q.val() {
            self.result.d.next.verdict = Verdict::BadIcrc;
        }
        self.parsed.next = self.result.q.val();

        self.under_way.d.next = (self.under_way.q.val() << 1) | self.control.val().tvalid;
        self.busy.next = self.under_way.q.val().any();
    }
}
